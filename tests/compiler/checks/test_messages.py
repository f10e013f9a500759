"""Each file in `broken/` gives the message that is kept beside it.

To write them afresh, set `UPDATE_SNAPSHOTS=1`, and then read the difference as a user would.
"""

import os
from pathlib import Path

import pytest

import scenario

BROKEN = Path(__file__).parent / "broken"


@pytest.mark.parametrize("name", sorted(path.name for path in BROKEN.glob("*.scn")))
def test_a_broken_file_gives_its_message(name, monkeypatch):
    monkeypatch.chdir(BROKEN)
    try:
        diagnostics = scenario.load(name).warnings
    except scenario.CompileError as error:
        diagnostics = error.diagnostics
    message, snapshot = "\n\n".join(map(str, diagnostics)) + "\n", Path(name).with_suffix(".txt")
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(message, encoding="utf-8")
    assert message == snapshot.read_text(encoding="utf-8")
    severity = name.partition("_")[0] if name.startswith(("warning_", "note_")) else "error"
    assert {diagnostic.severity for diagnostic in diagnostics} == {severity}


def test_each_snapshot_has_its_file():
    assert {path.stem for path in BROKEN.glob("*.txt")} == {path.stem for path in BROKEN.glob("*.scn")}
