"""The shell that the terminal and swe domains share. No code outside this folder knows the library that runs it."""
