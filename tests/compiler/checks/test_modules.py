"""What imports and includes bring, and how their faults are reported."""

import pytest

import scenario
from tests.support.scripted import source


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(body, **modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.scn").write_text(text)
        return scenario.loads(source(body), name="main.scn")

    return load


@pytest.mark.parametrize("body", ['include "./m.scn"\nparam n = 5', 'param n = 5\ninclude "./m.scn"'])
def test_a_param_replaces_an_included_one(loaded, body):
    found = loaded(body, m="param n = 1\ntask { prompt: str(n) }")
    assert (found.params, found.compile(0).task) == ({"n": 5}, "5")


def test_a_let_fixes_an_included_param(loaded):
    found = loaded('let n = 5\ninclude "./m.scn"', m='include "./k.scn"', k="param n = 1\ntask { prompt: str(n) }")
    assert (found.params, found.compile(0).task) == ({}, "5")


def test_an_included_let_is_not_replaced(loaded):
    with pytest.raises(scenario.CompileError, match=r"(?s)declared twice.*in m\.scn:1:5"):
        loaded('include "./m.scn"\nlet n = 5', m="let n = 1")


def test_a_module_may_speak_of_tools_that_the_scenario_lacks(loaded):
    module = """
        perturb p { when: tool == "bash" and "rm" in args.command, effect: fail("no") }
        reward r { gate: not any(c.tool == "bash" and "rm" in c.args.command for c in history) }
    """
    assert loaded('include "./m.scn"\ntool ping()', m=module).warnings == []


def test_faults_in_several_files_come_in_one_run(loaded):
    with pytest.raises(scenario.CompileError) as raised:
        loaded('import "./m.scn"\nlet a = m.broken + m.whole + m.absent', m="let broken = (1 +)\nlet whole = 1 + []")
    assert [(d.file, d.line) for d in raised.value.diagnostics] == [("m.scn", 1), ("m.scn", 2), ("main.scn", 3)]


def test_a_cycle_of_files_is_listed(loaded):
    with pytest.raises(scenario.CompileError, match=r"a\.scn -> b\.scn -> a\.scn"):
        loaded('include "./a.scn"', a='include "./b.scn"', b='include "./a.scn"')
