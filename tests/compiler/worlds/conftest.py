import os

import pytest


@pytest.fixture
def seeds():
    """A few seeds. `SCENARIO_WORLD_SEEDS=1000` gives the full check."""
    return range(int(os.environ.get("SCENARIO_WORLD_SEEDS", "3")))
