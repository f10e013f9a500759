"""The system prompt: what each declaration says to the model."""
