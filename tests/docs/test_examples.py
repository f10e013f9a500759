"""Runs the examples in README.md and docs/*.md, each page in a temporary folder that has a copy of examples/.

| Block | What happens |
|---|---|
| `scn` | It compiles (after a stock header, if it has none), and its solution and tests pass |
| `python` | It runs. A page's blocks share their names |
| `console` | Each `$ ` command runs. Output that is shown is compared, and `...` stands for any text |

| Comment before a block | Meaning |
|---|---|
| `<!-- needs: WHAT -->` | Check its syntax only |
| `<!-- file: NAME -->`, `<!-- append: NAME -->` | Save it as that file, or add it to the file |
| `<!-- domain: NAME -->` | The domain of the stock header |
| `<!-- broken -->` | This `scn` block must fail |
| `<!-- exit: N -->` | The status of this `console` block's last command |
| `<!-- output -->` | This is what the last `python` block printed |
"""

import ast
import asyncio
import contextlib
import inspect
import io
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import scenario
from scenario.core.functions import functions_in
from scenario.testing.suite import checks_of, run_checks
from scenario_compiler.core.diagnostics import Source
from scenario_compiler.syntax.parser import parse
from tests.support.scripted import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKS = {"needs", "file", "append", "domain", "broken", "exit", "output"}
SEEDS = range(3)

_BLOCK = re.compile(
    r"(?P<marks>(?:^[ ]*<!--.*-->\s*\n)*)^[ ]*(?P<fence>`{3,})(?P<language>[\w-]*).*\n"
    r"(?P<text>(?:.*\n)*?)[ ]*(?P=fence)[ ]*$",
    re.MULTILINE,
)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Block(NamedTuple):
    line: int
    language: str
    text: str
    marks: dict[str, str]


def blocks_in(page):
    for found in _BLOCK.finditer(page):
        marks = dict(re.findall(r"<!--\s*(\w+)(?::\s*(.*?))?\s*-->", found["marks"]))
        line = page.count("\n", 0, found.start("fence")) + 1
        yield Block(line, found["language"], textwrap.dedent(found["text"]), marks)


def assert_shows(shown, actual):
    pieces = ["".join(piece.split()) for piece in shown.split("...")]
    assert re.fullmatch(".*".join(map(re.escape, pieces)), "".join(actual.split())), (
        f"the page shows:\n{shown}\nbut the output is:\n{actual}"
    )


class Reader:
    """Follows one page, in the current folder."""

    def __init__(self):
        self.names = {"__name__": "__main__"}
        self.printed = None

    def follow(self, block):
        assert block.marks.keys() <= MARKS, f"unknown comment, not one of {sorted(MARKS)}"
        if name := block.marks.get("file") or block.marks.get("append"):
            path = Path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            before = path.read_text("utf-8") + "\n" if "append" in block.marks else ""
            block = block._replace(text=before + block.text)
            path.write_text(block.text, "utf-8")
        if "output" in block.marks:
            if self.printed is not None:
                assert_shows(block.text, self.printed)
        elif block.language in ("scn", "python", "console"):
            getattr(self, block.language)(block, name)

    def scn(self, block, name):
        if "needs" in block.marks:
            errors = [
                found for found in parse(Source("block.scn", block.text)).diagnostics if found.severity == "error"
            ]
            assert not errors, "\n".join(map(str, errors))
        elif "broken" in block.marks:
            with pytest.raises((scenario.ScenarioError, AssertionError)):
                self.check(block, name, audit=True)
        else:
            self.check(block, name, audit=False)

    def check(self, block, name, audit):
        text = block.text
        if not re.search(r"^scenario\s", text, re.MULTILINE):
            text += f"\nscenario example {{ domain: {block.marks.get('domain', 'mcp')} }}\n"
        file = Path("functions.py") if Path("functions.py").exists() else Path("examples/functions.py")
        functions = functions_in(file, re.findall(r"^extern fn (\w+)", text, re.MULTILINE))
        scn = scenario.loads(text, functions=functions, name=name or "block.scn")
        for seed in SEEDS:
            scn.compile(seed)
        scripts = [check for check in checks_of(scn) if check == "solution" or check.startswith("test:")]
        # A test's `require` may pass over the first few seeds.
        seeds = range(20) if "require" in text and len(scripts) > 1 else SEEDS
        failed = [r for r in run_checks(scn, seeds, only=() if audit else scripts) if r.status == "failed"]
        assert not failed, "\n".join(f"{result.check}: {result.message}" for result in failed)

    def python(self, block, name):
        code = compile("\n" * block.line + block.text, name or "<page>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        self.printed = None
        if name or "needs" in block.marks:
            return
        with contextlib.redirect_stdout(io.StringIO()) as output:
            if inspect.iscoroutine(running := eval(code, self.names)):
                asyncio.run(running)
        self.printed = output.getvalue()

    def console(self, block, name):
        commands = _COMMAND.findall(block.text)
        assert block.text.startswith("$ "), "a console block starts with a `$ ` command"
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for number, (command, shown) in enumerate(commands, 1):
            done = subprocess.run(
                ["bash", *["-n"] * ("needs" in block.marks), "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                timeout=300,
                env={**os.environ, "PATH": path, "NO_COLOR": "1", "COLUMNS": "120", "PYTHONUNBUFFERED": "1"},
            )
            is_last_run = number == len(commands) and "needs" not in block.marks
            expected = int(block.marks.get("exit", 0)) if is_last_run else 0
            assert done.returncode == expected, f"`{command}` exited {done.returncode}:\n{done.stdout}"
            if shown.strip() and "needs" not in block.marks:
                assert_shows(shown, done.stdout)


def follow(page, name="page"):
    reader = Reader()
    for block in blocks_in(page):
        try:
            reader.follow(block)
        except (Exception, pytest.fail.Exception) as error:
            error.add_note(f"in the block at {name}:{block.line}")
            raise


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_does_what_it_shows(page):
    follow(page.read_text("utf-8"), page.name)


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ("```scn\nlet x = nope\n```", scenario.CompileError),
        ('```scn\ntest "t" { expect 1 == 2 }\n```', AssertionError),
        ("```scn\nreward r { score: 0 }\nsolution { submit() }\n```", AssertionError),
        ("<!-- broken -->\n```scn\nlet x = 1\n```", pytest.fail.Exception),
        ("<!-- needs: a GPU -->\n```scn\nlet = 1\n```", AssertionError),
        ("1. A step:\n\n   ```python\n   1 / 0\n   ```", ZeroDivisionError),
        ("<!-- needs: a GPU -->\n```python\nif\n```", SyntaxError),
        ("```python\nprint(1)\n```\n\n<!-- output -->\n```text\n2\n```", AssertionError),
        ("```console\n$ true\n$ false\n```", AssertionError),
        ("```console\n$ echo one two\none ... three\n```", AssertionError),
        ("<!-- exit: 1 -->\n```console\n$ true\n```", AssertionError),
        ("<!-- need: a GPU -->\n```console\n$ true\n```", AssertionError),
    ],
)
def test_a_wrong_example_is_caught(page, error):
    with pytest.raises(error):
        follow(page)


def test_saved_files_and_names_reach_later_blocks():
    follow(
        "<!-- file: a.txt -->\n```text\none\n```\n<!-- append: a.txt -->\n```text\ntwo\n```\n"
        "```python\nwords = open('a.txt').read().split()\n```\n"
        "```python\nimport pathlib\npathlib.Path('b.txt').write_text('-'.join(words))\n```\n"
        "<!-- needs: a GPU -->\n```console\n$ rm b.txt\n```"
    )
    assert Path("b.txt").read_text() == "one-two"
