"""Reading the author's data files."""
