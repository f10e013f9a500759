"""Each case runs in a process with a 2 GB memory cap, and must be refused by the limit that it names."""

import json
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")

DOUBLING = "\n".join(f"let v{n + 1} = [v{n}, v{n}]\nlet w{n + 1} = [w{n}, w{n}]" for n in range(60))
DOUBLING += "\nlet v0 = [1]\nlet w0 = [1]\n"
CALLS = "fn f0(x) = x + 1\n" + "\n".join(f"fn f{n + 1}(x) = f{n}(f{n}(x))" for n in range(40))
CHAIN = "fn f0(x) = x\n" + "\n".join(f"fn f{n + 1}(x) = f{n}(x)" for n in range(2000))
WORLD = "world w {{ entity E[{}] {{ name: str(index), {} }} }}"

CASES = {
    "source": ("#" * (4 << 20), "4 MiB"),
    "nesting": ("let x = " + "[" * 101 + "]" * 101, "nesting limit of 100"),
    "data file": ('let x = load("big.json")', "64 MiB"),
    "entities": (WORLD.format(1_000_001, "n: 1"), "1,000,000 entities"),
    "entities of a huge count": (WORLD.format("10 ** 30", "n: 1"), "1,000,000 entities"),
    "heavy entities": (WORLD.format(100_000, "n: range(1000000)"), "limit of steps"),
    "entities of long text": (WORLD.format(100_000, 'n: "é" * 9000000 + str(index)'), "limit of steps"),
    "range": ("let x = 1..10 ** 12", "size limit"),
    "repeated list": ("let x = [0] * 10 ** 10", "size limit"),
    "repeated text": ('let x = "ab" * 10 ** 10', "size limit"),
    "power": ("let x = 9 ** 9 ** 9", "size limit"),
    "format width": ('let x = f"{1:9999999999}"', "size limit"),
    "join": ('let x = join(range(100000), "x" * 100000)', "size limit"),
    "substitute": ('let x = substitute("a" * 100000, "a", "b" * 100000)', "size limit"),
    "split": ('let x = split("a " * 30000000)', "size limit"),
    "nested loops": ("let x = [0 for a in 1..100000 for b in 1..100000 if false]", "steps"),
    "many long texts": ('let big = "😀" * 9000000\nlet x = [big + str(n) for n in 1..9999]', "steps"),
    "many records": ("let x = [{a: {}, b: {}, c: {}} for n in 1..1999999]", "steps"),
    "many constants": ("\n".join(f"let x{n} = range(1999999)" for n in range(99)), "steps"),
    "many searches": ("let xs = range(1000000)\nlet x = [-1 in xs for n in xs]", "steps"),
    "sum of lists": ("let x = sum([[1, 2]] * 1000000, [])", "steps"),
    "calls that double": (CALLS + "\nlet x = f40(0)", "steps"),
    "a long chain of calls": (CHAIN + "\nlet x = f2000(0)", "nesting limit"),
    "printing a doubled list": (DOUBLING + "let x = str(v60)", "size limit"),
    "comparing doubled lists": (DOUBLING + "let x = v60 == w60", "size limit"),
    "storing a doubled list": (DOUBLING + "hidden { x: v60 }", "size limit"),
    "indenting a deep list": (
        "fn d(x) = [[[[[[[[[x]]]]]]]]]\nlet x = json(d(d(d(d(d(d(d(d(d(range(1000000)))))))))), 8)",
        "size limit",
    ),
    "a slow require": ("let x = shuffle(range(900000))\nrequire x[0] < 0", "require"),
    "state that doubles": ("hidden { s: [1] }\ntool t() { for n in 1..99 { s += s } }", "limit"),
    "state that deepens": ("hidden { s: [] }\ntool t() { for n in 1..999 { s = [s] } }", "nesting limit"),
    "a local that deepens": ("tool t() { let s = []\nfor n in 1..900000 { s = [s] }\nreturn s }", "nesting limit"),
    "state of many copies": (
        "let c = range(1000000)\nhidden { s: {} }\ntool t() { for n in 1..999 { s[n] = c } }",
        "steps",
    ),
    "an action": ("tool t(x: str?) { return 1 }", "1 MiB"),
}

CHILD = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import scenario
for name, body in json.load(sys.stdin).items():
    try:
        env = scenario.loads("scenario s { domain: mcp }\\n" + body).env()
        env.reset(0)
        said = env.step({"name": "t", "arguments": {"x": "x" * (1 << 20)} if name == "an action" else {}}).observation
    except scenario.ScenarioError as error:
        said = str(error)
    print(json.dumps([name, said.partition("\\n")[0][:300]]), flush=True)
"""


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with open(folder / "big.json", "wb") as file:
        file.truncate((64 << 20) + 1)
    bodies = json.dumps({name: body for name, (body, _) in CASES.items()})
    child = subprocess.run([sys.executable, "-c", CHILD], input=bodies, cwd=folder, capture_output=True, text=True)
    return dict(map(json.loads, child.stdout.splitlines())), child.stderr


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit_the_answer_names_it(answers, name):
    said, crash = answers
    assert CASES[name][1] in said.get(name, crash)
