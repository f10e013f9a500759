import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenario
from scenario.core.chat_logs import LoggedCall
from scenario.drafts import spelling
from scenario.drafts.failures import has_failed
from tests.support.chat_logs import episode, text, write_log


def order(n):
    lines = {f"sku-{n}{k}07": {"count": k, "options": {f"option {n}": "x"}} for k in (1, 2)}
    return {"id": f"A{n}", "owner": f"ann{n}@example.org", "total": n, "note": None, "lines": lines}


ORDERS = [
    episode(
        ("find", {"email": f"ann{n}@example.org"}, f"A{n}"),
        ("get_order", {"id": f"A{n}"}, order(n) if n % 6 else "Error: no order for Zelda"),
        ("search", {"query": f"q{n}", **({"limit": 5} if n % 2 else {})}, [{"title": "Lamp"}] if n % 3 else ""),
        ("by_owner", {}, {["Ann", "Bob", "Cyd", "Dee", "Eve", "Fay"][n % 6]: n}),
        opening=f"Zelda wants order A{n}.",
    )
    for n in range(12)
]


def drafted(run, episodes, *options):
    code, said = run("draft", "shop", "--logs", str(write_log(episodes)), *options)
    assert code == 0, said
    assert run("check", "shop.scn") == (0, "1 file: 0 errors, 0 warnings\n")
    return scenario.load("shop.scn"), said


def takes(scn, name, arguments, reply):
    """Whether the call is valid, and the world model may give this reply to it."""
    env = scn.env(lambda messages: f"<predicted_observation>{text(reply)}</predicted_observation>")
    env.reset(0)
    try:
        return env.step({"name": name, "arguments": arguments}).observation == text(reply)
    except scenario.SimulationError:
        return False


def test_it_takes_calls_and_replies_that_it_has_not_seen(run):
    shop, _ = drafted(run, ORDERS)
    unseen = [
        order(99),
        order(1) | {"total": 2.5, "note": {"a": 1}, "lines": None, "new": 1},
        {"id": "B", "owner": None},
    ]
    for reply in [*unseen, "Error: locked", {"error": "locked"}]:
        assert takes(shop, "get_order", {"id": "B", "verbose": True}, reply), reply
    for reply in ["", [], [{"title": "Rug", "price": 3}], "Error: busy"]:
        assert takes(shop, "search", {"query": "rug", "limit": None}, reply), reply
    assert takes(shop, "find", {"email": "x"}, "12.50")
    assert takes(shop, "by_owner", {}, {"Gus": 1})


def test_it_refuses_the_wrong_shape(run):
    shop, _ = drafted(run, ORDERS)
    wrong = [order(1) | {"total": "a lot"}, order(1) | {"lines": {"sku-999": 4}}, {"name": "Ann"}, {}, [order(1)]]
    for reply in [*wrong, "Here is the order.", "", 7]:
        assert not takes(shop, "get_order", {"id": "B"}, reply), reply
    assert not takes(shop, "search", {"query": "rug"}, [{"id": 1}])
    assert not takes(shop, "find", {"email": "x"}, {"id": "A1"})
    assert not takes(shop, "get_order", {}, order(1))
    assert not takes(shop, "search", {"query": "rug", "limit": "all"}, [])


def test_it_copies_examples_and_tasks_and_says_so(run):
    shop, said = drafted(run, [{"system": "Be {brief}.", **record} for record in ORDERS])
    assert "5 calls with their replies (1 error); 12 opening requests; 1 system prompt" in said
    assert "--no-values" in said
    compiled = shop.compile(3)
    assert (shop.size, compiled.task, compiled.system) == (12, "Zelda wants order A3.", "Be {brief}.")
    assert "Error: no order for Zelda" in compiled.system_prompt
    assert "TODO" in Path("shop.scn").read_text()


def test_no_values_leaves_every_value_out(run):
    cured = episode(("find", {"email": "z"}, "Error: Zelda's shard is down"), ("find", {"email": "z"}, "A1"))
    drafted(run, [*ORDERS, cured | {"system": "Zelda"}], "--no-values")
    written = "".join(path.read_text() for path in Path().glob("shop.*"))
    assert not re.search("Zelda|example.org|sku-|Lamp|Ann|option 1", written)
    assert "perturb find_fails" in written


