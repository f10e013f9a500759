"""Tokenizers split numbers into digits, so a table of ids takes far more tokens than prose of its length."""

import pytest

from scenario_compiler.prompt.clipping import GAP, clipped, estimate_tokens


def test_a_digit_is_a_token():
    assert (estimate_tokens("7" * 300), estimate_tokens("x" * 300)) == (301, 101)


@pytest.mark.parametrize("text", ["7" * 3000, "x" * 3000, "7" * 1000 + "é" * 1000, "é7x" * 1000], ids=range(4))
def test_clipped_text_uses_its_room_and_no_more(text):
    short = clipped(text, 200)
    head, tail = short.split(GAP)
    assert text.startswith(head) and text.endswith(tail)
    assert 195 <= estimate_tokens(short) <= 200
