"""Runs a scenario's scripts over many seeds, and audits its reward with agents that cheat."""
