import json

import pytest

import scenario
from tests.support.scripted import call, solve

BASE = """
scenario shop { domain: mcp, about: "A shop." }
import "./luck.scn"
param price = 5
each job in load("jobs.json")
let code = randint(0, 10**9)
hidden { stock: randint(1, 10**9), sold: 0 }
tools "tools.json"
tool sell() { sold += 1; return [price, randint(0, 10**9)] }
perturb slow { on: sell, chance: 0.5, effect: delay(3) }
perturb busy { on: sell, calls: 2, effect: fail("busy") }
perturb late { on: sell, calls: 2, effect: fail("late") }
task { prompt: f"{job} {code} {luck.n}", max_turns: 9 }
reward sold { score: sold == 1 }
solution { sell() }
"""
HEADER, INCLUDE = "scenario variant { domain: mcp }\n", 'include "./shop/base.scn"\n'


@pytest.fixture
def load(tmp_path):
    (tmp_path / "shop").mkdir()
    files = {
        "shop/base.scn": BASE,
        "shop/luck.scn": "let n = randint(0, 10**9)",
        "shop/jobs.json": '["a", "b", "c"]',
        "shop/tools.json": json.dumps([{"name": "look", "inputSchema": {"type": "object"}}]),
        "luck.scn": "let n = 0",
        "tuning.scn": "param price = 1",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def load(text, name="variant.scn"):
        (tmp_path / name).write_text(text)
        return scenario.load(tmp_path / name)

    return load


def played(scn, seed=0):
    env = scn.env()
    task, first = env.reset(seed).task, env.state["stock"]
    return task, first, [(step.observation, step.perturbations) for step in map(env.step, [call("sell")] * 4)]


@pytest.mark.parametrize(
    "before",
    [
        "",
        'each weather in ["rain", "sun"]\nhidden { wind: randint(0, 9) }\nevent gust { chance: 0.5, do { wind += 1 } }',
        'import "./shop/luck.scn" as same',
        'import "./luck.scn" as other',
        'include "./tuning.scn"',
    ],
)
def test_a_variant_draws_what_its_base_does(load, before):
    base, variant = load(BASE, "shop/base.scn"), load(f"{before}\n{HEADER}{INCLUDE}")
    assert variant.name == "variant" and variant.tools == base.tools
    assert [played(variant, seed) for seed in range(7)] == [played(base, seed) for seed in range(7)]


def test_the_header_the_task_and_the_user_are_changed_a_field_at_a_time(load):
    middle = load(f'scenario middle {{}}\n{INCLUDE}task {{ max_turns: 1 }}\nuser {{ persona: "Ann" }}', "middle.scn")
    assert "A shop." in middle.compile().system_prompt and middle.compile().task.startswith("a ")
    last = load('scenario last { about: "A stall." }\ninclude "./middle.scn"\nuser { knows: "Little" }')
    assert "A stall." in last.compile().system_prompt and "A shop." not in last.compile().system_prompt
    assert solve(last, 0).trace.ending == "truncated"


def test_a_declaration_of_the_same_name_replaces_the_bases(load):
    scn = load(f"""{HEADER}{INCLUDE}
        let price = 7
        let code = "X"
        each job in ["z"]
        hidden {{ sold: 10, spare: 1 }}
        tool sell() {{ sold += spare; return price }}
        event busy {{ do {{ sold += 100 }} }}
        reward sold {{ score: sold == 212 }}
        solution {{ sell(); expect result == 7; sell(); expect observation == "late"; sold_out() }}
        tool sold_out() {{ sold -= 99 }}""")
    env = solve(scn, 0)
    assert (scn.size, scn.params, scn.compile().task[:4], env.trace.scores) == (1, {}, "z X ", {"sold": 1})


def test_a_replacement_keeps_its_place_and_a_new_trigger_comes_last(load):
    added = 'perturb down { calls: 2, effect: fail("down") }\nperturb busy { calls: 2, effect: fail("very busy") }\n'
    assert played(load(HEADER + added + INCLUDE))[2][1][0] == "very busy"


def test_a_variants_tool_replaces_the_body_that_its_base_gave_an_imported_one(load):
    load(f"{BASE}implement look {{ return 1 }}", "shop/base.scn")
    for declaration in ("tool look() { return 2 }", "implement look { return 2 }"):
        env = load(HEADER + INCLUDE + declaration).env()
        env.reset(0)
        assert env.step(call("look")).observation == "2"


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}{INCLUDE}reward sold {{ score: 1 }}\nreward sold {{ score: 0 }}",
        f"{HEADER}{INCLUDE}hidden {{ sold: 1 }}\nhidden {{ sold: 2 }}",
        f"{HEADER}{INCLUDE}hidden {{ code: 1 }}",
        f"{INCLUDE}reward sold {{ score: 1 }}",
    ],
)
def test_what_is_no_replacement_is_still_declared_twice(load, text):
    with pytest.raises(scenario.CompileError, match="declared twice"):
        load(text)


def test_a_file_with_no_header_of_its_own_is_still_the_scenario_that_it_includes(load):
    scn = load(f'perturb first {{ effect: fail("first") }}\n{INCLUDE}')
    assert scn.name == "shop" and played(scn)[2][1][0] == "first"


def test_a_variant_of_itself_is_a_cycle(load):
    with pytest.raises(scenario.CompileError, match="cycle"):
        load(f'{HEADER}include "./variant.scn"')


def test_a_variants_trace_replays_without_its_files(load, tmp_path):
    trace = solve(load(HEADER + INCLUDE), 1).trace
    (tmp_path / "shop").rename(tmp_path / "gone")
    assert scenario.replay(trace).reward == 1


def test_a_variant_gives_a_declared_tool_another_body_and_keeps_its_schema(load):
    base = load(f'{BASE}tool find(id: str "Its id.") {{ "Finds one."; return 1 }}', "shop/base.scn")
    scn = load(f"{HEADER}{INCLUDE}implement find {{ return id }}")
    env = scn.env()
    env.reset(0)
    assert scn.tools == base.tools and env.step(call("find", id="A")).observation == "A"
