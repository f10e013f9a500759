import os
import subprocess
import sys

import pytest
from lsprotocol.types import DiagnosticSeverity

from tests.lsp.editor import Editor
from tests.support.scripted import EXAMPLES

HEADER = "scenario s { domain: mcp }\n"


def places(problems):
    return [(p.range.start.line, p.range.start.character, p.range.end.character) for p in problems]


def test_faults_come_and_go_as_you_type(editor):
    editor.type(HEADER + "let total = 1\nlet a = totl\nlet b = nope\n")
    first, second = editor.problems()
    assert places([first, second]) == [(2, 8, 12), (3, 8, 12)]
    assert first.severity == DiagnosticSeverity.Error
    assert "did you mean `total`?" in first.message
    editor.type(HEADER + "let total = 1\n")
    assert editor.problems() == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_columns_are_in_utf16(editor, newline):
    editor.type(f'# \u2028\x0c{newline}let a = "😀é" + nope{newline}')
    assert places(editor.problems()) == [(1, 16, 20)]


def test_a_byte_order_mark_keeps_its_column(editor):
    editor.type("\ufefflet a = nope")
    assert places(editor.problems()) == [(0, 9, 13)]


def test_columns_are_in_utf8_for_a_client_that_prefers_it(tmp_path):
    editor = Editor(tmp_path, ["utf-8", "utf-16"])
    try:
        editor.type('let a = "😀é" + nope')
        assert editor.capabilities.position_encoding == "utf-8"
        assert places(editor.problems()) == [(0, 19, 23)]
    finally:
        editor.stop()


def test_a_duplicate_points_at_the_first(editor):
    editor.type("let a = 1\nlet a = 2\n")
    [problem] = editor.problems()
    [related] = problem.related_information
    assert (related.location.uri, related.location.range.start.line) == (editor.uri("main.scn"), 0)


@pytest.mark.parametrize("keyword", ["import", "include"])
def test_an_unsaved_module_is_read_from_the_editor(editor, keyword):
    editor.type(f'{HEADER}{keyword} "./money.scn"\n')
    editor.type("\n\nfn fee(x) = nope\n", "money.scn")
    [problem] = editor.problems()
    assert problem.range.start.line == 1
    assert "money.scn:3:13" in problem.message
    assert problem.related_information[0].location.uri == editor.uri("money.scn")
    editor.close("money.scn")
    assert editor.problems() == []
    assert editor.problems("money.scn") == []


def test_nothing_is_evaluated(editor):
    editor.type(
        HEADER + 'extern fn grade(x)\nlet a = grade(1)\nlet b = load("missing.json")\nlet c = 1 // randint(0, 0)\n'
        "param p = len(range(10 ** 9))\n"
    )
    assert [p.message for p in editor.problems() if p.severity == DiagnosticSeverity.Error] == []


@pytest.mark.parametrize("line", ['import "./pipe.json"', 'tools "./pipe.json"'])
def test_a_pipe_does_not_block_the_server(editor, line):
    if not (editor.folder / "pipe.json").exists():
        os.mkfifo(editor.folder / "pipe.json")
    editor.type(f"{HEADER}{line}\n")
    [problem] = editor.problems()
    assert "pipe.json" in problem.message


def test_a_buffer_with_no_file_is_checked(editor):
    editor.type("let a = nope", "untitled:Untitled-1")
    assert places(editor.problems("untitled:Untitled-1")) == [(0, 8, 12)]
    editor.close("untitled:Untitled-1")


def test_a_file_past_the_limit_says_so(editor):
    editor.type("#" * (4 * 2**20 + 1))
    assert "4 MiB" in editor.problems()[0].message


def test_an_example_is_clean(editor):
    editor.type((EXAMPLES / "refund_desk.scn").read_text())
    assert editor.problems() == []


def test_without_the_extra_the_command_says_how_to_get_it():
    code = "import sys; sys.modules['pygls'] = None; from scenario.cli import main; main(['lsp'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, input="")
    assert done.returncode == 1
    assert "scenarist[lsp]" in done.stderr
