"""The simulated person. The model plays them from their own fields and the conversation alone."""
