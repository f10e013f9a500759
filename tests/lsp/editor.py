"""An editor for tests: pygls's own client, talking to `scenario lsp` over standard input and output."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

CURSOR = "‸"


class Editor:
    def __init__(self, folder, encodings=None):
        self.folder = folder
        self.run = (loop := asyncio.new_event_loop()).run_until_complete
        self.loop = loop
        self.versions = {}
        self.published = {}
        self.capabilities = self.run(self._start(encodings)).capabilities

    async def _start(self, encodings):
        self.client = LanguageClient("tests", "1")

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.published[params.uri] = params

        await self.client.start_io(sys.executable, "-m", "scenario", "lsp", "--stdio")
        general = types.GeneralClientCapabilities(position_encodings=encodings)
        result = await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities(general=general)))
        self.client.initialized(types.InitializedParams())
        return result

    def stop(self):
        async def stopping():
            await self.client.shutdown_async(None)
            self.client.exit(None)
            await self.client.stop()

        self.run(stopping())
        self.loop.close()

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def _notify(self, method, params):
        async def sending():
            method(params)
            await asyncio.sleep(0)

        self.run(sending())

    def type(self, text, name="main.scn"):
        """Opens a file with this text, or changes it to this text."""
        uri = self.uri(name)
        version = self.versions[uri] = self.versions.get(uri, 0) + 1
        self.published.clear()
        if version == 1:
            params = types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "scenario", 1, text))
            self._notify(self.client.text_document_did_open, params)
        else:
            document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            params = types.DidChangeTextDocumentParams(document, [types.TextDocumentContentChangeWholeDocument(text)])
            self._notify(self.client.text_document_did_change, params)

    def close(self, name):
        del self.versions[self.uri(name)]
        self.published.clear()
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri(name)))
        self._notify(self.client.text_document_did_close, params)

    def problems(self, name="main.scn"):
        uri = self.uri(name)

        async def waiting():
            while uri not in self.published or self.published[uri].version != self.versions.get(uri):
                await asyncio.sleep(0.01)

        self.run(asyncio.wait_for(waiting(), 60))
        return list(self.published[uri].diagnostics)

    def _ask(self, method, cls, text):
        """Types the text, and asks about the place that it marks."""
        self.type(text.replace(CURSOR, ""))
        *above, line = text.partition(CURSOR)[0].split("\n")
        position = types.Position(len(above), len(line.encode("utf-16-le")) // 2)
        return self.run(
            method(cls(text_document=types.TextDocumentIdentifier(self.uri("main.scn")), position=position))
        )

    def complete(self, text):
        items = self._ask(self.client.text_document_completion_async, types.CompletionParams, text)
        return [item.label for item in items]

    def hover(self, text):
        found = self._ask(self.client.text_document_hover_async, types.HoverParams, text)
        return found and found.contents.value

    def definition(self, text):
        return self._ask(self.client.text_document_definition_async, types.DefinitionParams, text)

    def signature(self, text):
        return self._ask(self.client.text_document_signature_help_async, types.SignatureHelpParams, text)

    def outline(self, text):
        self.type(text)
        params = types.DocumentSymbolParams(types.TextDocumentIdentifier(self.uri("main.scn")))
        return self.run(self.client.text_document_document_symbol_async(params))
