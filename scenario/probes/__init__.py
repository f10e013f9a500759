"""Measures how well a model keeps to a scenario: the same actions, prompted and enforced."""
