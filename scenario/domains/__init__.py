"""One folder a domain: its format, its guards, its tools, the code that answers them, and its role prompt."""
