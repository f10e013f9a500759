"""Traces: one self-contained record an episode."""
