"""`root=` and `--root` confine every read."""

import pickle

import pytest

import scenario
from scenario.cli import main
from tests.support.scripted import source


@pytest.fixture
def inside(tmp_path, monkeypatch):
    """The root is `safe`. Its neighbour's name starts the same way."""
    monkeypatch.chdir(tmp_path)
    for folder in (tmp_path / "safe/data", tmp_path / "safe-not"):
        folder.mkdir(parents=True)
        (folder / "a.json").write_text('[{"name": "secret"}]')
        (folder / "m.scn").write_text("let x = 1")
    (tmp_path / "safe/out").symlink_to(tmp_path / "safe-not")
    (tmp_path / "safe/link.json").symlink_to(tmp_path / "safe-not/a.json")

    def write(body):
        (tmp_path / "safe/s.scn").write_text(source(body.replace("ABSOLUTE", str(tmp_path))))
        return "safe/s.scn"

    return write


READS = [
    'include "FOLDER/m.scn"',
    'import "FOLDER/m.scn"',
    'tools "FOLDER/a.json"',
    'let v = load("FOLDER/a.json")',
    'let v = read("FOLDER/a.json", encoding="cp1250")',
    'let v = read_tree("FOLDER")',
    'let v = load(choice(["FOLDER/a.json"]))',
]


@pytest.mark.parametrize("folder", ["../safe-not", "ABSOLUTE/safe-not", "out", "data/../out", "../nowhere"])
@pytest.mark.parametrize("read", READS)
def test_a_read_outside_is_refused(inside, read, folder):
    with pytest.raises(scenario.ScenarioError, match="outside the root folder"):
        scenario.load(inside(read.replace("FOLDER", folder)), root="safe").compile(0)


@pytest.mark.parametrize("read", READS)
def test_a_read_inside_works_and_so_does_std(inside, read):
    file = inside(read.replace("FOLDER", "../safe/data") + "\nimport std.http")
    assert scenario.load(file, root="safe").compile(0) == scenario.load(file).compile(0)


def test_a_path_that_the_agent_gives_is_confined_after_a_pickle_and_a_change_of_folder(inside, monkeypatch):
    scn = pickle.loads(pickle.dumps(scenario.load(inside("tool cat(path: str) { return read(path) }"), root="safe")))
    monkeypatch.chdir("safe-not")
    env = scn.env()
    env.reset(0)
    assert "secret" in env.step({"name": "cat", "arguments": {"path": "data/a.json"}}).observation
    with pytest.raises(scenario.EvaluationError, match="outside the root folder"):
        env.step({"name": "cat", "arguments": {"path": "link.json"}})


def test_the_root_must_be_a_folder_that_holds_the_file(inside):
    with pytest.raises(scenario.ScenarioError, match="must be a folder"):
        scenario.load(inside(""), root="nowhere")
    with pytest.raises(scenario.ScenarioError, match="outside the root folder"):
        scenario.load(inside(""), root="safe-not")


@pytest.mark.parametrize(
    "command", ["check FILE", "compile FILE", "run FILE", "test FILE", "play FILE", "rollout safe --seeds 0 -o t.jsonl"]
)
def test_commands_take_it(inside, command, capsys):
    with pytest.raises(SystemExit, match="1"):
        main([*command.replace("FILE", inside('include "out/m.scn"')).split(), "--root", "safe"])
    assert "outside the root folder" in "".join(capsys.readouterr())
