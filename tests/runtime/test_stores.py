"""An answerer's state is undone, forked, traced and closed with its episode."""

import itertools

import pytest

import scenario
from scenario.domains.search import Search
from scenario.plugins import Exact, Reply, Store
from tests.support.scripted import call, started

NOTE = call("dict_memory", operation="retrieve_all")


@pytest.fixture
def log(monkeypatch):
    """Has `dict_memory` count its calls, and read a ticket from outside the episode."""
    log, outside = [], itertools.count(100)

    class Tickets(Store):
        name = "tickets"

        def record(self):
            return self.get("read")

        def undo(self):
            log.append("undo")

        def close(self):
            log.append("close")

    def ticket(turn):
        store = turn.store(Tickets)
        read = store.get("read", [])
        store.put("read", [*read, store.recorded[len(read)] if store.recorded else next(outside)])
        return Reply(str(store.get("read")))

    monkeypatch.setattr(Search, "answerers", lambda self: {"dict_memory": Exact(ticket)})
    return log


def test_a_failed_turn_is_undone(log):
    env = started("hidden { n: 0 }\nevent bug { calls: 2, do { n = 1 / n } }", domain="search")
    env.step(NOTE)
    with pytest.raises(scenario.EvaluationError):
        env.step(NOTE)
    assert (env.trace.stores, log) == ({"tickets": [100]}, ["undo"])


def test_a_fork_goes_its_own_way(log):
    env = started("", domain="search")
    env.step(NOTE)
    twin = env.fork()
    assert [each.step(NOTE).observation for each in (env, twin)] == ["[100, 101]", "[100, 102]"]


def test_a_replay_is_given_what_was_recorded(log):
    env = started("", domain="search")
    env.step(NOTE)
    env.step(NOTE)
    assert scenario.replay(env.trace).difference is None


def test_it_is_closed_once_by_a_reset_or_by_close(log):
    with started("", domain="search") as env:
        env.step(NOTE)
        env.reset(1)
        assert log == ["close"]
        env.step(NOTE)
        env.close()
    assert log == ["close", "close"]
    assert len(env.trace.turns) == 1
    with pytest.raises(scenario.ScenarioError, match="is closed"):
        env.step(NOTE)
