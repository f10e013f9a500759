"""Rollouts: many episodes at once, each written as a trace."""
