"""Fictional worlds: their entities, pages and questions."""
