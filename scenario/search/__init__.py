"""The search domain: an index of a world, and the tools that use it."""
