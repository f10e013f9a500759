"""The turn, written once as a generator that yields model requests."""
