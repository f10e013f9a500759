"""Built-ins that grade a reply."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Data, Number, builtin
from scenario_compiler.core.values import Opaque
from scenario_compiler.evaluator.frame import Frame

grading = builtin("Graders")


@grading
def exact(frame: Frame, reply: str, answer: Data) -> bool:
    """Whether the whole reply, or its one `<answer>` or `\\boxed{}`, equals the answer in any common spelling."""
    from scenario_compiler.text import graders

    return graders.exact(reply, answer)


@grading
def f1(frame: Frame, reply: str, answer: Data) -> Number:
    """The F1 score of the reply's items against a list."""
    from scenario_compiler.text import graders

    return graders.f1(reply, answer)


@grading
def table_f1(
    frame: Frame, reply: str, answer: Data, key: str = "name", level: str = "item", tolerance: Number = 0
) -> Number:
    """The F1 score of a Markdown, CSV or JSON table against a list of records, by `"item"` or by `"row"`."""
    from scenario_compiler.text import graders

    return graders.table_f1(reply, answer, key, level, tolerance)


@grading
class Judge(Opaque):
    """A judge model's score for the episode under a rubric. It must be the entire value of a `score` or `gate`."""

    noun = "a judgement"

    def __init__(self, frame: Frame, rubric: str) -> None:
        self.rubric = rubric
