import pytest

import scenario
from scenario.testing.suite import run_checks

SOURCE = """scenario s { domain: mcp }
hidden { looks: 0 }
tool one() { looks += 1; return {id: 1, pin: 4200} }
task { prompt: "Look." }
reward looked { score: looks > 0 }
solution { one(); submit("Seen.") }
"""


def checked(more, name):
    [result] = run_checks(scenario.loads(SOURCE + more), range(2), only=[name])
    return result.status, result.message.split("\n")[0]


@pytest.mark.parametrize(
    "effect",
    ['omit(["price"])', "truncate(500)", "paginate(2)", "hide(7)", 'instruct("Hi")', "replace({id: 1, pin: 4200})"],
)
def test_a_perturbation_that_changes_nothing_is_named(effect):
    more = f"perturb idle {{ effect: {effect} }}\nperturb busy {{ effect: hide(4200) }}"
    assert checked(more, "perturbations") == ("warning", "`idle` never changed an observation")


@pytest.mark.parametrize(
    "effect", ['omit(["id"])', "truncate(5)", "hide(4200)", 'inject("X")', "delay(1)", "replace(1)"]
)
def test_a_perturbation_that_does_something_is_not(effect):
    assert checked(f"perturb p {{ effect: {effect} }}", "perturbations") == ("passed", "each fired")


def test_an_event_that_never_fires_is_named_unless_a_test_meets_it():
    events = "event soon { do { looks += 0 } }\nevent late { when: looks == 2, do { looks = 5 } }\n"
    assert checked(events, "events") == ("warning", "`late` never fired")
    assert checked(events + 'test "twice" { one(); one(); expect looks == 5 }', "events") == ("passed", "each fired")
