"""Asks what a simulated turn did to the tracked state, and holds the answer to its kinds and the invariants."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenario.models.messages import Request
from scenario.runtime.dialogue import affinity, standing_hide
from scenario.runtime.replies import Reading, json_in
from scenario.runtime.tries import Asking, ask
from scenario.runtime.turn import Turn, broken_invariants
from scenario_compiler.core.errors import EvaluationError, Fault, Unfit
from scenario_compiler.core.quoting import code, json_block
from scenario_compiler.core.values import Date, Entity, Value, describe, plain, preview, to_text
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.state import Change, Path
from scenario_compiler.program.program import Check, Program
from scenario_compiler.prompt.facts import path_text
from scenario_compiler.prompt.sections import Prompt
from scenario_compiler.prompt.templates import render
from scenario_compiler.schema.validation import JsonSchema, json_type
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets


def track(turn: Turn, reply: Reply) -> Asking[None]:
    episode, program = turn.episode, turn.episode.instance.program
    if not program.tracked or reply.source != "model" or reply.failed:
        return
    hide = turn.perturbations.hide
    mask = _Mask(turn.dialogue.secrets)
    state = mask.on({name: plain(episode.state.values[name]) for name in program.tracked})
    parts = [
        f"The state:\n{json_block(state, indent=None)}",
        f"The action:\n{json_block({'name': turn.tool.name, 'arguments': turn.ran_with}, indent=None)}",
        f"The observation:\n{json_block(hide.apply(reply, turn.call).text if hide else reply.text)}",
    ]
    if program.domain.has_screen:  # A tap on element 2 says nothing without it.
        parts.insert(1, f"The screen before the action:\n{json_block(turn.dialogue.safe(episode.screen))}")
    if counted := sorted({str(change.path[0]) for change in turn.record.changes} & state.keys()):
        parts.append(
            f"Code has already updated {', '.join(map(code, counted))} for this action. Do not count that twice."
        )
    hidden = hide or standing_hide(episode)
    laws = Prompt(episode.instance, secrets=hidden.secrets if hidden else None).laws()
    messages = [
        {"role": "system", "content": render("prompt/track", **laws, masked=bool(mask.hidden))},
        {
            "role": "user",
            "content": "\n\n".join([*parts, "Reply with the variables that changed, as one JSON object."]),
        },
    ]
    schema = {
        "type": "object",
        "properties": {name: _schema(value, episode.instance.initial[name]) for name, value in state.items()},
        "additionalProperties": False,
    }
    # One that code has broken is the author's bug, which the end of the turn reports.
    broken = broken_invariants(episode, program.invariants)
    held = [check for check in program.invariants if check not in broken]
    request = Request(messages, "track", schema, thinking=False, affinity=affinity(episode))
    turn.record.changes += yield from ask(
        request,
        turn.dialogue.discreet(lambda reading: _apply(turn, mask.off(_changes_in(reading)), held)),
        turn.record.exchanges,
        "for the tracked state",
        sent=turn.dialogue.sent,
    )


def _changes_in(reading: Reading) -> dict[str, Value]:
    changes = json_in(reading)
    if not isinstance(changes, dict):
        raise Unfit("it was not a JSON object")
    return changes


def _apply(turn: Turn, changes: dict[str, Value], invariants: list[Check]) -> list[Change]:
    episode, program = turn.episode, turn.episode.instance.program
    state, initial, tracked = episode.state, episode.instance.initial, program.tracked
    if unknown := [name for name in changes if name not in tracked]:
        raise Unfit(f"{preview(unknown[0])} is not one of the variables, which are {', '.join(tracked)}")
    mark = state.journal.mark()
    try:
        for name, value in changes.items():
            _check_kind(program, (name,), value, [state.values[name], initial[name]])
            _write(turn, state.values, name, turn.frame.weigh(value))
        settled = state.settle()
        for check in broken_invariants(episode, invariants) if settled else ():
            raise Unfit(f"it broke the rule {code(check.node.span.text)}")
    except (Unfit, Fault, EvaluationError) as error:
        state.undo(mark)
        reason = error.diagnostic.message if isinstance(error, EvaluationError) else str(error)
        raise Unfit(reason) from None
    return settled


def _write(turn: Turn, container: Value, key: Value, new: Value) -> None:
    """Changes only what differs, so that the trace shows no more, and dates and entities stay what they are."""
    state = turn.episode.state
    if isinstance(container, dict) and key not in container:
        state.put(container, key, new)
        return
    old = container[key]
    if isinstance(old, dict) and isinstance(new, dict):
        for gone in [name for name in old if name not in new]:
            state.remove(old, gone)
        for name, item in new.items():
            _write(turn, old, name, item)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(new):
            _write(turn, old, index, item)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        state.put(container, key, _restored(new, [old]))


def _restored(new: Value, examples: list[Value]) -> Value:
    """What stands where a date, an entity or an int stood becomes one again."""
    if isinstance(new, float) and new.is_integer() and examples and all(type(old) is int for old in examples):
        return int(new) if abs(new) < 2**53 else new
    if isinstance(new, list):
        return [_restored(item, _items(examples)) for item in new]
    if isinstance(new, dict):
        return {key: _restored(item, _fields(examples, key)) for key, item in new.items()}
    example = next((example for example in examples if isinstance(example, (Date, Entity))), None)
    if example is None or not isinstance(new, str):
        return new
    restored: Date | Entity | None
    if isinstance(example, Date):
        restored = Date.read(new)
    else:
        restored = next((entity for entity in example.kind if entity.name == new), None)
    if restored is None:
        raise Unfit(f"{preview(new)} stands where {describe(example)} such as {preview(example)} belongs")
    return restored


def _kind(value: Value) -> str:
    return "string" if isinstance(value, Entity) else json_type(value).replace("integer", "number")


def _items(examples: list[Value]) -> list[Value]:
    return [item for example in examples if isinstance(example, list) for item in example]


def _fields(examples: list[Value], key: str) -> list[Value]:
    return [example[key] for example in examples if isinstance(example, dict) and key in example]


def _check_kind(program: Program, path: Path, new: Value, examples: list[Value]) -> None:
    """`examples` are what has stood here: now, at reset, and in a list's other items."""
    kinds = {_kind(example) for example in examples}
    if kinds and "null" not in kinds and _kind(new) not in kinds:
        raise Unfit(
            f"`{path_text(path)}` must stay {describe(examples[0]).replace('an int', 'a number')}, not {describe(new)}"
        )
    if isinstance(new, list):
        # Items of one shape say the same, and a long list would otherwise cost its square.
        items = list({repr(_shape(item)): item for item in _items(examples)}.values())
        for index, item in enumerate(new):
            _check_kind(program, (*path, index), item, items)
    elif isinstance(new, dict):
        records = [example for example in examples if isinstance(example, dict)]
        lost = [key for key in records[0] if key not in new and all(key in r for r in records)] if records else []
        if needed := lost and sorted(_fields_read(program).intersection(lost)):
            raise Unfit(f"`{path_text(path)}` must keep its field `{needed[0]}`")
        for key, item in new.items():
            _check_kind(program, (*path, key), item, _fields(examples, key))


