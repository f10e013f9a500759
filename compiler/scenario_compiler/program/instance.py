"""One episode's draw: its constants, its first state, its task and its luck."""

from __future__ import annotations

import copy
import operator
from collections.abc import Container
from functools import cached_property

from scenario_compiler.analysis.sites import TASK_DEFAULTS
from scenario_compiler.core import limits
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import FrozenRecord, Value, preview, to_text
from scenario_compiler.data.host import Host
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.world import World
from scenario_compiler.program.binding import Binding, Draw
from scenario_compiler.program.shell import shell_settings
from scenario_compiler.program.triggers import Schedule
from scenario_compiler.syntax import nodes
from scenario_compiler.worlds.urls import canonical


class Instance:
    """It never changes once drawn, so an episode's forks share it."""

    def __init__(self, binding: Binding, seed: int) -> None:
        self.binding = binding
        self.program = program = binding.program
        self.seed = operator.index(seed)
        self.host = Host(program.files, program.functions)
        try:
            self.worlds = [binding.world(symbol, self.seed) for symbol in binding.worlds]
            self._draw()
            frame = self.frame()
            self.perturbs = [Schedule(trigger, frame, self.key) for trigger in program.perturbs]
            self.events = [Schedule(trigger, frame, self.key) for trigger in program.events]
            self.max_turns = self._max_turns()
            block, domain = program.analysis.one(nodes.Shell), program.domain
            self.shell = shell = shell_settings(block, self.evaluate, domain.repository) if block else None
            usual = shell.prompt(shell.cwd) if shell and domain.start else domain.start
            self.first_screen = program.domain.first_screen(self) if program.screens else ()
            self.start: str = self.first_screen[0] if program.screens else self.field(program.header, "start") or usual
        except EvaluationError as error:
            error.seed = self.seed
            raise

    def _draw(self) -> None:
        binding, spent = self.binding, 0
        items = binding.banks.items(self.seed)
        for attempt in range(limits.DRAW_TRIES):
            self.key = key_of("seed", self.seed, attempt)
            self.values, initial = binding.values | items, dict(binding.initial)
            for world in self.worlds:
                self.values |= {world.name: world, **world.kinds}
            frame = Frame(0, self.host, self.values, initial, {})
            unmet = self._attempt(frame)
            if unmet is None:
                self.initial = FrozenRecord({name: initial[name] for name in binding.state_names})
                return
            spent += limits.STEPS - frame.steps
            if spent > 2 * limits.STEPS:
                break
        assert unmet
        hint = "loosen the condition, or draw from values that meet it more often"
        raise EvaluationError(unmet.node.span, f"this `require` did not hold in {attempt + 1:,} tries", hint)

    def _attempt(self, frame: Frame) -> Draw | None:
        """Draws everything once, and gives the `require` that turned the draw down, if one did."""
        seed_key, values = self.key, frame.values
        for draw in self.binding.draws:
            kind, name, key, code, node = draw
            frame.position = seed_key ^ key
            try:
                value = code(frame)
                if type(value) is list or type(value) is dict:
                    value = frame.constant(value)
            except Fault as fault:
                raise placed(fault, node.span) from None
            if frame.seen:
                frame.seen = {}
            if kind == "state":
                frame.state[name] = value
            elif kind != "require":
                values[name] = value
            elif not value:
                return draw
        return None

    def frame(self, *place: str) -> Frame:
        """A frame that sees the episode as it is at reset."""
        return Frame(self.key ^ key_of(*place) if place else 0, self.host, self.values, self.initial, {})

    def evaluate(self, node: nodes.Expr, *place: str) -> Value:
        frame = self.frame(*place)
        try:
            return frame.weigh(self.program.compiler.expression(node)(frame))
        except Fault as fault:
            error = placed(fault, node.span)
        except EvaluationError as raised:
            error = raised
        error.seed = self.seed
        raise error

    def text(self, node: nodes.Expr, *place: str) -> str:
        try:
            return to_text(self.evaluate(node, *place))
        except Fault as fault:
            raise placed(fault, node.span) from None

    def field(self, block: nodes.Block | None, name: str) -> str:
        node = block.get(name) if block else None
        return self.text(node, type(block).__name__, name) if node else ""

    def task(self, field: str) -> Value:
        return self.values.get(f"task.{field}", TASK_DEFAULTS[field])

    def task_text(self, field: str) -> str:
        return "" if self.task(field) is None else to_text(self.task(field))

    def _max_turns(self) -> int:
        turns = self.task("max_turns")
        if type(turns) is not int or turns < 1:
            span = self.program.analysis.task["max_turns"].node.span
            raise EvaluationError(span, f"`max_turns` needs a whole number from 1, not {preview(turns)}")
        return turns

    @property
    def undisturbed(self) -> Instance:
        """The same draw, with no perturbation or event."""
        twin = copy.copy(self)
        twin.perturbs, twin.events = [], []
        return twin

    def without(self, names: Container[str]) -> Instance:
        """The same draw, less these perturbations. Each trigger has its own dice, so no other's luck moves."""
        twin = copy.copy(self)
        twin.perturbs = [schedule for schedule in self.perturbs if schedule.trigger.name not in names]
        return twin

    @property
    def _hosts(self) -> list[Host]:
        """Other episodes may have made the binding and the worlds, but this one rests on them too."""
        return [self.binding.host, *(world.derived["host"] for world in self.worlds), self.host]

    @property
    def files_read(self) -> list[str]:
        """The keys of the files that this draw rests on."""
        return list(dict.fromkeys([*self.program.files.linked, *(key for host in self._hosts for key in [*host.read])]))

    @property
    def extern_calls(self) -> list[tuple[str, Value]]:
        """The calls of `extern fn`s that this draw rests on."""
        return [call for host in self._hosts for call in host.calls]

    @cached_property
    def web(self) -> World | None:
        """The worlds as one: what a search engine finds."""
        if len(self.worlds) < 2:
            return self.worlds[0] if self.worlds else None
        return self.program.worlds.get(tuple(self.worlds), self._merged)

    def _merged(self) -> World:
        lore = "\n\n".join(world.lore for world in self.worlds if world.lore)
        merged = World("", 0, lore, all(world.narrate for world in self.worlds), {}, {})
        taken: set[str] = set()
        for world, symbol in zip(self.worlds, self.binding.worlds, strict=True):
            if shared := [url for url in world.pages if canonical(url) in taken]:
                raise EvaluationError(symbol.name.span, f"this world and another both have a page at {min(shared)}")
            taken.update(map(canonical, world.pages))
            merged.kinds |= world.kinds
            merged.pages |= world.pages
        return merged
