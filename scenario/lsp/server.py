"""The protocol's requests, each handed to the module that answers it."""

from __future__ import annotations

import asyncio
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from scenario.lsp.completion import completions, signature_help
from scenario.lsp.documents import Workspace
from scenario.lsp.lookup import look_up
from scenario.lsp.outline import outline
from scenario.lsp.problems import problems

_PAUSE = 0.15  # Seconds without a keystroke before the files are checked.


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls applies an edit by Python's idea of a line, which a form feed or U+2028 also ends.
        super().__init__("scenario", version("scenarist"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.files = Workspace()
        self._check: asyncio.TimerHandle | None = None

    def check_soon(self) -> None:
        if self._check:
            self._check.cancel()
        self._check = asyncio.get_running_loop().call_later(_PAUSE, self._check_all)

    def _check_all(self) -> None:
        for uri in self.files.uris.values():
            edition = self.workspace.get_text_document(uri).version
            found = problems(self.files.document(uri))
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, edition))


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(params: types.DidOpenTextDocumentParams) -> None:
    server.files.encoding = types.PositionEncodingKind(server.workspace.position_encoding or "utf-16").value
    server.files.put(params.text_document.uri, params.text_document.text)
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.files.put(uri, server.workspace.get_text_document(uri).source)
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def changed_on_disk(params: object) -> None:
    server.files.forget()
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    server.files.close(params.text_document.uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    document = server.files.document(params.text_document.uri)
    return completions(document, document.offset(params.position))


@server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(trigger_characters=["(", ","]))
def signature(params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    document = server.files.document(params.text_document.uri)
    return signature_help(document, document.offset(params.position))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    document = server.files.document(params.text_document.uri)
    found = look_up(document, document.offset(params.position))
    return types.Hover(found[1].markup(), server.files.range(found[0])) if found else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    document = server.files.document(params.text_document.uri)
    found = look_up(document, document.offset(params.position))
    return server.files.location(found[1].place) if found and found[1].place else None


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def symbols(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    return outline(server.files.document(params.text_document.uri))
