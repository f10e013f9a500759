"""Everything that can be found without running a file."""
