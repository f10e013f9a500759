"""The compiler's diagnostics, as the protocol has them."""

from __future__ import annotations

from lsprotocol import types

from scenario.lsp.documents import Document
from scenario_compiler.core.diagnostics import Diagnostic, Label, Span
from scenario_compiler.data.files import beside
from scenario_compiler.syntax import nodes

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def problems(document: Document) -> list[types.Diagnostic]:
    """A fault in another file is shown where this one names that file. A warning there is that file's own affair."""
    return [
        _problem(document, found)
        for found in document.analysis.report.diagnostics
        if found.span.source is document.source or found.severity == "error"
    ]


def _problem(document: Document, found: Diagnostic) -> types.Diagnostic:
    span, labels = found.span, list(found.labels)
    message = found.message + (f"\nhint: {found.hint}" if found.hint else "")
    if span.source is not document.source:
        labels.insert(0, Label(span, found.message))
        span, message = _blamed(document, found), f"{span.place}: {message}"
    workspace = document.workspace
    related = [types.DiagnosticRelatedInformation(workspace.location(label.span), label.text) for label in labels]
    return types.Diagnostic(
        workspace.range(span),
        message,
        _SEVERITIES[found.severity],
        source="scenario",
        related_information=related or None,
    )


def _blamed(document: Document, found: Diagnostic) -> Span:
    imports = [node for node in document.declarations if isinstance(node, nodes.Import)]
    modules = [node.module for node in imports] + [node.module for node in document.includes]
    own = [label.span for label in found.labels if label.span.source is document.source]
    direct = [module.span for module in modules if module.is_path and beside(module.span, module.text) == found.file]
    indirect = [module.span for module in modules if module.is_path]
    return [*own, *direct, *indirect, Span(document.source, 0, 0)][0]
