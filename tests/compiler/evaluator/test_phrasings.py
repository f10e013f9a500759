"""`vary`: text with choices, optional parts and shuffles."""

from collections import Counter

import pytest

import scenario


def wordings(expression, count=200, seed=0):
    source = f"scenario t {{ domain: search }}\nlet texts = [{expression} for _ in range({count})]"
    return scenario.loads(source)._instance(seed).values["texts"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('vary("a <b|c> d")', {"a b d", "a c d"}),
        ('vary("a< b|>.")', {"a b.", "a."}),
        ('vary("<a <b|c>|d>")', {"a b", "a c", "d"}),
        ('vary("<A. ~ B. ~ C.>")', {"A. B. C.", "A. C. B.", "B. A. C.", "B. C. A.", "C. A. B.", "C. B. A."}),
        ('vary("<A. ~ B.|>")', {"A. B.", "B. A.", "A."}),
        ('vary("""<\n  one\n  two\n  |three\n>\n\nfour""")', {"one two\n\nfour", "three\n\nfour"}),
        ('vary("| a ~ b > c |")', {"| a ~ b > c |"}),
        ('vary(f"<{1200:,}|{[1]}>")', {"1,200", "[1]"}),
        ('vary("")', {""}),
    ],
)
def test_every_wording_comes_up_and_no_other(expression, expected):
    assert set(wordings(expression)) == expected


def test_a_holes_value_is_never_markup():
    assert set(wordings("""vary(f"<{'<a|b> ~'}|x>")""")) == {"<a|b> ~", "x"}


def test_choices_are_even_and_independent_and_a_seed_keeps_them():
    texts = wordings('vary("<a|b><a|b>")', 2000)
    assert all(420 < count < 580 for count in Counter(texts).values()) and len(set(texts)) == 4
    assert texts == wordings('vary("<a|b><a|b>")', 2000) != wordings('vary("<a|b><a|b>")', 2000, seed=1)


def test_only_the_chosen_wordings_holes_are_evaluated():
    drawn = wordings('vary(f"<{unique(randint(1, 150))}|x>")')  # 200 draws would run out of new numbers.
    assert 70 < drawn.count("x") < 130


def test_deep_brackets_are_refused():
    with pytest.raises(scenario.CompileError, match="nesting limit"):
        wordings(f'vary("{"<a|" * 2000}{">" * 2000}")')
