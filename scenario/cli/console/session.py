"""One sitting: plays each line that is typed, and keeps a fork from before each move so that it can be undone."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scenario.api.environment import Env
from scenario.api.inner import episode_of, fork_obstacle, program_of
from scenario.cli.console.typed_calls import Signatures, read_action, text_taker
from scenario.cli.display import Display
from scenario.cli.trace_files import check_trace_file, write_trace
from scenario.runtime.actions import ByUser
from scenario.runtime.submission import SUBMIT, submit_tool
from scenario.viewer.prompts import sections_of
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.prompt.sections import Section, joined
from scenario_compiler.schema.validation import signature


class Session:
    """`make_env` reads the file each time. `inputs` are the files that a trace must never be written over."""

    def __init__(self, make_env: Callable[[], Env], seed: int, display: Display, inputs: list[Path]) -> None:
        self._make_env = make_env
        self._inputs = inputs
        self.display = display
        self.has_quit = False
        self._earlier: list[Env] = []
        self._opened: list[Env] = []
        self._begin(seed)

    def _begin(self, seed: int) -> None:
        env = self._make_env()
        if self._opened and program_of(env.scenario).services:
            self.close()  # A server may have room for only one episode.
        self._start = env.reset(seed)
        self.close()
        self.env, self._earlier, self._opened = env, [], [env]
        self.tools: Signatures = {
            **{tool["function"]["name"]: tool["function"]["parameters"] for tool in self._start.tools},
            SUBMIT: submit_tool()["function"]["parameters"],
        }
        program = program_of(env.scenario)
        self.taker = text_taker(self.tools, program.user is not None, program.domain)
        self.task("")
        self.display.aside(f"Tools: {', '.join(self.tools)}. `:help` lists the commands.")

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    @property
    def turn(self) -> int:
        """The number of the next turn."""
        return len(episode_of(self.env).turns) + 1

    def sections(self) -> list[Section]:
        return sections_of(episode_of(self.env))

    def play(self, line: str) -> None:
        """Raises `ScenarioError` with the episode as it was."""
        line = line.strip()
        if command := re.fullmatch(r":(\w+)\s*(.*)", line, re.DOTALL):
            _command(command[1]).run(self, command[2])
        elif line and not line.startswith("#"):
            action = read_action(line, self.tools, self.taker)
            if isinstance(action, dict) and action["name"] == SUBMIT:
                if action["arguments"].keys() - {"reply"}:
                    raise ScenarioError('`submit` takes one argument: submit("the answer").')
                self.submit(action["arguments"].get("reply", ""))
            else:
                self._move(lambda env: env.step(action))

    def _move(self, move: Callable[[Env], object]) -> None:
        if self.env.done:
            raise ScenarioError("The episode is over. `:undo` takes a move back, and `:reset` starts again.")
        # The move is made on a fork, so that nothing is half done if it fails or is interrupted.
        played, first = self.env if fork_obstacle(self.env) else self.env.fork(), self.turn - 1
        if played is not self.env:
            self._opened.append(played)
        move(played)
        trace = played.trace
        turns = trace.turns[first:]
        self._earlier = [] if played is self.env else [*self._earlier, self.env]
        self.env = played
        for turn in turns:
            self.display.turn(turn)
        if played.done:
            self.display.ending(trace)

    # Commands. Each takes the rest of its line.

    def submit(self, reply: object) -> None:
        self._move(lambda env: env.submit(reply))

    def as_user(self, line: str) -> None:
        tools = {name: tool.parameters for name, tool in episode_of(self.env).instance.binding.user_tools.items()}
        if not tools:
            raise ScenarioError("This scenario has no user with tools of their own.")
        if not line:
            raise ScenarioError(
                f"Give a call of one of the user's tools: {', '.join(map(signature, tools, tools.values()))}."
            )
        action = ByUser(read_action(line, tools, None))
        self._move(lambda env: env.step(action))

    def undo(self, count: str) -> None:
        moves = _integer(count or "1", "`:undo` takes a number of moves")
        if not self._earlier and (obstacle := fork_obstacle(self.env)):
            raise ScenarioError(f"A move cannot be undone: {obstacle}. `:reset` starts again.")
        if not 1 <= moves <= len(self._earlier):
            made = len(self._earlier)
            raise ScenarioError(f"You can undo 1 to {made} moves." if made else "There is nothing to undo.")
        self.env = self._earlier[-moves]
        del self._earlier[-moves:]
        self.display.aside(f"Back before turn {self.turn}.")

    def reset(self, seed: str) -> None:
        self._begin(_integer(seed, "`:reset` takes a seed") if seed else self.env.seed)

    def task(self, _: str) -> None:
        self.display.start(self.env.scenario.name, self.env.seed, self._start)

    def list_tools(self, _: str) -> None:
        for tool in (definition["function"] for definition in self._start.tools):
            self.display.entry(signature(tool["name"], tool["parameters"]), tool["description"])

    def state(self, path: str) -> None:
        value: Any = self.env.state
        for quoted, word in re.findall(r'"([^"]*)"|([^.\[\]"]+)', path):
            members = {str(n): item for n, item in enumerate(value)} if isinstance(value, list) else value
            key = quoted or word
            if not isinstance(members, dict) or key not in members:
                known = ", ".join(list(members)[:20]) if isinstance(members, dict) else ""
                raise ScenarioError(f"The state has no `{key}` there{f'; it has {known}' if known else ''}.")
            value = members[key]
        self.display.text(json.dumps(value, ensure_ascii=False, indent=2))

    def answer(self, _: str) -> None:
        self.display.text(episode_of(self.env).instance.task_text("answer") or "The task has no `answer`.")

    def prompt(self, name: str) -> None:
        sections = self.sections()
        chosen = [section for section in sections if name in ("", section.name)]
        if not chosen:
            raise ScenarioError(f"The prompt's sections are {', '.join(section.name for section in sections)}.")
        self.display.text(joined(chosen))

    def turns(self, _: str) -> None:
        for turn in self.env.trace.turns:
            self.display.turn(turn)

    def save(self, path: str) -> None:
        if not path:
            raise ScenarioError("Give a path: `:save episode.jsonl`.")
        try:
            self.write_trace(Path(path.strip("\"'")).expanduser())
        except (OSError, RuntimeError, ValueError) as error:  # No such user, or a name that the system refuses.
            raise ScenarioError(f"Cannot write {path}: {error}") from None

    def write_trace(self, path: Path) -> None:
        check_trace_file(path, *self._inputs)
        write_trace(self.env.trace, path)
        self.display.aside(f"Saved the trace to {path}.")

    def help(self, _: str) -> None:
        self.display.entry("tool(name=value, …)", "Calls a tool. A call in JSON works too.")
        if self.taker:
            self.display.entry("plain text", f"Goes to `{self.taker[0]}`.")
        for name, command in COMMANDS.items():
            self.display.entry(f":{name} {command.takes}".strip(), command.does)

    def quit(self, _: str) -> None:
        self.has_quit = True


class Command(NamedTuple):
    run: Callable[[Session, str], None]
    takes: str
    does: str


COMMANDS = {
    "submit": Command(Session.submit, "[TEXT]", "Ends the episode with this answer, and shows the reward."),
    "for_user": Command(Session.as_user, "CALL", "Calls one of the user's own tools in their place."),
    "undo": Command(Session.undo, "[N]", "Takes back the last move, or the last N."),
    "reset": Command(Session.reset, "[SEED]", "Reads the file again and starts over, on this seed or another."),
    "state": Command(Session.state, "[PATH]", "Shows the hidden state, or a part of it."),
    "answer": Command(Session.answer, "", "Shows the task's answer."),
    "prompt": Command(Session.prompt, "[SECTION]", "Shows the world model's system prompt, or one section."),
    "task": Command(Session.task, "", "Shows what the agent was told."),
    "tools": Command(Session.list_tools, "", "Lists the tools and their arguments."),
    "turns": Command(Session.turns, "", "Shows the turns so far."),
    "save": Command(Session.save, "PATH", "Writes the trace so far, for `replay` and `view`."),
    "help": Command(Session.help, "", "Lists the commands."),
    "quit": Command(Session.quit, "", "Quits, as does Ctrl-D."),
}


def _command(name: str) -> Command:
    """A command may be cut short, so long as no other begins that way."""
    fits = [known for known in COMMANDS if known.startswith(name)]
    if len(fits) > 1:
        raise ScenarioError(f"`:{name}` could be {' or '.join(f'`:{known}`' for known in fits)}.")
    if not fits:
        raise ScenarioError(f"There is no command `:{name}`; {did_you_mean(name, COMMANDS) or '`:help` lists them.'}")
    return COMMANDS[fits[0]]


def _integer(text: str, what: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ScenarioError(f"{what}, not {text!r}.") from None
