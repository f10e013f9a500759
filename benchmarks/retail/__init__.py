"""A port of tau2-bench's retail domain, with its checks and its measurements."""
