"""`tools f"{folder}/tools.json"`: a parameter chooses the file of tools."""

import json
import pickle
import shutil

import pytest

import scenario
from scenario.cli.options import Loader
from scenario.replays.sources import scenario_of

SOURCE = 'scenario s { domain: mcp }\nparam folder = "usual"\ntools f"{folder}/tools.json"\n'


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.scn").write_text(SOURCE)
    for name in ("usual", "other", "007"):
        (tmp_path / name).mkdir()
        tool = {"name": f"of_{name}", "inputSchema": {"type": "object"}}
        (tmp_path / name / "tools.json").write_text(json.dumps({"tools": [tool]}))


def names(scn):
    return [tool["function"]["name"] for tool in scn.tools]


def test_the_parameter_chooses_the_file(tmp_path):
    assert names(scenario.load("s.scn")) == ["of_usual"]
    assert names(scenario.load("s.scn", {"folder": "other"})) == ["of_other"]
    assert names(scenario.load("s.scn", {"folder": tmp_path / "other"})) == ["of_other"]
    assert names(Loader(["folder=007"], None).load(tmp_path / "s.scn")) == ["of_007"]


def test_an_includer_may_fix_the_folder(tmp_path):
    (tmp_path / "part.scn").write_text(SOURCE.partition("\n")[2])
    scn = scenario.loads('scenario v { domain: mcp }\ninclude "./part.scn"\nlet folder = "other"')
    assert names(scn) == ["of_other"]


def test_a_pickle_and_a_trace_keep_the_choice():
    scn = scenario.load("s.scn", {"folder": "other"})
    env = scn.env()
    env.reset(0)
    shutil.rmtree("other")
    assert names(pickle.loads(pickle.dumps(scn))) == names(scenario_of(env.trace)) == ["of_other"]


def test_an_episode_cannot_choose_other_tools():
    env = scenario.load("s.scn", {"folder": "other"}).env()
    env.reset(0, {"folder": "other"})
    with pytest.raises(scenario.CompileError, match="can be set only when the scenario is loaded"):
        env.reset(0, {"folder": "usual"})


@pytest.mark.parametrize(
    ("old", "new", "params", "message"),
    [
        ("{folder}", "{lower(folder)}", {}, "can hold only a parameter's name"),
        ("{folder}", "{folder:>9}", {}, "can hold only a parameter's name"),
        ("{folder}", "{nowhere}", {}, "can hold only a parameter's name"),
        ('"usual"', 'lower("USUAL")', {}, "must be declared as plain text"),
        ("", "", {"folder": 7}, "must be text, since it is a path"),
        ("", "", {"folder": "absent"}, "absent/tools.json"),
    ],
)
def test_a_bad_path_is_one_clear_error(old, new, params, message):
    with pytest.raises(scenario.CompileError, match=message) as caught:
        scenario.loads(SOURCE.replace(old, new) + "solution { of_usual() }", params)
    assert len(caught.value.diagnostics) == 1
