"""Joins an episode's rows into whole conversations, and labels the tokens that a model should learn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scenario.models.control_tokens import escape_text
from scenario.models.messages import Message
from scenario.probes.bench.rows import Row, _without_request
from scenario.recipe.echoes import is_echo
from scenario.runtime.replies import HEADING
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.quoting import inert

IGNORED = -100
"""The label that transformers leaves out of the loss."""


class Trajectory(NamedTuple):
    messages: list[Message]
    learned: set[int]
    """The places of the messages that count in the loss."""


def trajectories_of(rows: Sequence[Row], keep_echoes: bool) -> Iterator[Trajectory]:
    """Those of one episode. Rows that do not continue one another give several, and each turn is learned in one."""
    conversations = dict.fromkeys(map(_conversation, sorted(rows, key=lambda row: row.turn)))
    starts: set[tuple[tuple[str, str], ...]] = set()
    for said in sorted(conversations, key=len, reverse=True):
        if said not in starts:
            starts.update(said[:count] for count in range(len(said)))
    seen: set[tuple[str, str]] = set()
    for said in (said for said in conversations if said not in starts):
        turns = {place: (said[place - 1][1], text) for place, (role, text) in enumerate(said) if role == "assistant"}
        # A turn's instructions are dropped once it is history, so it is known by its first line and its answer.
        names = {place: (prompt.partition("\n")[0], answer) for place, (prompt, answer) in turns.items()}
        learned = {
            place
            for place, (prompt, answer) in turns.items()
            if (names[place] not in seen or place == len(said) - 1)
            and (keep_echoes or not is_echo(prompt, answer.removeprefix(f"{HEADING}\n")))
        }
        seen.update(names.values())
        if learned:
            yield Trajectory([{"role": role, "content": text} for role, text in said[: max(learned) + 1]], learned)


def _conversation(row: Row) -> tuple[tuple[str, str], ...]:
    """Its own turn is written as it would be in a later turn's history."""
    *earlier, last = row.messages()
    earlier.append({"role": "user", "content": _without_request(last["content"])})
    earlier.append({"role": "assistant", "content": f"{HEADING}\n{row.truth}"})
    return tuple(
        (one["role"], escape_text(inert(one["content"]) if one["role"] == "assistant" else one["content"]))
        for one in earlier
    )


def labelled(trajectory: Trajectory, tokenizer: Any) -> dict[str, list[int]]:
    """Templates write a turn differently once it is history, so the messages are found in the finished text."""
    if not getattr(tokenizer, "chat_template", None):
        raise ScenarioError("The tokenizer has no chat template: set its `chat_template`, or use an instruct model's.")
    text = tokenizer.apply_chat_template(trajectory.messages, tokenize=False)
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    is_learned, end = bytearray(len(text) + 1), 0
    closers = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    for place, message in enumerate(trajectory.messages):
        content = message["content"].strip()
        if (start := text.find(content, end)) < 0:
            raise ScenarioError(f"The tokenizer's chat template drops or rewrites the {message['role']}'s message.")
        end = start + len(content)
        if place in trajectory.learned:
            after = len(text) - len(text[end:].lstrip())
            # The token that ends the turn is learned too, or the model would never stop.
            stop = max((after + len(closer) for closer in closers if text.startswith(closer, after)), default=end)
            is_learned[start:stop] = b"\1" * (stop - start)
    tokens = zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
    labels = [token if any(is_learned[first : max(last, first + 1)]) else IGNORED for token, (first, last) in tokens]
    return {"input_ids": list(encoded["input_ids"]), "labels": labels}
