import pytest

from scenario_compiler.core import limits
from scenario_compiler.core.json_text import parse_json


def nested(depth):
    return "[" * depth + "]" * depth


def test_json_is_read_up_to_the_limits():
    assert parse_json(' {"a": [1, 2.5, null, "\\ud800"]}\n') == {"a": [1, 2.5, None, "\ud800"]}
    assert str(parse_json(nested(limits.NESTING))) == nested(limits.NESTING)
    assert parse_json(str(2**limits.INTEGER_BITS - 1)).bit_length() == limits.INTEGER_BITS
    assert parse_json(f'"{"[" * 500}"') == "[" * 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Expecting value"),
        ("[NaN]", "finite"),
        ("-Infinity", "finite"),
        ("1e999", "finite"),
        (str(2**limits.INTEGER_BITS), "bits"),
        ("9" * 10_000, "bits"),
        (nested(limits.NESTING + 1), "nesting"),
        ('{"a":' * 100_000, "nesting"),
    ],
    ids=lambda text: text[:12],
)
def test_what_no_value_can_hold_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_json(text)
