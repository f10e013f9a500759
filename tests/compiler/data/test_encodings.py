"""`encoding=` on `load`, `read` and `read_tree`."""

import pickle

import pytest

import scenario
from scenario.api.inner import program_of
from tests.support.scripted import source

TOWNS = "town\nŁódź\n"


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/towns.csv").write_bytes(TOWNS.encode("cp1250"))
    (tmp_path / "data/logo.png").write_bytes(b"\x89PNG\x81\0\0\0\r")
    return lambda value: scenario.loads(source(f"let v = {value}\ntask {{ prompt: '', answer: v }}"))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ('load("data/towns.csv", encoding="windows-1250")', [{"town": "Łódź"}]),
        ('read("data/towns.csv", encoding="cp1250")', TOWNS),
        ('read_tree("data", encoding="cp1250")', {"towns.csv": TOWNS}),
    ],
)
def test_a_file_is_read_in_the_encoding_given(opened, call, expected):
    assert opened(call).compile(0).answer == expected


def test_a_file_read_in_two_encodings_is_kept_as_two_values(opened, tmp_path):
    endings = ("", ', encoding="cp1250"', ', encoding="Windows-1250"')
    found = opened("[" + ", ".join(f'read("data/towns.csv"{ending})' for ending in endings) + "]")
    expected = ["town\n£ódŸ\n", TOWNS, TOWNS]
    assert found.compile(0).answer == expected
    keys = [key for key in program_of(found).files.contents if key.startswith("read")]
    assert keys == ["read:data/towns.csv", "read cp1250:data/towns.csv"]
    (tmp_path / "data/towns.csv").unlink()
    assert pickle.loads(pickle.dumps(found)).compile(1).answer == expected


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ('"klingon"', "'klingon' is not a known text encoding"),
        ('"hex"', "'hex' is not a known text encoding"),
        ('""', "'' is not a known text encoding"),
        ('"utf-8"', r"towns\.csv, line 2: it is not valid utf-8"),
        ("1250", "needs text for `encoding`"),
    ],
)
def test_a_wrong_encoding_is_refused(opened, encoding, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        opened(f'read("data/towns.csv", encoding={encoding})').compile(0)
