"""Evaluates snippets of the language, for tests."""

import pytest

import scenario
from tests.support.scripted import source


def value(expression, declarations="", seed=0, **params):
    text = source(f'{declarations}\ntask {{ prompt: "", answer: {expression} }}')
    return scenario.loads(text, params).compile(seed).answer


def refusal(expression, declarations=""):
    """The message of the error that an expression gives, whether the checks or the evaluator find it."""
    with pytest.raises((scenario.CompileError, scenario.EvaluationError)) as raised:
        value(expression, declarations)
    return str(raised.value)
