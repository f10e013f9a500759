"""The `hf:` back end: a transformers model in this process. Only `engine` can be imported without torch."""
