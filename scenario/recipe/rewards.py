"""The reward of a predicted observation: a judge's rubric and a rule, 9 to 1."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from scenario.core import loop
from scenario.errors import SimulationError
from scenario.models import ModelSpec, WorldModel, shared_model
from scenario.models.control_tokens import unescape
from scenario.models.messages import Completion, Message
from scenario.probes.bench.matches import match
from scenario.probes.judge import judged_against
from scenario.probes.pool import Pool
from scenario.runtime.replies import CLOSE, Reading, read_reply
from scenario_compiler.core.errors import ScenarioError

CONCURRENCY = 64
_MOST_FAILED_BATCHES = 5


class Reward:
    """A reward function for TRL's `GRPOTrainer`, for the rows of `Corpus.prompts`.

    A reply that does not end with an observation in tags gets 0. Any other gets 0.9 of the judge's mean on five
    dimensions, scaled to 0 to 1, and 0.1 of the rule's score. The rule gives half for an exact match, and half for the
    values or lines that the prediction shares with the real observation. The judge sees those two texts alone, fenced.

    Args:
        judge: Any spec that `scenario.world_model` takes. With None, the rule's score is the whole reward.
        invalid_reward: The reward of a prediction that the judge did not score. TRL leaves None out of its group.

    Attributes:
        unjudged: How many predictions the judge has not scored, in this process.
        last_error: Why it did not score the last of them.

    Example:
        >>> import json
        >>> from scenario.recipe import Reward
        >>> def judge(messages):
        ...     return json.dumps(dict.fromkeys(["format", "factuality", "consistency", "realism", "quality"], 3))
        >>> replies = ["<predicted_observation>42 files</predicted_observation>", "I would guess 42 files."]
        >>> Reward(judge)(completions=replies, truth=["42 files", "42 files"])
        [0.55, 0.0]
    """

    def __init__(self, judge: ModelSpec | None = None, *, invalid_reward: float | None = None) -> None:
        if invalid_reward is not None and not (
            isinstance(invalid_reward, int | float) and math.isfinite(invalid_reward)
        ):
            raise ScenarioError(f"`invalid_reward` is a number or None, not {invalid_reward!r}.")
        self.__name__ = "world_model"  # TRL names its metrics by this.
        self.unjudged = 0
        self.last_error: str | None = None
        self._judge = None if judge is None else shared_model(judge)
        self._invalid_reward = invalid_reward
        self._failed_batches = 0

    def __call__(
        self,
        *,
        completions: Sequence[str | Sequence[Message]],
        truth: Sequence[str],
        prompts: Sequence[str | Sequence[Message]] | None = None,
        log_metric: Callable[[str, float], object] | None = None,
        **_: Any,
    ) -> list[float | None]:
        """Scores a batch.

        Args:
            completions: Each reply, as text or as chat messages.
            truth: The real observation for each.
            prompts: The messages that each one answers.
            log_metric: Is given `world_model/rule`, `/rubric`, `/untagged` and `/unjudged`, as means of the batch.

        Returns:
            Each reply's reward, from 0 to 1, or `invalid_reward` where the judge gave no score.

        Raises:
            SimulationError: The judge has scored nothing in five batches in a row.
        """
        if isinstance(truth, str) or len(truth) != len(completions) or not all(isinstance(one, str) for one in truth):
            raise ScenarioError("`truth` must be a list with one text for each completion, as `Corpus.prompts` gives.")
        pairs: list[tuple[str, str] | None] = []
        for reply, prompt, real in zip(completions, prompts or [""] * len(truth), truth, strict=True):
            text = reply if isinstance(reply, str) else (reply[-1].get("content") if reply else "") or ""
            reading = prediction_in(Completion(unescape(text)), () if isinstance(prompt, str) else prompt)
            pairs.append(reading and (reading.text, real))
        # Equal predictions are judged once, so the judge's noise cannot rank one above another.
        rubrics = self._rubrics(list(dict.fromkeys(filter(None, pairs))))
        rules = [rule(*pair) if pair else 0.0 for pair in pairs]
        graded = [rubrics.get(pair) if pair else 0.0 for pair in pairs]
        missing = [score is None and self._judge is not None for score in graded]
        self.unjudged += sum(missing)
        if log_metric and pairs:
            # Every process must log the same names, since TRL gathers each one.
            metrics: dict[str, Sequence[float]] = {"rule": rules, "untagged": [pair is None for pair in pairs]}
            if self._judge:
                metrics |= {"rubric": [s for s in graded if s is not None] or [math.nan], "unjudged": missing}
            for name, values in metrics.items():
                log_metric(f"{self.__name__}/{name}", fmean(values))
        if self._judge is None:
            return list(rules)
        return [self._invalid_reward if g is None else mixed(g, r) for g, r in zip(graded, rules, strict=True)]

    def _rubrics(self, pairs: list[tuple[str, str]]) -> dict[tuple[str, str], float]:
        if (judge := self._judge) is None or not pairs:
            return {}
        found: dict[tuple[str, str], float] = {}

        async def grade(pair: tuple[str, str]) -> None:
            try:
                found[pair] = await rubric(judge, *pair)
            except SimulationError as error:
                self.last_error = str(error)

        loop.run(Pool(CONCURRENCY, lambda *_: None).map("judged", grade, pairs))
        self._failed_batches = 0 if found else self._failed_batches + 1
        if self._failed_batches >= _MOST_FAILED_BATCHES:
            raise SimulationError(f"The judge has scored nothing in {self._failed_batches} batches. {self.last_error}")
        if len(found) < len(pairs):
            message = "The judge did not score %d of %d predictions. %s"
            logging.getLogger("scenario").warning(message, len(pairs) - len(found), len(pairs), self.last_error)
        return found


def prediction_in(completion: Completion, messages: Sequence[Message]) -> Reading | None:
    """The tags must end the reply. A reply that goes on may have been cut off in its thinking, after a draft."""
    reading = read_reply(completion, messages)
    return reading if reading.tagged and not completion.cut_off and completion.text.rstrip().endswith(CLOSE) else None


def rule(prediction: str, truth: str) -> float:
    """The format earns nothing, nor does a value's place in a list: words that are added could improve either."""
    return (match(prediction, truth).exact + match(prediction, truth, ordered=False).fields) / 2


async def rubric(judge: WorldModel, prediction: str, truth: str) -> float:
    if (scores := await judged_against(judge, prediction, truth)) is None:
        raise SimulationError("The judge gave no usable scores in three tries, or the texts do not fit its window.")
    return (fmean(scores.values()) - 1) / 4


def mixed(rubric: float, rule: float) -> float:
    return (9 * rubric + rule) / 10
