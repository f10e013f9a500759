"""`scenario view`: traces as one self-contained HTML page."""
