"""Checks the `screen` declarations: their names, their widgets, and the ways between them."""

from __future__ import annotations

import glob
from fnmatch import fnmatchcase

from scenario_compiler.analysis import sites
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.symbols import Local
from scenario_compiler.analysis.widgets import CONTROLS, COVERS, WIDGET_OPTIONS
from scenario_compiler.checks.names import Resolver
from scenario_compiler.syntax import nodes

# The field by which an agent can come to a screen that no `show` names.
_ENTRANCES = {"web": "url", "os": "app", "android": "app"}


class ViewResolver(Resolver):
    """Walks what a screen shows. Each widget's block is a unit of its own, since only it may change the state."""

    def visit_Widget(self, node: nodes.Widget) -> None:
        self._check_options(node)
        self.visit_all(filter(None, [node.label, node.target, node.choices, *node.options]))
        if node.target and isinstance(self.analysis.meanings.get(node.target), Local):
            hint = "bind it to a name in `hidden`, or to a field or an item of one"
            self.report.error(node.target.span, f"`{node.target.span.text}` is a local, so it keeps no value", hint)
        if node.handler:
            self._visit_handler(node.handler)
        self.visit_all(node.body)
        inner = [found for item in node.body for found in item.find(nodes.Widget)]
        for found in inner if node.role == "list" else ():
            if found.role == "list":
                self.report.error(found.span, "a `list` cannot hold another")
        for found in inner if node.role in COVERS else ():
            if found.role in COVERS:
                self.report.error(found.span, f"a `{node.role}` cannot hold a `{found.role}`", "put it after this one")

    def _check_options(self, node: nodes.Widget) -> None:
        known = WIDGET_OPTIONS[node.role]
        self.report.distinct("the option", [option.name for option in node.options])
        for name in (option.name for option in node.options if option.name.id not in known):
            hint = self.report.suggestion(name.id, known) or f"it has {listed(known) or 'none'}"
            self.report.error(name.span, f"`{node.role}` has no option `{name.id}`", hint)

    def _visit_handler(self, handler: nodes.Handler) -> None:
        unit = Resolver(self.analysis, self.module, handler, sites.HANDLER, None)
        unit.locals = dict(self.locals)
        if self.locals:  # Through a loop's variable, it can change any state that the screen has read.
            unit.uses.symbols.update({s: span for s, span in self.uses.symbols.items() if s.kind == "state"})
        unit.visit_all(handler.body)


def check_screens(analysis: Analysis) -> None:
    screens, header, report = list(analysis.each(nodes.Screen)), analysis.one(nodes.Header), analysis.report
    if header is None:  # A module may show the screens of the file that includes it.
        return
    known = [screen.name.id for screen in screens]
    for show in (show for screen in screens for show in screen.find(nodes.Show)):
        if show.name.id not in known and not analysis.main.may_lack(show.name.id):
            report.unknown("screen", show.name, known, f"the screens are {listed(known)}")
    for widget in (it for screen in screens if screen.get("simulate") for it in screen.find(nodes.Widget)):
        if widget.target:
            message = f"the model draws this screen, so nothing could keep a `{widget.role}` true to the state"
            report.error(widget.span, message, "write `narrate: true` in place of `simulate`")
    if screens and not analysis.domain.draws_screens and not analysis.main.may_lack("screen"):
        message = f"the {analysis.domain.name} domain draws no screens"
        report.error(screens[0].span, message, "the web, os and android domains do")
    elif screens and (start := header.get("start")):
        report.error(start.span, f"the screen `{known[0]}` is the start, since it is the first", "remove `start`")


def warn_of_unreached_screens(analysis: Analysis) -> None:
    screens = {screen.name.id: screen for screen in analysis.each(nodes.Screen)}
    entrance = _ENTRANCES.get(analysis.domain.name, "url")
    entries: dict[str, str] = {}  # An app opens at the first screen that names it.
    for name, screen in screens.items():
        if written := screen.get(entrance):
            entries.setdefault(written.span.text, name)
    reached = list(dict.fromkeys([*list(screens)[:1], *entries.values()]))
    for name in reached:
        reached += {show.name.id for show in screens[name].find(nodes.Show)}.difference(reached)
    for name, screen in screens.items():
        if name not in reached and analysis.is_own(screen):
            hint = f"write `show {screen.name.span.text}` in a widget's block, or give the screen its own `{entrance}`"
            analysis.report.warning(screen.name.span, f"nothing leads to the screen `{name}`", hint)


def is_place(name: nodes.Name, analysis: Analysis) -> bool:
    """Whether a trigger's `on` names a screen, or has in quotes what a widget's label can be."""
    screens = list(analysis.each(nodes.Screen))
    if any(screen.name.id == name.id for screen in screens):
        if name.id in analysis.tools:
            analysis.report.error(name.span, f"`{name.id}` is both a tool and a screen", "rename the screen")
        return True
    is_quoted = name.span.text != name.id
    return is_quoted and name.id not in analysis.tools and any(_can_be(label, name.id) for label in _labels(analysis))


def place_names(analysis: Analysis) -> list[str]:
    written = [label.value for label in _labels(analysis) if isinstance(label, nodes.Literal)]
    return [*(screen.name.id for screen in analysis.each(nodes.Screen)), *map(str, written)]


def _labels(analysis: Analysis) -> list[nodes.Expr]:
    widgets = [widget for screen in analysis.each(nodes.Screen) for widget in screen.find(nodes.Widget)]
    return [widget.label for widget in widgets if widget.role in CONTROLS]


def _can_be(label: nodes.Expr, text: str) -> bool:
    if isinstance(label, nodes.Literal):
        return str(label.value) == text
    if not isinstance(label, nodes.FString):
        return True
    return fnmatchcase(text, "".join(glob.escape(part) if isinstance(part, str) else "*" for part in label.parts))
