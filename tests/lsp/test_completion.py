import random

import pytest

from scenario.lsp import vocabulary
from scenario.lsp.completion import completions, signature_help
from scenario.lsp.documents import Workspace
from scenario.lsp.lookup import look_up
from scenario.lsp.outline import outline
from scenario.lsp.problems import problems
from scenario_compiler.analysis import sites
from scenario_compiler.analysis.domains import DOMAINS
from scenario_compiler.syntax.slips import DECLARATION_WORDS
from tests.support.scripted import EXAMPLES

FILE = """scenario shop { domain: mcp }
import std.http
import "./money.scn" as cash
param level = 1
type Size = "s" | "m"
hidden { stock: {pens: 1, ink: 2} }
tool buy(item: str, count: int = 1) { return stock[item] }
tool look(shelf: int) { return 1 }
"""
WORLD = "world w {\n  entity Town[3] {\n    name: 1\n    motto: 2\n  }\n"


# Most of these do not parse, as when they are being typed.
@pytest.mark.parametrize(
    ("typed", "offered", "not_offered"),
    [
        ("per‸", "perturb tool", "stock len"),
        ("# A comment.\n‸", "perturb", "len"),
        ("let a = ‸", "stock level http len", "perturb turn reply buy"),
        ("let a = 1..‸", "level", ""),
        ("let a = http.‸", "not_found rate_limited", "stock"),
        ("let a = http.no‸\nlet b = 1", "not_found", "stock"),
        ('let a = "😀😀" + cash.‸', "fee", "len"),
        ("let a = stock.‸", "pens ink", "stock"),
        ('let a = {day: date("2041-03-09")}\nlet b = str(a.day.‸\nlet c = 1', "year", "len"),
        ("tool t() {\n  let s = stock\n  if s.‸\n  return 1\n}", "pens", "len"),
        ("let a = cash.fee(1, ‸", "rate= level", ""),
        ('let a = f"{{x}} {sto‸', "stock", ""),
        ('let a = f"""\ntest {http.‸}"""', "not_found", ""),
        ("include std.‸", "http worlds.mars", "std.http"),
        ("import ‸", "std.http", "len"),
        ("track ‸", "stock", "level"),
        ("readonly buy, ‸", "look", "stock"),
        ("implement ‸", "buy look", "stock"),
        ("tool ask(topic: str)\nimplement ask {\n  ‸\n}", "topic args stock return", "item expect"),
        ("command make {\n  ‸\n}", "argv stdin cwd stock return", "expect"),
        ("command make {}\nperturb p { on: ‸ }", "make buy", "stock"),
        ("fn f(n) {\n  ‸\n}", "n let return stock", "expect"),
        ('tools "t.json" { ‸', "only except", "stock"),
        ("perturb p {\n  on: buy\n  ‸", "when chance effect do", "on stock"),
        ('user {\n  persona: "Ann."\n  ‸', "sees tools opens ends", "persona"),
        ("user { tools: [buy, ‸", "buy look", "stock"),
        ("user { sees: ‸", "stock turn", "args"),
        ("perturb p { on: [buy, ‸", "buy look", "stock"),
        ("perturb p {\n  on: buy\n  when: args.‸\n}", "item count", "shelf"),
        ("perturb p {\n  effect: ‸\n}", "lose_reply args", "observation screen"),
        ("event e { do { ‸", "let stock observation", "on"),
        ("reward r { score: ‸", "reply history exact", "args"),
        ("reward r { score: any(c.‸ for c in history) }", "tool failed", "len"),
        ("reward r { score: task.‸", "answer prompt", "len"),
        ('tool t(size: Size "a, b", n: int) {\n  for k, v in items(stock) {\n    ‸', "size n k v return", "b expect"),
        ("tool t(a: ‸", "str Size", "len"),
        ("tool t(a: list[cash.‸", "Coin", "str"),
        ("tool t() -> ‸", "str Size", "len"),
        ("tool t() -> str { ‸", "return", "Size"),
        ("solution {\n  retry 3 { ‸", "buy submit expect", "return"),
        ('solution {\n  buy(item="a,b", ‸', "count= result", "item="),
        ("example { action: ‸", "buy", "len"),
        ('test "x" with ‸', "level", "stock"),
        (WORLD + "  ‸", "entity page lore", "len"),
        (WORLD + "  page p for t in Town {\n    ‸", "url title", "lore"),
        (WORLD + "  page p for t in Town {\n    url: t.‸", "name motto", "url"),
        (WORLD + "  entity Inn[2] {\n    name: ‸", "self index Town", "turn"),
        (WORLD + "}\nlet a = [t.‸ for t in Town]", "name motto", "len"),
        ("let broken = (1 +\nperturb p {\n  ‸", "on", "len"),
        ("let broken = (1 +\nlet a = ‸", "broken", ""),
        ('let broken = "never closed\nlet a = ‸', "level", ""),
    ],
)
def test_completion(editor, typed, offered, not_offered):
    labels = set(editor.complete(FILE + typed))
    assert set(offered.split()) <= labels
    assert not set(not_offered.split()) & labels


@pytest.mark.parametrize("typed", ["# http.‸", 'let a = "http.‸', 'let a = "{‸}"', "let ‸", "let a = 1.‸", "tool t(‸"])
def test_nothing_is_offered_in_text_or_for_a_new_name(editor, typed):
    assert editor.complete(FILE + typed) == []


def test_domains_are_offered(editor):
    assert editor.complete("scenario s { domain: ‸") == list(DOMAINS)


@pytest.mark.parametrize(
    ("typed", "label", "active"),
    [
        ("let a = randint(len([1, 2]), ‸", "randint(low, high)", 1),
        ("let a = cash.fee(rate=[‸", "fee(amount, rate = 2)", 1),
        ('solution { buy("a, ‸', "buy(item: str, count: int = 1)", 0),
    ],
)
def test_signature_help(editor, typed, label, active):
    found = editor.signature(FILE + typed)
    assert (found.signatures[0].label, found.active_parameter) == (label, active)


def test_the_vocabulary_is_the_languages():
    assert set(vocabulary.DECLARATIONS) == set(DECLARATION_WORDS)
    assert set(vocabulary.BLOCKS.values()) == set(sites.FORMS)
    assert set(vocabulary.FIELDS) == {name for form in sites.FORMS.values() for name in form.fields}
    assert set(vocabulary.RUNTIME_NAMES) == sites.CONTEXT_NAMES | {"task"}


@pytest.mark.parametrize("name", ["refund_desk", "mars_colony"])
def test_every_request_is_answered_within_the_file_while_it_is_half_typed(name):
    whole, dice, workspace = (EXAMPLES / f"{name}.scn").read_text(), random.Random(0), Workspace()
    for _ in range(25):
        cut = dice.randrange(len(whole))
        workspace.put("file:///a.scn", whole[:cut] + whole[cut + dice.choice([0, 1, 30, len(whole)]) :])
        document = workspace.document("file:///a.scn")
        ranges = [found.range for found in [*problems(document), *outline(document)]]
        assert all(0 <= document.offset(r.start) <= document.offset(r.end) <= len(document.text) for r in ranges)
        for offset in [cut, *dice.sample(range(len(document.text) + 1), min(5, len(document.text)))]:
            signature_help(document, offset)
            assert all(item.label for item in completions(document, offset))
            found = look_up(document, offset)
            assert found is None or found[0].start <= offset <= found[0].end
