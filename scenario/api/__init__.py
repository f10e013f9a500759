"""`Scenario` and `Env`, and the inner interface by which the rest of the package reaches into them."""
