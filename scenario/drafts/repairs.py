"""Has a model finish a draft, and sends it what is wrong until the draft passes or the rounds run out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from scenario.core import loop
from scenario.core.wording import counted
from scenario.drafts import briefs
from scenario.drafts.outline import Outline
from scenario.drafts.spelling import comment
from scenario.drafts.verdicts import Verdict, verdict_on
from scenario.errors import SimulationError
from scenario.models import Completion, Request, WorldModel
from scenario_compiler.core.patterns import searchable
from scenario_compiler.text.thinking import apart

_BLOCK = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n(.*?)(?:^[ \t]*\1[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_HEADER = re.compile(r"^\s*scenario\s", re.MULTILINE)
_CUT_OFF = "The reply was cut off at the model's limit on tokens. Write a shorter file."


class Draft(NamedTuple):
    source: str
    """As the model wrote it."""
    verdict: Verdict
    rounds: int

    @property
    def passes(self) -> bool:
        return not self.verdict.problems

    @property
    def text(self) -> str:
        """The file, with a first line that says what it is."""
        if self.passes:
            return f"# Model-written. It passed `scenario test`. Read it before you train on it.\n{self.source}"
        mark = f"FAILING: model-written, and it did not pass in {counted(self.rounds, 'round')}. Do not train on it."
        return f"{comment(mark)}\n{self.source}"


def written_draft(model: WorldModel, outline: Outline, rounds: int, earlier_tasks: Sequence[str] = ()) -> Draft:
    """The first try that passes, or else the last that compiled. Raises `SimulationError` if the model gives none."""
    opening = [
        {"role": "system", "content": briefs.instructions()},
        {"role": "user", "content": briefs.first_request(outline, earlier_tasks)},
    ]
    messages, best = opening, None
    for done in range(rounds):
        try:
            # No seed: vLLM on a CPU dies of a seeded request whose prompt is longer than one chunk of prefill.
            completion = loop.run(model.complete(Request(messages, "draft")))
        except SimulationError as error:
            if best is None:
                raise
            problems = [*best.verdict.problems, f"The model failed in round {done + 1}: {error}"]
            return best._replace(verdict=best.verdict._replace(problems=problems))
        draft = _tried(completion, outline, done + 1)
        if draft.passes:
            return draft
        is_worse = best is not None and best.verdict.compiles and not draft.verdict.compiles
        best = best._replace(rounds=done + 1) if best and is_worse else draft
        # Only the last try is sent back, so a request does not grow with the rounds.
        messages = [
            *opening,
            {"role": "assistant", "content": f"```scn\n{draft.source}```"},
            {"role": "user", "content": briefs.repair_request(draft.verdict)},
        ]
    assert best
    return best


def _tried(completion: Completion, outline: Outline, rounds: int) -> Draft:
    source = _source_in(completion.text)
    verdict = verdict_on(source, outline)
    if completion.cut_off and verdict.problems:
        verdict = verdict._replace(problems=[_CUT_OFF, *verdict.problems[:1]])
    return Draft(source, verdict, rounds)


def _source_in(reply: str) -> str:
    """The last fenced block that is a scenario, or the longest block, or else the whole reply."""
    words = apart(searchable(reply).replace("\r\n", "\n"))[1]
    blocks = [block[2] for block in _BLOCK.finditer(words)]
    source = next(filter(_HEADER.search, reversed(blocks)), max(blocks, key=len, default=words))
    return source.strip() + "\n"
