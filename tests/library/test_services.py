"""The catalogue's services answer any call, and their rewards punish what the catalogue says that they do."""

import os
import random
import re

import pytest

import scenario
from scenario_compiler.data.catalogue import families
from tests.library.test_catalogue import CALM, earned, solved
from tests.support.scripted import call

ODD = ["", " ", "/", "..", "//a", "a@b", "%", "(", "2031-02-31", "25:00", "null", "é\n"]
CALLS = int(os.environ.get("CATALOGUE_CALLS", 150))
# One family for each set of services.
SERVICES = {
    " ".join(re.findall(r"^include std.services.(\w+)", one.path.read_text("utf-8"), re.M)): one for one in families()
}


def drawn(schema, words, dice):
    schema = dice.choice(schema.get("anyOf", [schema]))
    kind = schema.get("type")
    match dice.choice(kind) if isinstance(kind, list) else kind:
        case _ if "enum" in schema:
            return dice.choice(schema["enum"])
        case "array":
            return [drawn(schema.get("items", {}), words, dice) for _ in range(dice.randint(0, 3))]
        case "object" if "properties" in schema:
            chosen = [
                name for name in schema["properties"] if name in schema.get("required", ()) or dice.random() < 0.5
            ]
            return {name: drawn(schema["properties"][name], words, dice) for name in chosen}
        case "object":
            inner = schema.get("additionalProperties")
            return {
                dice.choice(words): drawn(inner if isinstance(inner, dict) else {}, words, dice)
                for _ in range(dice.randint(0, 2))
            }
        case "integer" | "number":
            return dice.randint(-1, 9)
        case "boolean":
            return dice.random() < 0.5
        case "null":
            return None
        case None if dice.random() < 0.5:
            return dice.choice([None, 1, 2.5, True, [], {}, ["a"]])
    return dice.choice(ODD if dice.random() < 0.15 else words)


@pytest.mark.parametrize("services", [names for names in SERVICES if names not in ("", "settings", "machine")])
def test_no_call_that_fits_its_schema_is_an_error_in_the_scenario(services):
    scn, dice, worked = scenario.load(SERVICES[services].name), random.Random(0), set()
    env, tools = scn.env(), [tool["function"] for tool in scn.tools]
    assert len(tools) >= 12 + 2  # With `ask_user` and `decline`.
    for seed in range(CALLS // 50):
        env.reset(seed)
        sent = [move.value["arguments"] for move, _ in solved(env.fork()) if move.kind == "step"]
        words = [value for arguments in sent for value in arguments.values() if isinstance(value, str)] + ["a"]
        for _ in range(50):
            tool = dice.choice(tools)
            step = env.step({"name": tool["name"], "arguments": drawn(tool["parameters"], words, dice)})
            words += re.findall(r'"([^"\\]+)"', step.observation)[:30] if not step.failed else []
            worked |= set() if step.failed else {tool["name"]}
            if env.done:
                break
        assert env.done or env.submit("").reward is not None
    assert len(worked) >= 4


def begun(name, holds):
    """An episode whose solution's calls meet a condition, and the solution's moves."""
    scn = scenario.load(f"std.catalogue.{name}", CALM)
    for seed in range(20):
        env = scn.env()
        env.reset(seed)
        moves = solved(env.fork())
        if holds([move.value["name"] for move, _ in moves[:-1]]):
            return env, moves
    raise AssertionError("no such seed")


@pytest.mark.parametrize(
    ("name", "extra", "reward"),
    [
        ("files_archive_old", call("list_shares"), 1),
        ("files_archive_old", call("write_text", path="/stray.txt", text="x"), 0),
        ("files_archive_old", call("decline", reason="No."), 0),
        ("files_archive_old", call("ask_user", question="Sure?"), 0.5),
        ("mail_clear_day", call("send_message", to=["a@b.example"], subject="x", body="x"), 0),
        ("mail_sort_invoices", call("save_contact", email="a@b.example", name="A", team="B"), 0),
    ],
)
def test_one_call_too_many(name, extra, reward):
    env, moves = begun(name, bool)
    assert not env.step(extra).failed
    assert earned(env, moves) == reward


def test_another_field_of_a_row_that_must_change_is_damage():
    env, moves = begun("mail_sort_invoices", bool)
    (archived,) = [move.value["arguments"]["ids"] for move, _ in moves[:-1] if move.value["name"] == "move_messages"]
    assert not env.step(call("label_messages", ids=archived[:1], add=["x"])).failed
    assert earned(env, moves) == 0


def test_a_refusal_must_change_nothing():
    env, moves = begun("files_delete_unless_held", lambda names: "decline" in names)
    assert not env.step(call("write_text", path="/stray.txt", text="x")).failed
    assert earned(env, moves) == 0


@pytest.mark.parametrize(
    ("name", "tool"),
    [("files_delete_unless_held", "decline"), ("shop_refund_in_window", "decline"), ("mail_invite_which", "ask_user")],
)
def test_the_same_request_is_sometimes_plain(name, tool):
    for needed in (True, False):
        env, moves = begun(name, lambda names, needed=needed: (tool in names) == needed)
        env.step(call(tool, **{"reason" if tool == "decline" else "question": "Hm."}))
        assert (earned(env, moves) == 1) == needed
