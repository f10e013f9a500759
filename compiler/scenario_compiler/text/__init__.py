"""Finding, removing and grading values in text."""
