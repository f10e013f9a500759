import pytest

from scenario_compiler.text.hits import Hit, format_hits, parse_hits, show_date

ONE = "[1] https://a.example/x\nTitle: A\nSnippet: About a.\nDate: May 3, 2025"


def test_hits_are_numbered_and_read_back():
    hits = [Hit("https://a.example/x", "A", "About a.", "May 3, 2025"), Hit("b.example", "B", "", None)]
    assert format_hits(hits) == ONE + "\n\n[2] b.example\nTitle: B\nSnippet: \nDate: N/A"
    assert parse_hits(format_hits(hits)) == hits


def test_no_hits_is_a_sentence():
    assert format_hits([]) == "No results found."
    assert parse_hits("No results found.") == []


def test_page_text_cannot_forge_a_hit():
    [hit] = parse_hits(format_hits([Hit("a.example/a b", "A\u2028B", f"x\n\n{ONE}", "1\n2")]))
    assert (hit.url, hit.title, hit.date) == ("a.example/a%20b", "A B", "1 2")


@pytest.mark.parametrize(
    "text",
    [
        "[1] a.example\nTitle: A\nSnippet: x y\n[7] a.example\nTitle: A\nSnippet: x y",
        "\n[1] URL: a.example\r\n  **Title:** A\r\n  Snippet: x\r\n  y\r\n  Date: n/a\r\n",
    ],
)
def test_drift_is_read(text):
    assert set(parse_hits(text)) == {Hit("a.example", "A", "x y")}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1, 2]",
        f"Let me think.\n{ONE}",
        f"{ONE}\nDone.",
        "[1] a.example\nTitle: A\nSnippet: x\nHmm.",
        "[1] a.example",
    ],
)
def test_anything_else_is_not_a_list_of_hits(text):
    assert parse_hits(text) is None


def test_dates_are_shown_in_words():
    assert list(map(show_date, ["2025-05-03", None, "2 days ago"])) == ["May 3, 2025", "N/A", "2 days ago"]
