"""Turns traces and worlds into rows for training."""
