import json
from pathlib import Path

import pytest

import scenario
from scenario.core.guide import guide
from tests.support.chat_logs import episode, write_log

GOOD = """scenario shop { domain: mcp }
hidden { lamps: randint(2, 9) }
tool sell() { lamps -= 1; return {sold: true} }
task { prompt: "Sell a lamp." }
reward sold { score: lamps == initial.lamps - 1 }
solution { sell() }
"""
OTHER = """scenario shop { domain: mcp }
hidden { door: "open" }
tool lock(key: str) { door = key; return "Locked." }
task { prompt: "Close up for the night with the brass key." }
reward shut { gate: door == "brass" }
solution { lock(key="brass") }
"""
SCRIPT = """
import json
from pathlib import Path

def write(messages):
    replies = json.loads(Path("replies.json").read_text())
    Path("replies.json").write_text(json.dumps(replies[1:]))
    with open("asked.jsonl", "a") as asked:
        print(json.dumps(messages), file=asked)
    return replies[0]
"""


@pytest.fixture
def draft(run):
    """Drafts with a model that gives these files in turn, and then fails."""

    def draft(sources, *options):
        Path("model.py").write_text(SCRIPT)
        replies = [f"<think>```scn\nscenario no {{}}\n```</think>Here:\n```scn\n{text}```\nEnjoy." for text in sources]
        Path("replies.json").write_text(json.dumps(replies))
        return run("draft", "shop", "--about", "A lamp shop.", "--model", "model.py:write", *options)

    return draft


def asked():
    return [json.loads(line) for line in Path("asked.jsonl").read_text().splitlines()]


def test_diagnostics_and_the_audit_go_back_until_it_passes(draft, run):
    code, said = draft([GOOD.replace("lamps -=", "lamp -="), GOOD.replace("== initial.lamps - 1", "> 0"), GOOD])
    assert code == 0 and "passed in 3 rounds" in said and "--root" in said
    first, second, third = asked()
    assert guide() in first[0]["content"] and "A lamp shop." in first[1]["content"]
    assert "shop.scn:3" in second[-1]["content"] and "did you mean `lamps`" in second[-1]["content"]
    assert "scenario-draft-" not in second[-1]["content"]
    assert "`idle` failed" in third[-1]["content"] and len(third) == len(second)
    assert Path("shop.scn").read_text().partition("\n")[2] == GOOD
    assert run("test", "shop.scn", "--strict")[0] == 0


def test_a_draft_that_never_passes_is_kept_and_marked(draft):
    unsolved = GOOD.replace("solution { sell() }", "solution { sell(); sell() }")
    code, said = draft([unsolved, "???\n", GOOD], "--rounds", "2")
    assert code == 1 and "FAILING after 2 rounds" in said and "`solution` failed" in said
    mark, _, kept = Path("shop.scn").read_text().partition("\n")
    assert mark.startswith("# FAILING") and kept == unsolved and len(asked()) == 2


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (GOOD.replace("reward sold", "# "), "no `reward`"),
        (GOOD.replace("solution", "# "), "`solution`"),
        (GOOD.replace("task", "# "), "no task"),
        (GOOD.replace('lamp."', 'lamp.", idle_ok: true').replace("== initial.lamps - 1", "> 0"), "`idle_ok`"),
        (GOOD.replace("{ lamps -= 1; return {sold: true} }", ""), "could not run with no model"),
        (GOOD.replace("randint(2, 9)", "1 // 0"), "zero"),
        (GOOD + "extern service bank\n", "is not bound"),
    ],
)
def test_a_draft_that_leaves_the_audit_nothing_to_find_fails(draft, source, problem):
    code, said = draft([source], "--rounds", "1")
    assert code == 1 and problem in said


@pytest.mark.parametrize("path", ["secret.txt", "../secret.txt", "{folder}/secret.txt"])
def test_a_models_file_reads_none_of_the_users_others(draft, tmp_path, path):
    Path("secret.txt").write_text("hunter2")
    nosy = GOOD + f'hidden {{ n: int(read("{path.format(folder=tmp_path)}")) }}\n'
    code, said = draft([nosy, nosy], "--rounds", "2")
    assert code == 1 and "cannot read" in said
    assert "hunter2" not in said + Path("asked.jsonl").read_text()


