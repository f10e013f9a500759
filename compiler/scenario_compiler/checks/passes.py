"""Runs the passes over one file, in order."""

from __future__ import annotations

from collections.abc import Mapping

from scenario_compiler.analysis.domains import DOMAINS, Format
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.report import Report, listed
from scenario_compiler.analysis.symbols import Module
from scenario_compiler.checks import calls
from scenario_compiler.checks.declarations import check_declarations
from scenario_compiler.checks.linker import Linker, parse_domain, tools_in
from scenario_compiler.checks.lints import lint
from scenario_compiler.checks.order import check_order
from scenario_compiler.checks.redeclarations import check_redeclarations
from scenario_compiler.checks.screens import check_screens
from scenario_compiler.checks.shell import collect_programs
from scenario_compiler.checks.statements import check_types
from scenario_compiler.checks.tool_paths import resolve_tool_paths
from scenario_compiler.checks.toolset import add_cursors, collect_tools, set_argument_rules
from scenario_compiler.checks.user import claim_tools
from scenario_compiler.core.diagnostics import Source
from scenario_compiler.core.registry import PluginError
from scenario_compiler.core.values import Value
from scenario_compiler.data.files import Files
from scenario_compiler.syntax import nodes


def analyse(source: Source, files: Files, params: Mapping[str, Value] | None = None) -> Analysis:
    """Never raises for a fault in the file: `report` has them all, and the rest is as complete as it can be."""
    report = Report()
    linker = Linker(files, report)
    main = linker.link(source)
    domain = _domain(main, report)
    domain_state = linker.add_builtins(main, domain)
    analysis = Analysis(main, list(linker.imported.values()), report, domain)
    analysis.domain_state = domain_state
    resolve_tool_paths(analysis, params or {})
    collect_tools(analysis, files)
    claim_tools(analysis)
    collect_programs(analysis)
    set_argument_rules(analysis)
    check_declarations(analysis)
    check_screens(analysis)
    check_order(analysis)
    add_cursors(analysis)
    for call, site in analysis.tool_calls:
        calls.check_tool_call(call, analysis, site)
    check_types(analysis)
    check_redeclarations(analysis)
    lint(analysis)
    return analysis


def _domain(main: Module, report: Report) -> Format:
    header = next((node for node in main.declarations if isinstance(node, nodes.Header)), None)
    written = header.get("domain") if header else None
    name = calls.tool_name(written) if written else None
    if name and name.id in DOMAINS:
        try:
            return DOMAINS[name.id]
        except PluginError as error:
            report.error(name.span, str(error))
    elif name:
        report.unknown("domain", name, DOMAINS, f"the domains are {listed(DOMAINS)}")
    elif written:
        report.error(written.span, "expected the name of a domain", f"the domains are {listed(DOMAINS)}")
    if header or main.may_lack("scenario"):
        main.doubtful.update(node.name.id for ours in DOMAINS.ours for node in tools_in(parse_domain(DOMAINS[ours])))
        main.doubtful.update(["files", "screen", "target"])
    elif any(_may_work_on_files(node) for node in main.declarations):
        main.doubtful.add("files")  # Such a module is included by a scenario with a shell, which declares them.
    return DOMAINS["mcp"]


def _may_work_on_files(node: nodes.Declaration) -> bool:
    grades_them = isinstance(node, nodes.Reward) and any(name.id == "files" for name in node.find(nodes.Name))
    return grades_them or isinstance(node, nodes.Command)
