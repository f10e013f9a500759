"""`scenario play`: the author is the agent."""
