import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, to_text
from scenario_compiler.text.graders import exact, f1, table_f1

DAY = Date("2041-03-09")
TABLE = [{"name": "Ada Li", "power_kw": 4200, "opened": DAY}, {"name": "Bo Ek", "power_kw": 10, "opened": None}]
HEAD = "| Name | Power kW | Opened |\n|---|--:|---|\n"
ADA, BO = "| **Ada Li** | 4,200 | March 9, 2041 |\n", "| bo ek | 10.0 | N/A |\n"
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" **josé  LI**. ", "Jose Li"),
        ("Not Bo, so <answer>Ada</answer>", "Ada"),
        (r"So $\boxed{4{,}200}$", 4200),
        (r"<answer>\boxed{\text{Ada Li}}</answer>", "Ada Li"),
        ("$4,200.00", 4200),
        ("three", 3),
        ("9 March 2041", DAY),
        ("Yes.", True),
        *[(reply, "Wayfarer") for reply in ("the Wayfarer", "**The Wayfarer**.", '<answer>The "Wayfarer"</answer>')],
        ("An electrician.", "electrician"),
        ("the Tern and the Petrel", ["Petrel", "Tern"]),
        ("5", "$5"),
        ("2 × 3", "2*3"),
        ("x ≠ 1", "x != 1"),
        ("2024-25", "2024/25"),
        ("b and a", ["a", "b"]),
        ('```json\n{"b": "2.0", "a": "X"}\n```', {"a": "x", "b": 2}),
        (HEAD + BO + ADA, TABLE),
    ],
)
def test_exact_takes_any_spelling(reply, answer):
    assert exact(reply, answer) is True


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        *[(reply, 10) for reply in ("", "100", "10.5", "-10", "10 or 11", "9, 10", "<10", "10+", "10k", "9-10")],
        *[(reply, "Ada") for reply in ("Ada or Bo", "not Ada", "Is it Ada or Bo?", "<answer></answer>")],
        ("<answer>Bo</answer><answer>Ada</answer>", "Ada"),
        (r"\boxed{Bo} \boxed{Ada}", "Ada"),
        ("", ""),
        ("", None),
        *[(reply, "Wayfarer") for reply in ("not the Wayfarer", "the Wayfarer or the Tern", "the the Wayfarer")],
        ("A B", "B"),
        ("a b", "b"),
        ("An Nguyen", "Nguyen"),
        ("Who", "The Who"),
        ("$5", "€5"),
        ("5%", "$5"),
        ("x = 1", "x != 1"),
        *[(reply, "1/2") for reply in ("1.2", "1-2", "1*2")],
        ("C", "C++"),
        ("C#", "C"),
        ("A-", "A+"),
        ("A-", "A"),
        ("5 kg", "-5 kg"),
        ("15 kg", "1.5 kg"),
        ("2041", DAY),
        ("a, b, c", ["a", "b"]),
        ("?", []),
    ],
)
def test_exact_takes_nothing_else(reply, answer):
    assert exact(reply, answer) is False


@pytest.mark.parametrize(
    ("reply", "answer", "score"),
    [
        ("They are:\n1. Bo Ek\n2. Ada Li", ["Ada Li", "Bo Ek"], 1),
        ("Peru, Trinidad and Tobago, and Li, Ada.", ["Li, Ada", "Trinidad and Tobago", "Peru"], 1),
        ("March 9, 2041; 4,200, 7", [DAY, 4200, 7], 1),
        ("1,2,3", [3, 2, 1], 1),
        ("李伟、王芳和张三", ["张三", "李伟", "王芳"], 1),
        ('["a", "A", "a"]', ["a", "b"], 2 / 3),
        ("a, b, c, d", ["a", "b"], 2 / 3),
        ("a b c d", ["a", "b"], 0),
        ("Which of Cy, Ada, Bo and Di are pilots? List them.", ["Ada", "Bo"], 0),
        ("100", [10], 0),
        ("", ["a"], 0),
        ("", [], 0),
        ("ada", "Ada", 1),
        ("The Tern", ["Tern", "The Tern"], 2 / 3),
        ("the Tern, Tern, the Li, Ada", ["Tern", "Li, Ada"], 1),
    ],
)
def test_f1(reply, answer, score):
    assert f1(reply, answer) == pytest.approx(score)


