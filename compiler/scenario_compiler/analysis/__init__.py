"""What is known about a file without running it: its symbols, types, tools and diagnostics."""
