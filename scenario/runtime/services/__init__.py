"""The user's own code in an episode: `extern service`s and `extern fn`s."""
