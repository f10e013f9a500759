"""Recorded turns as the data of the three stages."""

from __future__ import annotations

import logging
import os
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scenario.core import loop
from scenario.models import ModelSpec, shared_model
from scenario.models.control_tokens import escape, escape_text
from scenario.probes.bench.rows import Reader, Row, tools_in
from scenario.probes.pool import Pool
from scenario.recipe.echoes import is_echo
from scenario.recipe.rewards import CONCURRENCY
from scenario.recipe.teachers import Teacher
from scenario.recipe.trajectories import labelled, trajectories_of
from scenario.recipe.variants import VARIANTS
from scenario.runtime.budget import tokens_in
from scenario.runtime.replies import CLOSE, OPEN
from scenario_compiler.core.errors import ScenarioError, Unfit
from scenario_compiler.core.quoting import inert
from scenario_compiler.prompt.clipping import estimate_tokens

_log = logging.getLogger("scenario")


class Corpus:
    """Recorded turns, as data for training a world model. Each method gives rows for `datasets.Dataset.from_list`.

    Args:
        paths: A file or several, of the kinds that `scenario bench` reads: `agentworld` exports, AgentWorldBench's
            rows, or chat logs.
        tools: For chat logs, a file of the tools' definitions. Without it, the logs' own are used.
        system: For chat logs, the text of the world model's whole system prompt, in place of `tools`.
        token_budget: Leaves out a turn whose messages and observation have more tokens than this, by an estimate that
            errs high. An episode so keeps its first turns.
        keep_echoes: Also trains on the observations that only repeat their action.
        skip_bad_lines: Passes over the lines that cannot be read.
        seed: Seeds the choice of turns and of system prompts.

    Attributes:
        skipped: Each line, call or turn that has been left out so far, with the cause.

    Raises:
        ScenarioError: A file cannot be read, or has no turn to learn from.

    Example:
        >>> import json
        >>> from pathlib import Path
        >>> from scenario.recipe import Corpus
        >>> row = {"system_str": "You are a shell.", "prompt": ["**Action:**\\nls"], "response": ["a.txt"]}
        >>> _ = Path("rows.jsonl").write_text(json.dumps(row))
        >>> corpus = Corpus("rows.jsonl")
        >>> corpus.prompts()[0]["truth"]
        'a.txt'
        >>> def teacher(messages):
        ...     return "<think>One file.</think><predicted_observation>a.txt</predicted_observation>"
        >>> print(corpus.turns(teacher)[0]["completion"][0]["content"])
        <think>
        One file.
        </think>
        <BLANKLINE>
        <predicted_observation>
        a.txt
        </predicted_observation>
        >>> from transformers import AutoTokenizer
        >>> tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> tokenizer.decode([label for label in corpus.trajectories(tokenizer)[0]["labels"] if label != -100])
        '**Environment Observation:**\\na.txt<|im_end|>'
    """

    def __init__(
        self,
        paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *,
        tools: str | os.PathLike[str] | None = None,
        system: str | None = None,
        token_budget: int | None = None,
        keep_echoes: bool = False,
        skip_bad_lines: bool = False,
        seed: int = 0,
    ) -> None:
        _require_count("token_budget", token_budget)
        if tools is not None and system is not None:
            raise ScenarioError("Give `tools` or `system`, not both.")
        if not isinstance(system, str | None):
            raise ScenarioError("`system` is the text itself, not a path.")
        files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        if not files:
            raise ScenarioError("Give at least one file of rows or logs.")
        reader = Reader(system, [] if tools is None else tools_in(Path(tools)), skip_bad_lines)
        rows = reader.read(files)
        self.skipped: list[str] = reader.skipped
        self._keep_echoes, self._seed = keep_echoes, seed
        self._episodes: dict[str, list[Row]] = {}
        for row in rows:
            if token_budget and (size := tokens_in(row.messages()) + estimate_tokens(row.truth)) > token_budget:
                self._skip(row, f"it has about {size:,} tokens, over the budget of {token_budget:,}")
            else:
                self._episodes.setdefault(row.episode, []).append(row)
        if not self._episodes:
            raise ScenarioError(f"No turn fits `token_budget`. {self.skipped[-1]}.")
        if not any(map(self._teaches, (row for rows in self._episodes.values() for row in rows))):
            raise ScenarioError("Every observation only repeats its action. To train on them, pass keep_echoes=True.")

    def trajectories(self, tokenizer: Any) -> list[dict[str, list[int]]]:
        """Stage 1: whole episodes, for `SFTTrainer`. Only the observations count in the loss, less the echoes.

        Args:
            tokenizer: The model's tokenizer, from transformers, with its chat template.

        Returns:
            Rows of `input_ids` and `labels`.

        Raises:
            ScenarioError: The tokenizer has no chat template, or one that rewrites a message.
        """
        found = (one for rows in self._episodes.values() for one in trajectories_of(rows, self._keep_echoes))
        return [labelled(trajectory, tokenizer) for trajectory in found]

    def turns(
        self,
        teacher: ModelSpec | None = None,
        *,
        judge: ModelSpec | None = None,
        samples: int = 3,
        min_reward: float = 0.8,
        per_episode: int | None = 1,
        variants: Sequence[Callable[[str], str]] | None = None,
    ) -> list[dict[str, Any]]:
        """Stage 2: single turns under varied system prompts, for `SFTTrainer`. Each ends with the real observation.

        Args:
            teacher: A model whose thinking precedes the observation. A turn is left out unless one of its samples
                predicts well enough. With None, every turn is kept, with no thinking.
            judge: The judge of the teacher's samples, as in `Reward`. An exact prediction has a reward of 1.
            samples: The most times that the teacher is asked for one turn.
            min_reward: The least reward of a sample whose thinking is kept.
            per_episode: How many turns to draw from each episode, or None for all.
            variants: Functions that rewrite a system prompt. One is drawn for each turn. The default ten vary its
                opening and headings, and `[str]` changes nothing.

        Returns:
            Rows of `prompt` and `completion`, as chat messages.

        Raises:
            ScenarioError: The teacher's thinking was kept for no turn.
        """
        _require_count("samples", samples)
        if not (isinstance(min_reward, int | float) and 0 <= min_reward <= 1):
            raise ScenarioError(f"`min_reward` is a number from 0 to 1, not {min_reward!r}.")
        if judge is not None and teacher is None:
            raise ScenarioError("The `judge` scores a teacher's samples, so give a `teacher` too.")
        if variants is not None and not (isinstance(variants, Sequence) and variants and all(map(callable, variants))):
            raise ScenarioError("`variants` is a list of functions, each from a system prompt to another.")
        dice = random.Random(f"variants {self._seed}")
        rows = [_varied(row, dice.choice(variants or VARIANTS)) for row in self._drawn("turns", per_episode)]
        if teacher is None:
            return [_example(row, "") for row in rows]
        judging = None if judge is None else shared_model(judge)
        return self._taught(rows, Teacher(shared_model(teacher), judging, samples or 1, min_reward))

    def prompts(self, *, per_episode: int | None = 1) -> list[dict[str, Any]]:
        """Stage 3: single turns to predict, for `GRPOTrainer` with `Reward`.

        Args:
            per_episode: How many turns to draw from each episode, or None for all.

        Returns:
            Rows of `prompt`, as chat messages, and `truth`, the real observation.
        """
        return [
            {"prompt": escape(row.messages()), "truth": escape_text(inert(row.truth))}
            for row in self._drawn("prompts", per_episode)
        ]

    def _teaches(self, row: Row) -> bool:
        return self._keep_echoes or not is_echo(row.prompt, row.truth)

    def _drawn(self, stage: str, per_episode: int | None) -> list[Row]:
        _require_count("per_episode", per_episode)
        dice, drawn = random.Random(f"{stage} {self._seed}"), []
        for rows in self._episodes.values():
            useful = list(filter(self._teaches, rows))
            drawn += useful if per_episode is None or len(useful) <= per_episode else dice.sample(useful, per_episode)
        return drawn

    def _taught(self, rows: list[Row], teacher: Teacher) -> list[dict[str, Any]]:
        causes: Counter[str] = Counter()

        async def example(row: Row) -> dict[str, Any] | None:
            try:
                return _example(row, await teacher.thinking(row))
            except Unfit as unfit:
                causes[str(unfit)] += 1
                self._skip(row, str(unfit))
                return None

        def progress(_: str, done: int, total: int) -> None:
            if done * 20 // total > (done - 1) * 20 // total:
                _log.info("The teacher has been asked for %d of %d turns.", done, total)

        kept = list(filter(None, loop.run(Pool(CONCURRENCY, progress).map("taught", example, rows))))
        why = "; ".join(f"for {count:,}, {cause.rstrip('.')}" for cause, count in causes.most_common(3))
        if not kept:
            raise ScenarioError(f"The teacher's thinking was kept for none of {len(rows):,} turns: {why}.")
        if causes:
            _log.warning("The teacher's thinking was kept for %d of %d turns: %s.", len(kept), len(rows), why)
        return kept

    def _skip(self, row: Row, cause: str) -> None:
        self.skipped.append(f"{row.place}, turn {row.turn}: {cause}")


def _require_count(name: str, value: object) -> None:
    if value is not None and (type(value) is not int or value < 1):
        raise ScenarioError(f"`{name}` is a whole number from 1, not {value!r}.")


def _varied(row: Row, variant: Callable[[str], str]) -> Row:
    if not isinstance(system := variant(row.system), str):
        raise ScenarioError(f"A function in `variants` returned {type(system).__name__}, not the prompt's text.")
    return replace(row, system=system)


def _example(row: Row, thinking: str) -> dict[str, Any]:
    """The thinking may hold drafts in tags, which are escaped, so that the reply has one observation."""
    thought = f"<think>\n{inert(thinking)}\n</think>\n\n" if thinking else ""
    reply = {"role": "assistant", "content": f"{thought}{OPEN}\n{inert(row.truth)}\n{CLOSE}"}
    return {"prompt": escape(row.messages()), "completion": escape([reply])}
