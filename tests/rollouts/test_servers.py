import re

import scenario
from benchmarks import soak
from scenario import rollout
from tests.support.rollouts import PARCELS, locator
from tests.support.scripted import source, tagged
from tests.support.server import StandIn


def test_no_episode_is_lost_when_one_of_two_servers_stops():
    def answer(body):
        return locator(body["messages"])

    def answer_then_stop(body):
        if doomed.count >= 40:
            doomed.stop()
        return answer(body)

    with StandIn(answer_then_stop, delay=0.01) as doomed, StandIn(answer, delay=0.01) as lasting:
        summary = rollout(scenario.loads(PARCELS), range(300), model=[doomed.url, lasting.url], concurrency=32)
    assert (summary.invalid, summary.reward) == (0, 1)
    assert sorted(trace.seed for trace in summary.traces()) == [*range(300)]
    assert 40 <= doomed.count < 100 and lasting.count > 200


def test_a_worlds_episodes_stay_on_one_server_and_the_servers_share_the_worlds():
    body = """
    world w {
      variants: 6
      entity Person[1] { name: person_name() }
    }
    tool greet(name: str)
    solution { greet(name=Person[0].name) }
    """
    with StandIn(tagged("Hello.")) as one, StandIn(tagged("Hello.")) as two:
        rollout(scenario.loads(source(body)), range(48), model=[one.url, two.url])
    first, second = (
        {re.findall(r'"name": "(.*)"', body["messages"][-1]["content"])[-1] for body in server.requests}
        for server in (one, two)
    )
    assert first and second and not first & second and len(first | second) == 6


def test_a_small_soak_breaks_no_promise(tmp_path):
    figures = soak.soak(300, tmp_path, ["timeout=3", "retries=1", "backoff=0.01"], concurrency=64)
    assert soak.broken(figures) == []
    assert len(figures["served"]) == 10 and figures["invalid"] and figures["keys hidden"]
    assert figures["episodes at Ctrl+C"] < 300
