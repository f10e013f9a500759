"""Source text to syntax nodes."""
