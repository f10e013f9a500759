"""Built-ins that grade a reply, or an episode."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Data, Items, Number, builtin
from scenario_compiler.analysis.sites import SAME_STATE
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Opaque, Value, plain, preview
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


@builtin("Graders", needs=SAME_STATE)
def same_state(frame: Frame, actions: Items) -> bool:
    """Whether the state equals what these `{name, arguments}` calls reach from reset, with no perturbation or event."""
    calls = [_call_in(action, number) for number, action in enumerate(plain(frame.weigh(actions)), 1)]
    return bool(frame.context[SAME_STATE](calls))


def _call_in(action: Value, number: int) -> dict[str, Value]:
    """A list of the wrong shape would change nothing, and so would quietly reward an agent that does nothing."""
    hint = "each action is a record `{name, arguments}`"
    if not isinstance(action, dict) or not isinstance(action.get("name"), str):
        raise Fault(f"action {number} of `same_state` names no tool: it is {preview(action)}", hint)
    if "arguments" not in action and (others := action.keys() & {"args", "kwargs", "input", "parameters"}):
        raise Fault(f"action {number} of `same_state` has `{min(others)}` and no `arguments`", hint)
    return {"name": action["name"], "arguments": action.get("arguments")}


@grading
class Judge(Opaque):
    """A judge model's score for the episode under a rubric. It must be the entire value of a `score` or `gate`."""

    noun = "a judgement"

    def __init__(self, frame: Frame, rubric: str) -> None:
        self.rubric = rubric
