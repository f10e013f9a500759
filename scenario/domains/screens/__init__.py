"""What the web, os and android domains share."""