def _fields_read(program: Program) -> set[str]:
    """Those that the scenario's code takes to be there: it writes `.name`, and never asks after `"name"`.

    A record that lost one would make that code raise, and the model's slip would pass for the author's bug.
    """
    declared = [node for module in program.analysis.modules for node in module.declarations]
    found = [part for node in declared if not isinstance(node, nodes.Script) for part in node.find(nodes.Node)]
    tested = [node.operands[0] for node in found if isinstance(node, nodes.Compare)]  # `"name" in record`
    tested += [argument for node in found if isinstance(node, nodes.Call) for argument in node.arguments]  # `get`
    asked = {node.value for node in tested if isinstance(node, nodes.Literal)}
    return {node.name.id for node in found if isinstance(node, nodes.Field)} - asked


def _shape(value: Value) -> object:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    return sorted({repr(_shape(item)) for item in value}) if isinstance(value, list) else _kind(value)


def _schema(value: Value, initial: Value) -> JsonSchema:
    kinds = {_kind(value), _kind(initial)}
    return {"type": kinds.pop()} if len(kinds) == 1 and "null" not in kinds else {}


class _Mask:
    """Stands a token in for each hidden value, since the model must rewrite a variable whole without seeing them."""

    def __init__(self, secrets: Secrets | None) -> None:
        self.secrets = secrets
        self.hidden: dict[str, Value] = {}

    def on(self, state: dict[str, Value]) -> dict[str, Value]:
        return {name: self._on(value, "") for name, value in state.items()} if self.secrets else state

    def _on(self, value: Value, about: str) -> Value:
        if isinstance(value, list):
            return [self._on(item, about) for item in value]
        if isinstance(value, dict):
            about = " ".join([about, *(item for item in value.values() if isinstance(item, str))])
            return {self._on(key, ""): self._on(item, f"{about} {key}") for key, item in value.items()}
        if not (self.secrets and self.secrets.shown_in(to_text(value), about)):
            return value
        token = f"<kept {len(self.hidden) + 1}>"
        self.hidden[token] = value
        return token

    def off(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self.off(item) for item in value]
        if isinstance(value, dict):
            return {self.off(key): self.off(item) for key, item in value.items()}
        return self.hidden.get(value, value) if isinstance(value, str) else value
