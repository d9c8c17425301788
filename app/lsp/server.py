"""The server's state, its diagnostics, and the table of what it answers."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from app.lsp import answers
from app.lsp.buffers import Buffer
from engine.errors import FlowdeckError
from engine.workspace import Workspace

_TYPING_PAUSE = 0.1
# Each request, the function of a buffer that answers it, and the options to announce.
_REQUESTS: dict[str, tuple[Callable[[Buffer, Any], Any], Any]] = {
    types.TEXT_DOCUMENT_HOVER: (answers.hover, None),
    types.TEXT_DOCUMENT_DEFINITION: (answers.definition, None),
    types.TEXT_DOCUMENT_PREPARE_RENAME: (answers.prepare_rename, None),
    types.TEXT_DOCUMENT_RENAME: (answers.rename, types.RenameOptions(prepare_provider=True)),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: (answers.symbols, None),
    types.TEXT_DOCUMENT_CODE_ACTION: (
        answers.code_actions,
        types.CodeActionOptions([types.CodeActionKind.QuickFix, types.CodeActionKind.SourceFixAll]),
    ),
}


class FlowServer(LanguageServer):
    """A file's workspace is the one named at the start, else the one around it, else the editor's folder."""

    def __init__(self, named: Path | None) -> None:
        super().__init__("flowdeck", version("flowdeck"))
        self._named = named
        self._workspaces: dict[Path, Workspace] = {}
        self._buffers: dict[str, Buffer] = {}
        self._waiting: dict[str, asyncio.TimerHandle] = {}

    def buffer(self, uri: str) -> Buffer:
        text, known = self.workspace.get_text_document(uri).source, self._buffers.get(uri)
        if known is None or known.written != text:
            path = Path(name) if (name := to_fs_path(uri)) else None
            known = self._buffers[uri] = Buffer(text, path, self._workspace_of(path), self.encoding)
        return known

    @property
    def encoding(self) -> str:
        chosen = self.workspace.position_encoding or "utf-16"
        return str(getattr(chosen, "value", chosen))

    def publish(self, uri: str) -> None:
        self._cancel(uri)
        buffer = self.buffer(uri)
        diagnostics = [answers.diagnostic(buffer, problem) for problem in buffer.problems()]
        number = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, number))

    def publish_soon(self, uri: str) -> None:
        self._cancel(uri)
        self._waiting[uri] = asyncio.get_running_loop().call_later(_TYPING_PAUSE, self.publish, uri)

    def publish_all(self) -> None:
        """A saved file may be another's subflow, or the settings."""
        self._buffers.clear()
        for workspace in self._workspaces.values():
            with suppress(FlowdeckError):  # the diagnostics will say
                workspace.reload_settings()
        for uri in self.workspace.text_documents:
            self.publish(uri)

    def forget(self, uri: str) -> None:
        self._cancel(uri)
        self._buffers.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _cancel(self, uri: str) -> None:
        if timer := self._waiting.pop(uri, None):
            timer.cancel()

    def _workspace_of(self, path: Path | None) -> Workspace:
        found = Workspace.find(self._named, path and path.parent)
        opened = self.workspace.root_path and Path(self.workspace.root_path).resolve()
        if (
            opened
            and found.root.is_relative_to(opened)
            and not (found.has_store or (found.root / "flowdeck.toml").exists())
        ):
            found = Workspace.find(self._named, opened)
        return self._workspaces.setdefault(found.root, found)


def create_server(workspace: Path | None = None) -> FlowServer:
    server = FlowServer(workspace)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_unexpected)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        server.publish_soon(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        server.publish_all()

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.forget(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=list(".|'[( ")))
    def complete(params: types.CompletionParams) -> types.CompletionList | None:
        wishes = getattr(getattr(server.client_capabilities.text_document, "completion", None), "completion_item", None)
        takes_snippets = bool(wishes and wishes.snippet_support)
        buffer = server.buffer(params.text_document.uri)
        with suppress(FlowdeckError):  # the settings or the store cannot be read, as the diagnostics say
            return answers.completion(buffer, params, takes_snippets) if buffer.is_flow or buffer.is_new else None
        return None

    for method, (answer, options) in _REQUESTS.items():
        server.feature(method, options)(_handler(server, answer))
    return server


def _handler(server: FlowServer, answer: Callable[[Buffer, Any], Any]) -> Callable[[Any], Any]:
    def handle(params: Any) -> Any:
        try:
            buffer = server.buffer(params.text_document.uri)
            return answer(buffer, params) if buffer.is_flow else None
        except (FlowdeckError, OSError) as error:
            if answer is not answers.rename:  # an editor asks for the rest unbidden, and shows each failure
                return None
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None

    return handle


def _is_unexpected(record: logging.LogRecord) -> bool:
    """pygls logs a traceback even for a refusal that it passes on to the editor."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
