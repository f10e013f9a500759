"""The draft that needs no model: a short `.scn` file with the author's decisions marked, and the files beside it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from scenario.core.wording import counted
from scenario.drafts import spelling
from scenario.drafts.failures import Outage, has_failed, outages_in
from scenario.drafts.materials import Materials, Service, entry_of
from scenario.drafts.observed import demonstrations
from scenario.drafts.spelling import comment, comment_line, literal, string
from scenario_compiler.core.values import to_json
from scenario_compiler.prompt.clipping import estimate_tokens
from scenario_compiler.prompt.sections import TOKEN_BUDGET
from scenario_compiler.schema.imported import ImportedTool

_MOST_LISTED = 25
_MOST_TASKS = 1_000
_MOST_OUTAGES, _MOST_WORDINGS, _LONGEST_ERROR = 20, 3, 500
_UNNAMED_ERROR = "Error: the service is temporarily unavailable."


class Outline:
    def __init__(self, name: str, materials: Materials) -> None:
        self.name = name
        self.materials = materials
        self.beside: dict[str, str] = {}
        """The text of each file that it needs, by name."""
        self.copied: list[str] = []
        """What it holds of the logs' own words."""
        self.openings: list[str] = []
        self.functions_file = self._bindings() if materials.services else None
        parts = [*self._header(), *self._tools(), *self._state(), *self._examples(), *self._outages(), *self._task()]
        self.text = "\n\n".join([*parts, *self._grading()]) + "\n"

    def _file(self, ending: str, content: Any) -> str:
        text = content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        self.beside[f"{self.name}.{ending}"] = re.sub("[\ud800-\udfff\0]", "\ufffd", text)
        return f"{self.name}.{ending}"

    def _bindings(self) -> str:
        lines = [f"{service.name} = {service.python}" for service in self.materials.services]
        imports = sorted({f"import {service.python.partition('.')[0]}" for service in self.materials.services})
        return self._file(
            "functions.py", "\n".join(['"""Pass this file to --functions."""', "", *imports, "", *lines, ""])
        )

    def _header(self) -> Iterator[str]:
        about = self.materials.about
        todo = "" if about else "  # TODO: say what this service is. The world model reads it.\n"
        yield (
            "# A draft. Each TODO marks something that you must still decide.\n"
            f"scenario {spelling.name(self.name)} {{\n  domain: mcp\n{todo}"
            f"  about: {string(about or f'The tools of {self.name}.')}\n}}"
        )

    def _tools(self) -> Iterator[str]:
        tools, services = self.materials.tools, self.materials.services
        if not tools:
            return
        yield from map(self._service, services)
        file = string(self._file("tools.json", list(map(entry_of, tools.values()))))
        groups = {service.name: [name for name in service.tools if name in tools] for service in services}
        groups[""] = [name for name in tools if not any(name in group for group in groups.values())]
        lines = [f"# {counted(len(tools), 'tool')}:", *_some([_signature(tool) for tool in tools.values()])]
        if left_out := self.materials.left_out:
            lines += ["# TODO: these were left out.", *_some([f"{name}: {why}" for name, why in left_out.items()])]
        if (size := estimate_tokens(to_json(list(map(entry_of, tools.values()))))) > TOKEN_BUDGET // 2:
            lines.append(f"# TODO: their schemas have about {size:,} tokens. Keep those that you need, with `only`.")
        for service, names in groups.items():
            fields = [f"only: {literal(names)}"] * (len(names) < len(tools)) + [f"by: {service}"] * bool(service)
            lines += [f"tools {file}" + f" {{ {', '.join(fields)} }}" * bool(fields)] * bool(names)
        yield "\n".join(lines)

    def _service(self, service: Service) -> str:
        notes = [f"Your own code answers its tools. Bind it with `--functions {self.functions_file}`."]
        notes += ["TODO: give real values in `with`. Each episode makes one from them."] * ("with" in service.fields)
        if "errors" in service.fields:
            notes.append("TODO: keep in `errors` only the exceptions that are replies to the agent, and not bugs.")
        if not service.has_state:
            notes.append("TODO: give it a `state()` that returns its data, so that a reward can read it.")
        fields = ", ".join(f"{key}: {literal(value)}" for key, value in service.fields.items())
        return "\n".join([*map(comment, notes), f"extern service {service.name}" + f" {{ {fields} }}" * bool(fields)])

    def _state(self) -> Iterator[str]:
        simulated = [name for name in self.materials.tools if name not in self.materials.served]
        if simulated or not self.materials.tools:
            tool = f"implement {spelling.name(simulated[0])}" if simulated else "tool get_row(id: str)"
            yield "\n".join(
                [
                    "# TODO: declare the state, and give a body to each tool that a reward depends on.",
                    "# A tool with no body is played by the world model.",
                    comment_line("hidden { rows: {} }"),
                    comment_line(f"{tool} {{ return rows }}"),
                ]
            )

    def _examples(self) -> Iterator[str]:
        tools = {name: tool for name, tool in self.materials.tools.items() if name not in self.materials.served}
        calls = demonstrations(self.materials.episodes, tools) if self.materials.copies_values else []
        if not calls:
            return
        errors = sum(map(has_failed, calls))
        replies = "its reply" if len(calls) == 1 else "their replies"
        self.copied.append(f"{counted(len(calls), 'call')} with {replies} ({counted(errors, 'error')})")
        lines = ["# Real calls from the logs, which show the world model how the tools answer."]
        for call in calls:
            action = spelling.call(call.name, call.arguments or {})
            lines.append(f"example {{\n  action: {action}\n  observation: {string(call.reply or '')}\n}}")
        yield "\n".join(lines)

    def _outages(self) -> Iterator[str]:
        outages = [outage for outage in outages_in(self.materials.episodes) if outage.tool in self.materials.tools]
        outages = sorted(outages, key=lambda outage: -outage.struck)[:_MOST_OUTAGES]
        if outages and self.materials.copies_values:
            self.copied.append(f"the words of the passing errors of {counted(len(outages), 'tool')}")
        yield from map(self._perturbation, outages)

    def _perturbation(self, outage: Outage) -> str:
        replies = [reply[:_LONGEST_ERROR] for reply in outage.replies[:_MOST_WORDINGS]]
        replies = replies if self.materials.copies_values else [_UNNAMED_ERROR]
        reply = string(replies[0]) if len(replies) == 1 else f"choice({literal(replies)})"
        return (
            f"# {outage.struck:,} of {counted(outage.calls, 'call')} failed, and worked when sent again.\n"
            "# TODO: use `lose_reply` instead of `fail` if such a call may have run.\n"
            f"perturb {spelling.name(f'{outage.tool}_fails')} {{\n  on: {string(outage.tool)}\n"
            f"  chance: {outage.struck / outage.calls:.3g}\n  effect: fail({reply})\n}}"
        )

    def _task(self) -> Iterator[str]:
        episodes = self.materials.episodes
        longest = max((len(episode.calls) for episode in episodes), default=0)
        turns = f", max_turns: {2 * longest}" * (longest > 15)
        openings = {e.opening: e.system for e in episodes if e.opening and self.materials.copies_values}
        jobs = [{"prompt": prompt, "system": system} for prompt, system in openings.items()][:_MOST_TASKS]
        if not jobs:
            yield f'# TODO: say what the agent must do.\ntask {{ prompt: "TODO: write the task."{turns} }}'
            return
        self.openings = [job["prompt"] for job in jobs]
        self.copied.append(counted(len(jobs), "opening request"))
        systems, system = {job["system"] for job in jobs}, ", system: job.system"
        if len(systems) == 1:
            shared = jobs[0]["system"]
            system = f", system: read({string(self._file('system.md', shared))})" if shared else ""
            jobs = [{"prompt": job["prompt"]} for job in jobs]
        self.copied += [counted(len(systems - {""}), "system prompt")] * bool(system)
        yield (
            "# The logs' opening requests, one a seed. TODO: drop those that the state cannot serve.\n"
            f"each job in load({string(self._file('tasks.json', jobs))})\ntask {{ prompt: job.prompt{system}{turns} }}"
        )

    def _grading(self) -> Iterator[str]:
        state = next((f"{service.name}.state()" for service in self.materials.services), "rows")
        yield (
            "# TODO: reward the state that the task asks for. Until then, an episode has no reward.\n"
            + comment_line(f"reward done {{ score: len({state}) == 1 }}")
        )
        yield (
            "# TODO: write the calls that earn it. `scenario test` plays them, and then tries to cheat.\n"
            + comment_line('solution { submit("Done.") }')
        )


def _signature(tool: ImportedTool) -> str:
    required = tool.parameters.get("required", ())
    return f"{tool.name}({', '.join(n + '?' * (n not in required) for n in tool.parameters.get('properties', ()))})"


def _some(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
    return list(map(comment_line, lines[:_MOST_LISTED] + more))
