"""`scenario check`."""

import json

import pytest

from scenario.cli import main
from tests.support.scripted import source


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.scn").write_text(text, encoding="utf-8")
        with pytest.raises(SystemExit) as raised:
            main(["check", *(f"{name}.scn" for name in files), *arguments])
        return raised.value.code or 0, *capsys.readouterr()

    return run


def test_a_sound_file_passes(check):
    assert check(a=source("")) == (0, "", "1 file: 0 errors, 0 warnings\n")


def test_a_module_passes(check):
    assert check(m="fn f(x) = x\nperturb p { on: elsewhere, when: args.id, effect: fail(1) }")[0] == 0


def test_every_fault_of_every_file_is_reported(check):
    code, _, err = check(a=source("let a = (1 +)\nlet b = c"), b=source("let n = 1\nrule '{n}'"))
    assert code == 1
    places = [line.split(": ")[:2] for line in err.splitlines() if line.startswith(("a.scn", "b.scn"))]
    assert places == [["a.scn:2:13", "error"], ["a.scn:3:9", "error"], ["b.scn:3:6", "warning"]]
    assert err.endswith("2 files: 2 errors, 1 warning\n")


def test_a_warning_does_not_fail_the_run(check):
    assert check(a=source("let n = 1\nrule '{n}'"))[0] == 0


def test_a_fault_in_a_shared_module_is_reported_once(check):
    using = source('import "./m.scn"')
    assert check(m="let a = b", a=using, b=using)[2].endswith("3 files: 1 error, 0 warnings\n")


def test_a_fault_that_only_a_draw_shows_names_its_seed(check):
    code, _, err = check("--seeds", "7..9", a=source("let n = 1 // randint(0, 0)"))
    assert code == 1 and "a.scn:2:9: error: division by zero (with seed 7)" in err


def test_parameters_are_set_and_checked(check):
    text = source("param n = 1\nlet m = 1 // n")
    assert check(a=text)[0] == 0
    assert "division by zero" in check("--set", "n=0", a=text)[2]
    assert "no parameter `k`" in check("--set", "k=0", a=text)[2]


def test_json_has_each_diagnostic_with_its_range_and_labels(check):
    code, out, err = check("--format", "json", a=source("let é = 1\nlet é = 2\nrule lenn(1)"))
    assert (code, err) == (1, "")
    shared = {"file": "a.scn", "severity": "error"}
    assert json.loads(out) == {
        "format": "scenario.diagnostics",
        "version": 1,
        "diagnostics": [
            shared
            | {"line": 3, "column": 5, "end_line": 3, "end_column": 6, "hint": None}
            | {"message": "the name `é` is declared twice"}
            | {"labels": [{"file": "a.scn", "line": 2, "column": 5, "text": "first declared here"}]},
            shared
            | {"line": 4, "column": 6, "end_line": 4, "end_column": 10, "hint": "did you mean `len`?"}
            | {"message": "unknown function `lenn`", "labels": []},
        ],
    }


def test_json_of_a_sound_file_is_an_empty_list(check):
    code, out, _ = check("--format", "json", a=source(""))
    assert (code, json.loads(out)["diagnostics"]) == (0, [])


@pytest.mark.parametrize("text", [source("let a ="), "let a =\n" + source("")])
def test_json_keeps_an_error_at_a_line_end_on_its_line(check, text):
    (found,) = json.loads(check("--format", "json", a=text)[1])["diagnostics"]
    assert (found["end_line"], found["column"], found["end_column"]) == (found["line"], 8, 8)


def test_json_reports_a_file_that_cannot_be_read(check):
    code, out, _ = check("--format", "json", "absent.scn")
    (found,) = json.loads(out)["diagnostics"]
    assert code == 1 and found["file"] == "absent.scn" and "cannot read" in found["message"]
