"""Checks the `shell` block, and collects the programs that the file names."""

from __future__ import annotations

import re

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.checks.calls import tool_name
from scenario_compiler.checks.declarations import tools_named
from scenario_compiler.syntax import nodes

_PROGRAM = re.compile(r"\w[\w.+-]*", re.ASCII)
_SHELLS_OWN = frozenset(
    "alias bash bg break builtin case cd command continue coproc declare dirs do done echo elif else enable esac eval "  # noqa: SIM905
    "exec exit export false fg fi for function getopts hash if in jobs let local mapfile popd printf pushd pwd read "
    "readarray readonly return select set sh shift shopt source test then time times trap true type typeset ulimit "
    "umask unalias unset until wait while".split()
)
_STREAMED = ("cat", "grep", "tr")  # The interpreter would give a replacement of one of these no input.


def collect_programs(analysis: Analysis) -> None:
    shell, header, report = analysis.one(nodes.Shell), analysis.one(nodes.Header), analysis.report
    if shell and header and not analysis.domain.shell_tools and not analysis.main.may_lack("files"):
        message = f"the {analysis.domain.name} domain has no shell"
        report.error(shell.span, message, "the terminal and swe domains have one")
    for command in analysis.each(nodes.Command):
        if header and not shell and not analysis.main.may_lack("shell"):
            report.error(command.span, "a `command` needs a shell to run in", "add `shell {}`")
        _add(command.name, command, analysis)
    listed = shell.get("programs") if shell else None
    for written in tools_named(listed) if listed else ():
        if name := tool_name(written):
            _add(name, None, analysis)
        else:
            report.error(written.span, "`programs` takes a program's name, or a list of them")


def _add(name: nodes.Name, command: nodes.Command | None, analysis: Analysis) -> None:
    if not _PROGRAM.fullmatch(name.id):
        hint = "write the name alone, with no folder or arguments"
        analysis.report.error(name.span, f"`{name.id[:80]}` is not a program's name", hint)
    elif name.id in _SHELLS_OWN:
        analysis.report.error(name.span, f"`{name.id}` is a part of the shell itself, so it cannot be replaced")
    elif name.id in _STREAMED:
        hint = "aim a trigger at the whole line instead: `when: matches(args.command, …)`"
        analysis.report.error(name.span, f"`{name.id}` is built into the shell's pipes, so it cannot be replaced", hint)
    elif name.id in analysis.tools:
        analysis.report.error(name.span, f"`{name.id}` is already a tool, so `on: {name.id}` could mean either")
    analysis.programs.setdefault(name.id, command)
