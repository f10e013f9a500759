"""Turns checked syntax into closures, and runs them under a budget. Nothing here reaches `eval` or `exec`."""
