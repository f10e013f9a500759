"""Some built-ins' docstrings are quoted to the model, so rewording one changes the prompts of stored traces."""

import pytest

import scenario
from tests.support.scripted import source

MEANINGS = {
    'matches(x, "a")': "Whether an RE2 pattern is found in the text.",
    'capture(x, "a")': (
        "The first match's group, a list if there are several groups, the match if there is none, or null."
    ),
    'mentions(x, "a")': "Whether the text has the value as whole tokens, in any usual spelling.",
    'substitute(x, "a", "b")': "The text with each `old` replaced by `new`. Neither is a pattern.",
}


@pytest.mark.parametrize(("call", "meaning"), MEANINGS.items())
def test_a_quoted_builtin_keeps_its_words(call, meaning):
    scn = scenario.loads(source(f"tool find(x: str) {{ return {call} }}"))
    assert f"- `{call.partition('(')[0]}(…)`: {meaning}" in scn.compile(0).system_prompt
