"""What was written for release 0.1.0 keeps working, and its seeds keep their draws."""

import json

import pytest

from tests.release import pins

DRAWS = json.loads(pins.stored("draws.json"))
# The seeds whose question has been put into better words. Its answer is the same.
REWORDED = {"company_intranet_hops": [0], "mars_colony": [7], "mars_history_hops": [0], "phone_market_hops": [0]}
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def test_every_flag_is_still_taken():
    then, now = json.loads(pins.stored("flags.json")), pins.flags()
    assert sorted(then.keys() - now.keys()) == []
    for name, old in then.items():
        new = now[name]
        assert new["required"] <= old["required"], name
        assert new["repeats"] >= old["repeats"], name
        assert new["values"] in (old["values"], -1), name
        assert old["required"] or new["default"] == old["default"], name
        assert set(new["choices"]) >= set(old["choices"]), name
    commands = {name.split()[0] for name in then}
    known = [name for name in now if name.split()[0] in commands]
    assert [name for name in known if now[name]["required"] and name not in then] == []


def breaks(old, new):
    """Why a call that the old parameters took would now fail, or mean something else."""
    places = {name: place for place, (name, _, _) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if name not in places:
            yield f"`{name}` is gone"
            continue
        _, new_kind, new_default = new[places[name]]
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD") or (kind in POSITIONAL and places[name] != place):
            yield f"`{name}` has moved"
        if default not in (None, new_default):
            yield f"`{name}` has another default"
    known = {name for name, _, _ in old}
    for name, kind, default in new:
        if name not in known and default is None and not kind.startswith("VAR_"):
            yield f"`{name}` is new and required"


def test_every_public_name_takes_the_calls_that_it_took():
    then, now = json.loads(pins.stored("signatures.json")), pins.signatures()
    assert sorted(then.keys() - now.keys()) == []
    assert [name for name in then if (then[name] is None) != (now[name] is None)] == []
    assert [f"{name}: {why}" for name, old in then.items() if old for why in breaks(old, now[name])] == []


def test_each_kind_of_break_is_found():
    kind = "POSITIONAL_OR_KEYWORD"
    old = [["a", kind, None], ["b", kind, "1"], ["c", "KEYWORD_ONLY", "2"]]
    assert list(breaks(old, [*old, ["d", "KEYWORD_ONLY", "3"]])) == []
    assert list(breaks(old, [["b", kind, "1"], ["c", "KEYWORD_ONLY", "3"], ["d", "KEYWORD_ONLY", None]])) == [
        "`a` is gone",
        "`b` has moved",
        "`c` has another default",
        "`d` is new and required",
    ]


@pytest.mark.parametrize("name", sorted(path.stem for path in pins.SOURCES.glob("*.scn")))
def test_a_seed_keeps_its_draws(name):
    scn = pins.load(pins.SOURCES / f"{name}.scn")
    reworded = []
    for case in DRAWS[name]:
        now, then = pins.draws(scn, case["seed"], case["actions"]), case["draws"]
        assert now | {"task": then["task"]} == then, f"seed {case['seed']}"
        if now["task"] != then["task"]:
            reworded.append(case["seed"])
    assert reworded == REWORDED.get(name, [])
