"""Plays a trace again, from the scenario and the replies that it holds."""
