"""Measures a world model: how well it keeps to a scenario, and in `bench`, how well it predicts real observations."""
