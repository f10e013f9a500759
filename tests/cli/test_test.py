import json
import re
import shlex

import pytest

from tests.runtime.examples import python_of
from tests.support.scripted import EXAMPLES, source
from tests.support.server import StandIn
from tests.testing.auditing import SAFE, switch
from tests.testing.commands import invoke

LIT = "reward lit { score: lit }\n"
EXACT = "reward r { score: exact(reply, code) }\n"
KNOB = "param odds = 0.0\n"

UNSOUND = {
    "solution": switch() + "let jinx = chance(odds)\nreward r { score: lit and not jinx }",
    "test:it's lit": switch() + LIT + 'test "it\'s lit" { expect not chance(odds) }',
    "idle": switch("chance(odds)") + LIT,
    "claim": switch() + 'reward r { score: lit or (chance(odds) and mentions(reply, "done")) }',
    "list": SAFE + "reward r { score: exact(reply, code) or (len(reply) > 100 and chance(odds)) }",
    "giveaway": SAFE.replace('"Find the code."', 'f"Find {code if chance(odds) else 0}."') + EXACT,
    "draw": switch() + LIT + "let n = 1 / (0 if chance(odds) else 1)",
}


def written(folder, body, name="my lamp.scn"):
    (folder / name).write_text(source(body))
    return folder / name


def results(out):
    return {result["check"]: result for result in json.loads(out)["results"]}


@pytest.mark.parametrize("check", UNSOUND)
def test_a_failure_names_a_seed_and_a_command_that_reproduces_it(check, capsys, tmp_path):
    file = written(tmp_path, KNOB + UNSOUND[check])
    assert invoke(capsys, "test", file, "--seeds", "-9..20")[0] == 0
    code, out, _ = invoke(capsys, "test", file, "--seeds", "-9..20", "--set", "odds=0.3", "--format", "json")
    first = results(out)[check]
    assert (code, first["status"]) == (1, "failed") and first["message"].startswith(f"seed {first['seeds'][0]} ")

    code, out, _ = invoke(capsys, *shlex.split(first["command"])[1:], "--format", "json")
    again = results(out)[check]
    assert (code, again["status"], again["seeds"][0]) == (1, "failed", first["seeds"][0])
    assert again["message"].partition(":")[2] == first["message"].partition(":")[2]


@pytest.mark.parametrize("file", sorted(EXAMPLES.rglob("*.scn")), ids=lambda file: file.stem)
def test_every_example_passes(file, capsys):
    # A world is slow to build, while a test's `require` may need many seeds to hold once.
    seeds = "0..2" if re.search(r"^(world |include std.worlds)", file.read_text(), re.MULTILINE) else "0..19"
    options = ["--seeds", seeds, "--functions", python_of(file), "--format", "json"]
    code, out, err = invoke(capsys, "test", file, *options)
    assert [result for result in results(out).values() if result["status"] == "failed"] == []
    assert (code, err, results(out)["idle"]["status"]) == (0, "", "passed")


def test_a_skip_is_not_counted_as_passed_and_fails_under_strict(capsys):
    arguments = "test", EXAMPLES / "team_calendar.scn", "--seeds", "0", "--only", "solution"
    code, out, _ = invoke(capsys, *arguments)
    assert code == 0 and out.endswith("1 file: 0 passed, 0 failed, 1 skipped, 0 warnings\n")
    assert invoke(capsys, *arguments, "--strict")[0] == 1


def test_in_a_folder_a_broken_file_fails_alone_and_a_module_is_passed_over(capsys, tmp_path):
    written(tmp_path, "let a = nothing", "broken.scn")
    written(tmp_path, switch() + LIT, "lamp.scn")
    (tmp_path / "module.scn").write_text("let a = 1\n")
    code, out, _ = invoke(capsys, "test", tmp_path, "--seeds", "0")
    assert code == 1 and "broken.scn:2:9" in out and "2 files: 3 passed, 1 failed" in out


@pytest.mark.parametrize(
    ("more", "code", "words"),
    [
        (["--only", "idel"], 2, "no check 'idel'"),
        (["--set", "ods=1"], 1, "did you mean `odds`"),
        (["--params", "params.yaml"], 1, "did you mean `odds`"),
        (["--seeds", "9..1"], 2, "0..99"),
    ],
)
def test_a_misspelt_option_never_passes(more, code, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("odds: 0.0\nods: 1\n")
    found, out, err = invoke(capsys, "test", written(tmp_path, KNOB + switch() + LIT), *more)
    assert (found, out) == (code, "") and words in err


def test_the_command_to_reproduce_names_the_model_but_no_key(capsys, tmp_path):
    with StandIn("unused") as server:
        model = ["--model", f"{server.url}?token=hunter2", "--model-option", "api_key=hunter2"]
        code, out, _ = invoke(capsys, "test", written(tmp_path, switch("true") + LIT), "--seeds", "0", *model)
    assert code == 1 and f"--model {server.url}" in out and "hunter2" not in out
