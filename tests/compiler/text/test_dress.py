"""A right answer earns 1 however it is dressed, and no dress makes a wrong one right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario_compiler.core.values import Date
from scenario_compiler.text.graders import exact, f1, table_f1
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.secrets import Secrets

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
NAMES = ["Ada Li", "Bo Chen", "Cy Young", "José Ek", "Di O'Neil", "Jean-Luc Roy"]
ROWS = [{"name": "Ada Li", "price": 799}, {"name": "Bo Chen", "price": 1099}]
HEAD, BODY = "| name | price |\n|---|---|\n", "| Ada Li | 799 |\n| Bo Chen | 1099 |"
CSV = "name,price\nAda Li,799\nBo Chen,1099"

SIGNED = "4% 4‰ √4 4² 4½ ~4 ≈4 4! 4° 4' -4 −4 ±4 4× ∛4 4^ 4π 4¢ -(4) 4m 4M |4| ≠4"
THINKING = ["", "<think>Perhaps <answer>@</answer></think>", "\\boxed{@}?</think>\n\n", "[THINK]@[/THINK]"]
THINKING += ["<thinking>\nAnswer: @\n</thinking>\n"]
MARKS = ["@", "**@**", "`@`", '"@"', "@.", "<answer>@</answer>", "So <answer> @ </answer>, or <ANSWER>@</ANSWER>"]
MARKS += [r"$\boxed{@}$", r"\boxed {\text{@}}", r"\fbox{@}", r"\[ \boxed{\boxed{@}} \]", r"$\boxed @$"]
MARKS += [r"\framebox[2cm]{@}", r"\boxed{@}. So it is \boxed{\textbf{@}}.", r"I use \boxed{}: \boxed{@}"]
MARKS += ["The answer is @.", "**Final answer:** @", "I looked.\n\nAnswer: @", "What I found is: @", "答案是：@"]
MARKS += ["@ [1]", "@\n\nSources:\n- https://a.example/b", "## Answer\n@", "**Answer: @**"]
LISTS = [", ".join, "; ".join, "\n".join, "、".join, "، ".join, " und ".join, "和".join, " and ".join, "<br>".join]
LISTS += [
    lambda items, form=form, gap=gap: gap.join(form.format(n, item) for n, item in enumerate(items, 1))
    for form in ("{}. {}", "**{}.** {}", "**{}. {}**", "({}) {}", "{}) **{}**")
    for gap in ("\n", " ")
]
LISTS += [lambda items: "\n".join(f"- [{item}](https://a.example/{n})" for n, item in enumerate(items))]

scalars = st.sampled_from([*NAMES, "src/a_b.py", "src/a/b.py", "a.b@x.org", "ab@x.org", "10.0.1.1", "10.0.11", "1/2"])
scalars |= st.integers(-5000, 5000)


@seeded
@given(st.lists(scalars, min_size=2, max_size=2, unique=True), st.sampled_from(THINKING), st.sampled_from(MARKS))
def test_only_what_is_said_counts(pair, thinking, mark):
    said, thought = pair
    reply = thinking.replace("@", str(thought)) + mark.replace("@", str(said))
    assert (exact(reply, said), exact(reply, thought)) == (True, False)
    assert (f1(reply, [said]), f1(reply, [thought])) == (1, 0)


@seeded
@given(
    st.permutations(NAMES) | st.permutations([101, 102, 7, 4200, -3, 55]),
    st.sampled_from(LISTS),
    st.sampled_from(
        [
            "",
            "The answer is: ",
            "Pilots: ",
            "Sure!\nThey are: ",
            "The pilots are ",
            "## Pilots\n",
            "**They are:**\n",
            "<think>Hm.</think>",
        ]
    ),
)
def test_a_list_earns_what_its_items_do(items, listed, lead_in):
    reply = lead_in + listed(list(map(str, items[:3])))
    assert [f1(reply, wanted) for wanted in (items[2::-1], items[1:4], items[3:])] == [1, pytest.approx(2 / 3), 0]
    assert [exact(reply, wanted) for wanted in (items[2::-1], items[:2], items[:3] + items[:1])] == [True, False, False]


@seeded
@given(*[st.lists(st.integers(1, 3), min_size=1, max_size=4)] * 2)
def test_exact_counts_repeats(said, wanted):
    assert exact(str(said), wanted) == exact(", ".join(map(str, said)), wanted) == (sorted(said) == sorted(wanted))


@seeded
@given(st.sampled_from("_/.@:\\"), st.sampled_from([*"_/.@:\\- ", ""]), st.sampled_from(MARKS))
def test_punctuation_inside_an_identifier_counts(right, said, mark):
    assert exact(mark.replace("@", f"app{said}main2"), f"app{right}main2") == (right == said)


@pytest.mark.parametrize("form", SIGNED.split())
def test_a_sign_changes_a_number(form):
    for reply in (form, f"\\boxed{{{form}}}"):
        assert (exact(reply, 4), exact(reply, "4"), f1(reply, [4])) == (False, False, 0)
    assert table_f1(f"name,n\nAda,{form}", [{"name": "Ada", "n": 4}], level="row", tolerance=0.1) == 0


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        *[(reply, r"\frac{1}{2}") for reply in (r"\boxed{\frac{1}{2}}", r"$\dfrac12$", "1/2", "½")],
        (r"\boxed{\frac{\sqrt{3}}{2}}", "√3/2"),
        (r"\boxed{x^{2} + 1}", "x²+1"),
        (r"\boxed{\left(1, 2\right)}", "(1,2)"),
        (r"\boxed{15\%}", "15%"),
        (r"\boxed{\$4{,}200}", 4200),
        (r"\boxed{4\,200}", 4200),
        (r"\boxed{42} or \boxed{42.0}", 42),
        ("$1.5M", 1_500_000),
        ("101,102,103", [103, 101, 102]),
        ("U.S.A.", "USA"),
        ("Washington DC", "Washington, D.C."),
        ("Jean Luc", "Jean-Luc"),
        ("_Oslo_", "Oslo"),
        ("Oslo!", "Oslo"),
        ("1,5 kg", "1.5 kg"),
        ("(555) 123.4567", "555-123-4567"),
        ("`__init__.py`", "__init__.py"),
        ("<https://a.example/b/>", "https://a.example/b"),
        (r"`C:\temp\new`", r"C:\temp\new"),
        ("['a/b.py', 'c_d.py']", ["c_d.py", "a/b.py"]),
        ("star wars: a new hope", "Star Wars: A New Hope"),
        ("Saturday, March 9, 2041", Date("2041-03-09")),
    ],
)
def test_a_right_answer_earns_1(reply, answer):
    assert exact(reply, answer)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        *[(reply, "Oslo") for reply in ("<think>Oslo", "Oslo</think>", "Rome <think><answer>Oslo</answer>")],
        *[(reply, "Oslo") for reply in ("The answer is not Oslo", "Not: Oslo", "A wrong guess is: Oslo")],
        *[(reply, "Oslo") for reply in ("Answer: Rome\nAnswer: Oslo", r"\fbox{Rome} \boxed{Oslo}", r"\boxed{Oslo")],
        *[(reply, 4) for reply in (r"\boxed{\sqrt{4}}", r"\boxed{- 4}", r"\boxed{4\%}", r"\boxed{4^{}2}")],
        (r"\boxed{\frac{1}{2}}", 12),
        (r"\boxed{\frac{1}{23}}", r"\frac{12}{3}"),
        (r"\boxed{x^{2y}}", "x^{2}y"),
        ("a+b*c", "(a+b)*c"),
        ("[0, 1]", "[0, 1)"),
        ("x", "-x"),
        ("m³", "m²"),
        ("env", ".env"),
        ("etc/hosts", "/etc/hosts"),
        ("init", "__init__"),
        ("-force", "--force"),
        ("my_pkg", "my-pkg"),
        ("ORD.12", "ORD-12"),
        ("row[1]", "row"),
        (r"C:\left\a", r"C:\right\a"),
        ("fe80::1", "fe80:1"),
        ("12.34567", "1234567"),
        ("5m", 5_000_000),
    ],
)
def test_a_wrong_answer_earns_0(reply, answer):
    assert (exact(reply, answer), f1(reply, [answer])) == (False, 0)


def test_a_weekday_must_be_the_dates():
    assert not exact("Monday, March 9, 2041", Date("2041-03-09"))


def test_a_grouped_number_is_not_taken_for_a_list():
    assert (f1("4,200", [4, 5]), f1("101,102,104", [101, 102, 103])) == (0, pytest.approx(2 / 3))


TABLES = [
    HEAD + BODY,
    CSV,
    "name | price\n--- | ---\nAda Li | 799\nBo Chen | 1099",
    '[{"name": "Ada Li", "price": 799}, {"name": "Bo Chen", "price": 1099}]',
    "| # | Name | Price (USD) |\n|-|-|-|\n| 1 | Ada Li | 799 |\n| 2 | Bo Chen | 1099 |",
    "| No. | Seller | Cost | Source |\n|-|-|-|-|\n| 1 | Ada Li | 799 | a |\n| 2 | Bo Chen | 1099 | b |",
    "| Price in USD | Full name |\n|-|-|\n| 799 | Ada Li |\n| 1099 | Bo Chen |",
    HEAD + "| Ada Li | 799 USD [Shop | Home](https://a.example) |\n| Bo Chen | 1099<br>[1] |",
    HEAD + "| [Ada Li](https://a.example/A_(b)) | 799 [1] |\n| Bo Chen[^2] | $1099 ([a](https://a.example)) |",
    HEAD + "| Ada Li | 799 (source: shop) |\n\nAnd also:\n\n" + HEAD + "| Bo Chen | 1099 [source](https://a.example) |",
]
BEFORE = [
    "",
    'From "Ada Li | Colonial Registry", and others [1]:\n\n',
    "<think>| a | b |\n|-|-|</think>",
    "Well, here.\n",
]
AFTER = ["", "\n\nSee A | B, and C [2].", "\nSource: A | B", "\n\n| Source | URL |\n|-|-|\n| A | https://a.example |"]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_earns_what_its_cells_do_whatever_stands_around_it(table):
    for reply in (before + table + after for before in BEFORE for after in AFTER):
        assert table_f1(reply, ROWS) == 1, reply
        assert table_f1(reply.replace("799", "800"), ROWS) == 0.75, reply


def test_a_second_table_is_a_second_guess():
    assert table_f1(f"{HEAD}{BODY.replace('99', '00')}\n\nOr:\n\n{HEAD}{BODY}", ROWS, level="row") == 0


def test_a_cell_may_repeat_only_its_columns_unit():
    rows = [{"name": "Ada", "share_pct": 15, "power_kw": 4}]
    cells = ("15%,4 kW", "15,4 MW", "15,4%")
    assert [table_f1(f"name,share_pct,power_kw\nAda,{row}", rows, level="row") for row in cells] == [1, 0, 0]


@pytest.mark.parametrize("form", ["{n}、{item}", "{n}.{item}", "**{n}**. {item}", "{letter}. {item}", "• {item}"])
def test_other_ways_to_number_a_list(form):
    lines = [form.format(n=n + 1, letter="abc"[n], item=item) for n, item in enumerate(NAMES[:3])]
    assert exact("\n".join(lines), NAMES[:3])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *[("José Li", text) for text in ("<b>José</b> <b>Li</b>", "<td>José</td><td>Li</td>", "By LI, José")],
        ("José Li", "[José](https://a.example/1) [Li](https://a.example/2)"),
        *[("2041-03-09", text) for text in ("Sat Mar  9 10:00:00 UTC 2041", "Sat Mar 9 10:00:00 2041 +0100")],
        *[("2041-03-09", text) for text in ("<b>March</b> 9, 2041", "9. 3. 2041", "2041년 3월 9일")],
        *[(1_500_000, text) for text in ("$1.5M", "£1.5m", "1.5M users", "1.5 mn", "15 lakh")],
        (2 * 10**9, "$2B"),
        (100, "a hundred"),
    ],
)
def test_hide_and_mentions_know_ordinary_spellings(value, text):
    assert mentions(text, value)
    assert Secrets(value).remove(f"Before.\n{text}\nAfter.") == "Before.\nAfter."


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("José Li", "Ada Li, José Cruz"),
        (5_000_000, "a 5m pole"),
        (5_000_000, "5MB"),
        ("2041-03-09", "Mar 9 10:00 2042"),
    ],
)
def test_what_only_looks_like_a_spelling_is_none(value, text):
    assert not mentions(text, value)
