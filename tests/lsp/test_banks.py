import pytest

from tests.lsp.editor import CURSOR

BASE = 'scenario base { domain: mcp }\n\n\nhidden { a: 1, b: 2 }\ntask { prompt: "Go.", answer: 1 }'
VARIANT = """scenario variant {}
include "./base.scn"
each job in [{actions: []}]
hidden { a: len(job) }
task { max_turns: a }
reward r { when: true, gate: same_state(job.actions) }
solution { call("submit") }"""


@pytest.fixture
def base(editor):
    (editor.folder / "base.scn").write_text(BASE)


def test_a_variants_outline_has_what_it_says_and_nothing_of_its_base(editor, base):
    found = [(symbol.name, [child.name for child in symbol.children or ()]) for symbol in editor.outline(VARIANT)]
    assert found[1:4] == [("job", []), ("hidden", ["a"]), ("task", [])] and len(found) == 6


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("len(j‸ob)", "{actions: list"),
        ("max_turns: ‸a", "a: len(job)"),
        ("wh‸en", "counts"),
        ("same_‸state", "same_state(actions)"),
        ("ca‸ll", "call(name, arguments)"),
    ],
)
def test_hover(editor, base, marked, said):
    assert said in editor.hover(VARIANT.replace(marked.replace(CURSOR, ""), marked))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("each n in ‸", "job"),
        ("each broken in (\nlet x = ‸", "broken"),
        ("test t {\n  ‸", "call"),
        ("reward s { ‸", "when"),
    ],
)
def test_completion(editor, base, typed, offered):
    assert offered in editor.complete(f"{VARIANT}\n{typed}")