@pytest.mark.parametrize(
    "reply",
    [
        f"Here it is:\n\n{HEAD}{BO}{ADA}\nDone.",
        ADA + BO,
        "| Person | Output | Since |\n|-|-|-|\n" + ADA + BO,
        '```csv\nopened,name,power_kw\n,Bo Ek,10\n9 Mar 2041,Ada Li,"4,200"\n```',
        "name\tpower_kw\topened\tsource\r\nAda Li\t4200\t2041-03-09\tx\r\nBo Ek\t10\t-\ty",
        f"<answer>{json.dumps({'rows': TABLE[::-1]})}</answer>",
        f"I found {json.dumps(TABLE)} there.",
        "\n".join(map(json.dumps, TABLE)),
    ],
)
@pytest.mark.parametrize("level", ["item", "row"])
def test_a_right_table_in_any_form_earns_full_marks(reply, level):
    assert table_f1(reply, TABLE, level=level) == 1


@pytest.mark.parametrize(
    ("reply", "by_item", "by_row"),
    [
        ("", 0, 0),
        ("List the name, power and opening date of Ada Li, Bo Ek and the rest.", 0, 0),
        (HEAD, 0, 0),
        (HEAD + ADA, 2 / 3, 2 / 3),
        (HEAD + ADA + BO.replace("10.0", "100"), 5 / 6, 1 / 2),
        (HEAD + ADA + BO + "| Cy | 1 | - |", 4 / 5, 4 / 5),
        (HEAD + ADA + BO.replace("10.0", "11") + BO, 2 / 3, 2 / 5),
    ],
)
def test_a_wrong_table_earns_its_share(reply, by_item, by_row):
    assert table_f1(reply, TABLE) == pytest.approx(by_item)
    assert table_f1(reply, TABLE, level="row") == pytest.approx(by_row)


def test_tolerance_is_a_share_of_the_right_number():
    reply = HEAD + ADA.replace("4,200", "4,410") + BO
    assert [table_f1(reply, TABLE, level="row", tolerance=share) for share in (0, 0.04, 0.05)] == [0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"answer": "x"}, "list of records"),
        ({"answer": [1]}, "holds an int"),
        ({"answer": TABLE, "key": "id"}, 'no column "id"'),
        ({"answer": TABLE, "level": "cell"}, '"item" or "row"'),
        ({"answer": TABLE, "tolerance": -1}, "0 or more"),
    ],
)
def test_the_authors_mistake_is_a_fault_whatever_the_reply(arguments, message):
    with pytest.raises(Fault, match=message):
        table_f1("", **arguments)


cells = st.text(max_size=8) | st.integers() | st.floats(-1e9, 1e9) | st.booleans() | st.none() | st.dates().map(Date.of)


@seeded
@example([{"name": "a", "x": []}, {"name": "a", "x": None}])
@example([{"name": "a", "x": []}, {"name": "a", "x": ""}])
@given(
    st.lists(st.fixed_dictionaries({"name": cells, "x": cells | st.lists(cells, max_size=2)}), min_size=1, max_size=4)
)
def test_a_submitted_value_earns_full_marks_in_any_order(rows):
    names = [row["name"] for row in rows]
    assert table_f1(to_text(rows[::-1]), rows) == 1
    assert f1(to_text(names[::-1]), names) == 1
    assert exact(to_text(rows), rows)


PIECES = [*'|,"[]{}\n\r\0\ud800-: 1\\', "<answer>", "</answer>", "\\boxed{", "```\n", "name", "1e999", "Ada Li", "NaN"]


@seeded
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_reply_raises(reply):
    assert exact(reply, TABLE) is False
    assert 0 <= f1(reply, ["Ada Li", 4200, DAY]) < 1
    assert 0 <= table_f1(reply, TABLE, tolerance=0.1) < 1
