import pickle

import pytest

import scenario
from tests.support.scripted import call

MAIN = """
scenario s { domain: mcp }
import "./lib/names.scn" as lib
include "./lib/desk.scn"
task { prompt: lib.greet(lib.secret), answer: [lib.secret, secret] }
let secret = randint(1, 10 ** 9)
"""
NAMES = (
    'let secret = randint(1, 10 ** 9)\nlet word = strip(read("word.txt"))\nfn greet(x) = f"{word} {x}"\ntype Id = 1..9'
)
DESK = 'import "./names.scn"\nhidden { n: 0 }\ntool add(by: names.Id) { n += by\nreturn n }'


def write(folder):
    (folder / "lib").mkdir(parents=True)
    for name, text in {"main.scn": MAIN, "lib/names.scn": NAMES, "lib/desk.scn": DESK, "lib/word.txt": "Hi\n"}.items():
        (folder / name).write_text(text)
    return folder / "main.scn"


def test_files_are_found_beside_the_file_that_names_them(tmp_path):
    loaded = scenario.load(write(tmp_path))
    compiled, env = loaded.compile(1), loaded.env()
    assert compiled.task == f"Hi {compiled.answer[0]}"
    assert compiled.answer[0] != compiled.answer[1]
    env.reset(1)
    assert [env.step(call("add", by=by)).failed for by in (9, 10)] == [False, True]


def test_moving_the_folder_keeps_the_draws(tmp_path):
    assert scenario.load(write(tmp_path / "a")).compile(1) == scenario.load(write(tmp_path / "b" / "c")).compile(1)


def test_a_pickle_carries_the_files(tmp_path):
    loaded = scenario.load(write(tmp_path))
    pickled = pickle.dumps(loaded)
    for file in [*tmp_path.rglob("*.*")]:
        file.unlink()
    assert pickle.loads(pickled).compile(1) == loaded.compile(1)


def test_a_missing_file_is_one_sentence(tmp_path):
    with pytest.raises(scenario.CompileError, match=r"cannot read .*nope\.scn: No such file"):
        scenario.load(tmp_path / "nope.scn")
