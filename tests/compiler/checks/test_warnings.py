"""What is not warned about. `broken/` has what is."""

import pytest

import scenario
from scenario_compiler.checks.passes import analyse
from scenario_compiler.data.files import Files
from tests.support.scripted import EXAMPLES, ROOT, source

COUNTS = "hidden { n: 0 }\ntool a() { n += 1; return 1 }\n"
QUIET = {
    "a model reads the state": "hidden { n: 0 }\ntool a()",
    "a simulated reply reads it": "hidden { n: 0 }\ntool a() { return simulate() }",
    "a judge reads it": COUNTS + 'reward r { score: judge("Fine.") }',
    "a reward reads it": COUNTS + "reward r { score: n > 0 }",
    "a fn reads it": COUNTS + "fn f() = n\ninvariant f() >= 0",
    "it is read through initial": COUNTS + "reward r { score: initial.n == 0 }",
    "a parameter may turn it on": "param p = 0.0\ntool a()\nperturb x { chance: p, effect: delay(1) }",
    "the episode is long enough": "tool a()\ntask { prompt: '', max_turns: 50 }\nevent x { calls: 40, do {} }",
    "the last turn counts": "tool a()\nevent x { when: turn >= 30, do {} }",
    "the first has a limit": "tool a()\nperturb x { limit: 1, effect: fail(1) }\nperturb y { effect: fail(2) }",
    "stale skips a first call": "tool a()\nperturb x { effect: stale() }\nperturb y { effect: fail(2) }",
    "one tool is left": "tool a()\ntool b()\nperturb x { on: a, effect: fail(1) }\nperturb y { effect: fail(2) }",
    "no such name is in scope": 'rule "GET /orders/{id} gives one order."',
    "it is the shell's": 'let HOME = 1\nrule "Type ${HOME} or {{HOME}}."',
    "it is raw": 'let id = 1\nrule r"GET /orders/{id}"',
    "it is a record in words": 'let id = 1\nrule "Reply {id: 1} or {id, name}."',
    "it is a template": 'let id = "1"\nrule substitute("GET /orders/{id}", "{id}", id)',
    "the pattern is raw": r'let x = matches("a b", r"\bb")',
    "a number is compared with a bool": "let x = 1 == true",
}


@pytest.mark.parametrize("body", QUIET.values(), ids=QUIET)
def test_sound_code_gets_no_warning(body):
    assert scenario.loads(source(body)).warnings == []


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('tool a(id: str) { return "No order {id}." }', "is not an f-string"),
        ('let o = {total: 1.5}\nrule "It costs {o.total:.2f}."', "`{o.total:.2f}`"),
        (r'let WORD = "\bb"' + '\nlet x = capture("a b", WORD)', "backspace"),
        (r'let x = matches("a b", f"\b{1}")', "backspace"),
        ("tool a()\nevent x { when: true and false, do {} }", "always false"),
        ("tool a()\nevent x { when: turn > 30, do {} }", "at most 30 turns"),
        ("tool a()\nevent x { calls: 3..1, do {} }", "`calls` is empty"),
        ("tool a()\nevent x { limit: 0, do {} }", "`limit` is 0"),
        ("event x { do {} }", "no tool to trigger it"),
        ("tool a()\nperturb p { effect: delay(1) }\ntest t { a(); expect 'q' in fired }", "never `q`"),
        ('param level: "easy" | "hard" = "easy"\nlet x = level in ["easy", "hrad"]', "never `hrad`"),
    ],
)
def test_a_slip_gets_one_warning(body, words):
    (warning,) = scenario.loads(source(body)).warnings
    assert warning.severity == "warning" and words in warning.message


FILES = sorted([*EXAMPLES.rglob("*.scn"), *(ROOT / "library").rglob("*.scn"), *(ROOT / "scenario").rglob("*.scn")])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_examples_and_the_library_are_clean(path):
    files = Files()
    found = analyse(files.source(str(path)), files).report.diagnostics
    assert [str(diagnostic) for diagnostic in found if diagnostic.severity != "note"] == []