def test_the_logs_are_replayed_on_the_draft(draft):
    sales = [
        ("sell", {}, "Error: busy"),
        ("sell", {}, {"left": 4}),
        ("sell", {}, {"left": 3}),
        ("sell", {}, {"left": 9}),
    ]
    write_log([episode(*sales, ("news", {}, "Quiet."))])
    finished = """scenario shop { domain: mcp }
tools "shop.tools.json"
hidden { lamps: 5 }
implement sell { lamps -= 1; return {left: lamps} }
perturb busy { calls: 1, effect: fail("Error: busy") }
task { prompt: "Sell a lamp." }
reward sold { score: lamps == 4 }
solution { retry 2 { sell() } }
"""
    code, said = draft([GOOD, finished], "--logs", "logs.jsonl")
    assert "has lost 1 tool, such as `news`" in asked()[1][-1]["content"]
    assert code == 0 and "2 of 4 recorded replies agree (1 would need the world model)" in said


def test_no_values_keeps_the_logs_from_the_model(draft):
    write_log([episode(("sell", {"to": "Zelda"}, {"to": "Zelda"}), opening="I am Zelda.")])
    assert draft([GOOD], "--logs", "logs.jsonl", "--no-values")[0] == 0
    assert "sell" in asked()[0][1]["content"] and "Zelda" not in json.dumps(asked())


def test_a_model_that_is_down_writes_nothing(draft):
    code, said = draft([])
    assert code == 1 and "IndexError" in said and not list(Path().glob("shop*"))


def test_a_batch_resumes_drops_copies_and_reports_its_yield(draft, run):
    copy = "# Another.\n" + GOOD.replace("2, 9", "3, 70").replace("scenario shop", "scenario store")
    code, said = draft([GOOD, copy], "--count", "4", "--rounds", "1")
    assert code == 1 and "near copy of shop_001.scn" in said and "IndexError" in said
    assert "Sell a lamp." in asked()[1][1]["content"]
    with open("shop/drafts.jsonl", "a") as ledger:
        ledger.write('{"number": 3, "sta')

    code, said = draft(["???\n", OTHER], "--count", "4", "--rounds", "1")
    assert code == 1 and "Resuming: 2 of 4" in said
    assert "Yield: 2 of 4 (50%) passed. 1 failing, 1 dropped as near copies." in said
    names = sorted(path.name for path in Path("shop").iterdir())
    assert names == ["drafts.jsonl", "shop_001.scn", "shop_003.scn.failing", "shop_004.scn"]
    assert scenario.load("shop/shop_004.scn").name == "shop_004"
    assert run("test", "shop", "--strict", "--root", "shop")[0] == 0

    assert "Yield: 2 of 5 (40%) passed. 1 failing, 2 dropped" in draft([OTHER], "--count", "5")[1]


def test_a_file_that_the_ledger_lacks_is_kept_and_counted(draft):
    Path("shop").mkdir()
    Path("shop/shop_001.scn").write_text(GOOD)
    assert "1 of 2 (50%) passed. 0 failing, 1 dropped" in draft([GOOD], "--count", "2")[1]
    assert Path("shop/shop_001.scn").read_text() == GOOD


def test_drafts_are_written_at_once(run):
    waits = f"import threading\nall_here = threading.Barrier(3)\ndef write(m):\n  all_here.wait(20)\n  return {GOOD!r}"
    Path("model.py").write_text(waits)
    code, said = run("draft", "s", "--about", "A", "--model", "model.py:write", "--count", "3", "--concurrency", "3")
    assert code == 0 and "1 of 3 (33%) passed. 0 failing, 2 dropped" in said


def test_a_draft_is_tested_and_replayed_on_the_users_own_class(draft):
    methods = (
        "    def sell(self):\n        self.sold += 1\n        return self.sold\n    def state(self): return self.sold"
    )
    Path("till.py").write_text(f"class Till:\n    sold = 0\n{methods}")
    write_log([episode(("sell", {}, "1"), ("sell", {}, "2")), episode(("sell", {}, "7"))])
    served = """scenario shop { domain: mcp }
extern service Till
tools "shop.tools.json" { by: Till }
task { prompt: "Sell a lamp." }
reward sold { score: Till.state() == 1 }
solution { sell() }
"""
    code, said = draft([GOOD, served], "--python", "till.py:Till", "--logs", "logs.jsonl")
    assert "`extern service Till`" in asked()[1][-1]["content"]
    assert code == 0 and "2 of 3 recorded replies agree" in said and "--functions shop.functions.py" in said