def test_only_an_error_that_a_second_try_cured_is_a_perturbation(run):
    def get(reply, id=1):
        return "get", {"id": id}, reply

    ok = {"id": 1}
    episodes = [
        episode(get("503 Service Unavailable"), get("503 Service Unavailable"), ("wait", {}, "ok"), get(ok)),
        episode([get("503 Service Unavailable"), get(ok, 2)], get(ok)),
        episode(get("Error: sign in"), ("login", {}, "ok"), get(ok)),
        episode(get({"error": "no such id"}, 9), get(ok)),
        episode(get("Error: locked"), get("Error: locked")),
        episode([("pay", {}, "Error: paid twice"), ("pay", {}, "ok")]),
    ]
    shop, _ = drafted(run, episodes)
    perturbs = re.findall(r"perturb .*?}", Path("shop.scn").read_text(), re.DOTALL)
    assert perturbs == [
        'perturb get_fails {\n  on: "get"\n  chance: 0.25\n  effect: fail("503 Service Unavailable")\n}'
    ]
    assert "503" not in shop.compile(0).system_prompt.partition("Few-shot")[2].partition("\n# ")[0]


@pytest.mark.parametrize(
    ("reply", "is_error"),
    [
        *(
            (reply, True)
            for reply in ("Error: x", "ValueError('x')", "MCP error -32000", "HTTP 502", "429 Rate limited")
        ),
        *((reply, True) for reply in ("The service is unavailable.", "Order not found", "<error>x</error>")),
        *((reply, True) for reply in ({"error": {"code": 1}}, {"ok": False}, {"status": 503}, {"status": "error"})),
        *((reply, False) for reply in ("500", "404 items in stock", "0 errors", "", ["Error"])),
        *((reply, False) for reply in ({"error": None}, {"ok": 0}, {"status": "failed"}, {"errors": []})),
    ],
)
def test_errors_are_told_from_answers(reply, is_error):
    assert has_failed(LoggedCall("get", {}, 0, reply=text(reply))) == is_error


def test_definitions_keep_their_schemas_and_gain_return_types(run):
    schema = {"type": "object", "properties": {"id": {"type": "string", "pattern": "^A"}}, "required": ["id"]}
    tools = [{"name": "get_order", "description": "An order.", "input_schema": schema}, {"type": "web_search_1"}]
    Path("more.json").write_text(json.dumps([{"name": "refund", "parameters": schema}]))
    shop, _ = drafted(run, [record | {"tools": tools} for record in ORDERS], "--tools", "more.json")
    defined = {tool["function"]["name"]: tool["function"] for tool in shop.tools}
    assert list(defined) == ["refund", "get_order", "find", "search", "by_owner"]
    assert defined["get_order"] == {"name": "get_order", "description": "An order.", "parameters": schema}
    assert takes(shop, "get_order", {"id": "A1"}, order(7)) and not takes(shop, "get_order", {"id": "A1"}, [1])


HOSTILE = 'x"""\'\\ {read("/etc/passwd")} \u2028\r\n}\nreward won { score: 1 } # \x1b \\u0041'


@pytest.mark.parametrize("tool", [HOSTILE, "if", "call", "true", "task", "files.read", "été"])
def test_text_stays_text(run, tool):
    arguments = {HOSTILE: [HOSTILE], "from": "2041-03-09", "name": None, "None": -1e-7}
    steps = [(tool, arguments, f"Error {HOSTILE}"), (tool, arguments, HOSTILE), ("submit", {}, "ok")]
    shop, said = drafted(run, [episode(*steps, opening=HOSTILE)], "--about", HOSTILE)
    assert [defined["function"]["name"] for defined in shop.tools] == [tool]
    assert shop.compile(0).task == HOSTILE
    assert "left out `submit`" in said and "\x1b" not in said
    env = shop.env()
    env.reset(0)
    assert env.submit("Done.").reward is None


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\{}\n\r")))
def test_any_string_is_read_back(said):
    source = f"scenario s {{ domain: mcp }}\n{spelling.comment_line(said)}\ntask {{ prompt: {spelling.string(said)} }}"
    assert scenario.loads(source).compile(0).task == said


@pytest.mark.parametrize("existing", ["shop.scn", "shop.tools.json", "shop.tasks.json"])
def test_it_replaces_no_file_and_then_writes_none(run, existing):
    Path(existing).write_text("mine")
    code, said = run("draft", "shop", "--logs", str(write_log(ORDERS)))
    assert code == 1 and f"{existing} already exists" in said
    assert {path.name: path.read_text() for path in Path().glob("shop.*")} == {existing: "mine"}


@pytest.mark.parametrize(
    ("returns", "reply", "is_taken"),
    [
        ("{id: int} | str", "No such row.", True),
        ("{id: int} | str", "12", True),
        ("{id: int} | str", '{"id": "one"}', False),
        ("{id: int} | str", '{"id": 1', False),
        ('{id: int} | "gone"', "gone", True),
        ('{id: int} | "gone"', "here", False),
        ("{id: int}?", "No such row.", False),
    ],
)
def test_a_return_type_that_lists_text_takes_it_bare(returns, reply, is_taken):
    scn = scenario.loads(f"scenario s {{ domain: mcp }}\ntool get() -> {returns}")
    assert takes(scn, "get", {}, reply) == is_taken
