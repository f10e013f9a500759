import pytest

from scenario.models.address import KEY_VARIABLES
from tests.support.server import StandIn


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    for variable in KEY_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def server():
    with StandIn() as running:
        yield running
