"""What every layer uses: the background loop, reading users' input, writing files and wording messages."""
