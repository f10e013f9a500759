from pathlib import Path

import pytest
from pygls.uris import to_fs_path

from tests.lsp.editor import CURSOR

FILE = """scenario shop { domain: terminal }
import std.http
import "./money.scn" as cash
include "./more.scn"
tools "tools.json"
param level = 1
type Size = "s" | "m"
# What each costs.
let prices = {pen: 2}
hidden { sold: [] }
world w {
  entity Town[3] { name: unique(place_name()), motto: self.name }
  page p for t in Town { url: slug(t.name), title: "x", text: t.motto }
}
tool buy(item: str "What to buy.", size: Size, coin: cash.Coin) {
  "Buys one."
  let cost = "😀" + str(cash.fee(prices[item], rate=3))
  sold += [cost]
  return fail(http.not_found)
}
perturb p { on: [buy, "git-log"], when: turn > 1, chance: 0.5, effect: fail("x") }
task { prompt: f"Buy {len(prices)}.", answer: 4 }
test "it works" with level=2 {
  buy(item="pen", size="s", coin="a")
  ping("h")
  bash("ls")
  submit(task.answer)
}
"""


def at(marked):
    plain = marked.replace(CURSOR, "")
    assert FILE.count(plain) == 1
    return FILE.replace(plain, marked)


@pytest.mark.parametrize(
    ("marked", "file", "line_starts", "word"),
    [
        ("pri‸ces[item]", "main.scn", "let prices", "prices"),
        ("len(prices‸)", "main.scn", "let prices", "prices"),
        ("[‸item]", "main.scn", "tool buy", "item"),
        ("[co‸st]", "main.scn", "  let cost", "cost"),
        ("‸sold +=", "main.scn", "hidden", "sold"),
        ("cash.f‸ee", "money.scn", "fn fee", "fee"),
        ("ca‸sh.fee", "main.scn", "import", "cash"),
        ("http.not‸_found", "http.scn", "let not_found", "not_found"),
        ("size: Si‸ze", "main.scn", "type Size", "Size"),
        ("cash.Co‸in", "money.scn", "type Coin", "Coin"),
        ("[b‸uy,", "main.scn", "tool buy", "buy"),
        ('"git‸-log"', "main.scn", "tools", '"tools.json"'),
        ("b‸uy(item=", "main.scn", "tool buy", "buy"),
        ("pi‸ng(", "more.scn", "tool ping", "ping"),
        ("ba‸sh(", "tools.scn", "tool bash", "bash"),
        ("task.ans‸wer", "main.scn", "task", "answer"),
        ("lev‸el=2", "main.scn", "param level", "level"),
        ("in To‸wn", "main.scn", "  entity Town", "Town"),
        ("t.mot‸to", "main.scn", "  entity Town", "motto"),
        ("self.na‸me", "main.scn", "  entity Town", "name"),
        ("std.ht‸tp", "http.scn", "", ""),
        ("./mo‸re", "more.scn", "", ""),
        ("tools.j‸son", "tools.json", "", ""),
    ],
)
def test_definition(editor, marked, file, line_starts, word):
    found = editor.definition(at(marked))
    path = Path(to_fs_path(found.uri))
    line = (FILE if file == "main.scn" else path.read_text()).split("\n")[found.range.start.line]
    assert path.name == file
    assert line.startswith(line_starts)
    assert line[found.range.start.character : found.range.end.character] == word


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("pri‸ces[item]", ["let prices = {pen: 2}", "What each costs.", "{pen: int}"]),
        ("cash.f‸ee", ["fn fee(amount, rate = 2)", "In dollars."]),
        ("ra‸te=3", ["rate = 2"]),
        ("‸sold +=", ["sold: []", "Hidden state"]),
        ("uni‸que", ["unique("]),
        ("b‸uy(item=", ['tool buy(item: str "What to buy."', "Buys one."]),
        ('"git‸-log"', ["count: integer", "Lists commits."]),
        ("tu‸rn >", ["from 1"]),
        ("cha‸nce:", ["probability"]),
        ("per‸turb", ["changes what a call does"]),
        ("hid‸den", ["The state."]),
        ("ent‸ity", ["entities of one kind"]),
        ("in To‸wn", ["entity Town[3] { name: unique(place_name()), motto: self.name }\n"]),
        ("sub‸mit", ["final answer"]),
    ],
)
def test_hover(editor, marked, said):
    shown = editor.hover(at(marked))
    assert all(part in shown for part in said), shown


@pytest.mark.parametrize("marked", ["What ea‸ch", "Buys o‸ne", "0.‸5", '"p‸en"'])
def test_text_and_numbers_have_no_hover(editor, marked):
    assert editor.hover(at(marked)) is None
    assert editor.definition(at(marked)) is None


def test_a_syntax_error_elsewhere_does_not_stop_navigation(editor):
    assert editor.definition("let a = (\nlet b = 1\nlet c = ‸b").range.start.line == 1


def test_outline_has_this_files_declarations_with_their_members(editor):
    def tree(symbols):
        return [(s.name, tree(s.children)) if s.children else s.name for s in symbols]

    assert tree(editor.outline(FILE)) == [
        *("shop", "level", "Size", "prices", ("hidden", ["sold"])),
        ("w", [("Town", ["name", "motto"]), "p"]),
        *("buy", "p", "task", "it works"),
    ]


def test_a_symbols_range_is_its_whole_declaration(editor):
    text = 'let a = 1  # One.\ntool t() {\n  return "}"\n}\n\nhidden { x: (1), y: [2] }\nsolution {\n}'
    a, tool, hidden, solution = editor.outline(text)
    ends = [(s.range.end.line, s.range.end.character) for s in (a, tool, *hidden.children, hidden, solution)]
    assert ends == [(0, 9), (3, 1), (5, 15), (5, 23), (5, 25), (7, 1)]
