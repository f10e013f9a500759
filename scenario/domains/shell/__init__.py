"""The shell that the terminal and swe domains share. Only `interpreter` and `mount` know the library that runs it."""
