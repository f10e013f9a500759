"""Drafts many scenarios into one folder. A ledger there lets a stopped run go on."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.core import loop
from scenario.drafts import folders, spelling
from scenario.drafts.outline import Outline
from scenario.drafts.repairs import Draft, written_draft
from scenario.drafts.verdicts import agreement_of
from scenario.models import WorldModel
from scenario_compiler.core.errors import ScenarioError

LEDGER = "drafts.jsonl"
_TOKEN = re.compile(r"""#[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S""")
_HEADER = re.compile(r"""^[ \t]*scenario\s+(?:\w+|"[^"\n]*"|'[^'\n]*')\s*\{""", re.MULTILINE)
_LINE_START = b'{"number": '
_NEAR = 0.8
_RUN = 3


class Entry(NamedTuple):
    """A line of the ledger."""

    number: int
    status: str
    """`passed`, `failing` or `copy`."""
    file: str
    """The draft's file. For a copy, the file that it repeats."""
    rounds: int
    task: str = ""
    problem: str = ""
    agreement: str = ""


class Batch:
    def __init__(self, folder: Path, outline: Outline) -> None:
        """Reads the folder, and writes nothing yet."""
        self.folder, self.outline = folder, outline
        self._missing = folders.missing_files(folder, outline.beside)
        self.entries = {entry.number: entry for entry in (*self._on_disk(), *_read_ledger(folder / LEDGER))}
        self._given = _runs(outline.text)
        kept = [entry.file for entry in self.entries.values() if entry.status == "passed"]
        self._kept = {
            name: self._own_runs((folder / name).read_text("utf-8", "replace"))
            for name in kept
            if (folder / name).is_file()
        }

    def remaining(self, count: int) -> list[int]:
        return [number for number in range(1, count + 1) if number not in self.entries]

    def _on_disk(self) -> Iterator[Entry]:
        """A run may have been stopped after it wrote a file, and before the ledger had it."""
        for path in sorted(self.folder.glob("*.scn*")):
            if found := re.fullmatch(rf"{re.escape(self.outline.name)}_(\d{{3,}})\.scn(\.failing)?", path.name):
                yield Entry(int(found[1]), "failing" if found[2] else "passed", path.name, rounds=0)

    def run(self, model: WorldModel, numbers: list[int], rounds: int, concurrency: int) -> Iterator[Entry]:
        folders.write_all(self._missing)
        waiting, running = numbers[::-1], dict[Future[Draft], int]()
        failure: BaseException | None = None
        while running or (waiting and not failure):
            while waiting and not failure and len(running) < concurrency:
                number = waiting.pop()
                tasks = [entry.task for entry in self.entries.values() if entry.status == "passed" and entry.task]
                running[loop.in_thread(partial(written_draft, model, self.outline, rounds, tasks))] = number
            for future in sorted(wait(running, return_when=FIRST_COMPLETED).done, key=running.__getitem__):
                number, error = running.pop(future), future.exception()
                failure = failure or error
                if error is None:  # What the others have finished is kept.
                    yield self._keep(number, future.result())
        if failure:
            raise failure

    def tally(self, count: int) -> Counter[str]:
        return Counter(entry.status for entry in self.entries.values() if entry.number <= count)

    def _name(self, number: int, passes: bool) -> str:
        """A command that is given the folder takes only the `.scn` files, so it meets no failing one."""
        return f"{self.outline.name}_{number:03}.scn{'' if passes else '.failing'}"

    def _keep(self, number: int, draft: Draft) -> Entry:
        runs, name = self._own_runs(draft.source), self._name(number, draft.passes)
        original = next((file for file, other in self._kept.items() if draft.passes and _are_near(runs, other)), None)
        if original:
            entry = Entry(number, "copy", original, draft.rounds)
        else:
            agreed = agreement_of(draft.source, self.outline)
            status, problem = ("passed", "") if draft.passes else ("failing", draft.verdict.problems[0])
            entry = Entry(number, status, name, draft.rounds, draft.verdict.task, problem, str(agreed or ""))
            folders.write_all({self.folder / name: _renamed(draft.text, name.partition(".scn")[0])})
            self._kept |= {name: runs} if draft.passes else {}
        with open(self.folder / LEDGER, "a+b") as ledger:
            ledger.seek(max(0, ledger.tell() - 1))
            ledger.write(b"\n" * (ledger.read() not in (b"", b"\n")) + json.dumps(entry._asdict()).encode() + b"\n")
        self.entries[number] = entry
        return entry

    def _own_runs(self, source: str) -> set[int]:
        """Without the outline, which every draft shares."""
        return _runs(source) - self._given


def _renamed(text: str, name: str) -> str:
    """Traces and mixes tell scenarios apart by name."""
    return _HEADER.sub(lambda _: f"scenario {spelling.name(name)} {{", text, count=1)


def _runs(source: str) -> set[int]:
    """Each few words in a row, with the scenario's name, comments, case and numbers left out of account."""
    tokens = [token for token in _TOKEN.findall(_HEADER.sub("", source)) if not token.startswith("#")]
    words = re.findall(r"\w+", re.sub(r"\d+", "0", " ".join(tokens).casefold()))
    return {hash(tuple(words[start : start + _RUN])) for start in range(len(words))}


def _are_near(one: set[int], other: set[int]) -> bool:
    return len(one & other) >= _NEAR * len(one | other)


def _read_ledger(path: Path) -> Iterator[Entry]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            yield Entry(**json.loads(line))
        except (ValueError, TypeError):
            # A run that was killed may have left the start of a line.
            if not _LINE_START.startswith(line[: len(_LINE_START)]):
                raise ScenarioError(f"Line {number} of {path} is not one that `scenario draft` wrote.") from None
