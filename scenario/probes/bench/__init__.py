"""Scores a world model against recorded observations."""
