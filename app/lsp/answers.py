"""The analysis in the protocol's words. Each function answers one request about one buffer."""

import re

from lsprotocol import types

from app.lsp.buffers import Buffer
from engine.analysis import diagnose
from engine.analysis.assist import navigation
from engine.analysis.assist.choices import Completion
from engine.analysis.assist.completion import complete
from engine.analysis.assist.hover import hover as hover_at
from engine.analysis.fixing import fix_all
from engine.analysis.topology import topology
from engine.errors import FlowdeckError
from engine.model.problems import Edit, Problem, Source

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "hint": types.DiagnosticSeverity.Hint,
}
_COMPLETION_KINDS = {
    "type": types.CompletionItemKind.Class,
    "property": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "variable": types.CompletionItemKind.Variable,
    "filter": types.CompletionItemKind.Method,
    "function": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
    "key": types.CompletionItemKind.Constant,
}
_SYMBOL_KINDS = {
    "task": types.SymbolKind.Function,
    "trigger": types.SymbolKind.Event,
    "branch": types.SymbolKind.Namespace,
}


def diagnostic(buffer: Buffer, problem: Problem) -> types.Diagnostic:
    message = f"{problem.message}\n{problem.hint}" if problem.hint else problem.message
    place = buffer.range(problem.start, problem.end)
    return types.Diagnostic(place, message, _SEVERITIES[problem.severity], problem.code, source="flowdeck")


def completion(buffer: Buffer, params: types.CompletionParams, takes_snippets: bool) -> types.CompletionList:
    offset = buffer.offset(params.position)
    found = complete(buffer.source, offset, buffer.workspace)
    items = [_item(buffer, each, rank, offset, takes_snippets) for rank, each in enumerate(found)]
    # The matching is fuzzier than an editor's own, so it must ask again as the word grows.
    return types.CompletionList(is_incomplete=True, items=items)


def _item(buffer: Buffer, found: Completion, rank: int, offset: int, takes_snippets: bool) -> types.CompletionItem:
    text = found.text
    if is_snippet := takes_snippets and found.cursor < len(text):
        text = "$0".join(re.sub(r"[$}\\]", r"\\\g<0>", part) for part in (text[: found.cursor], text[found.cursor :]))
        # Editors indent each further line of a snippet as the first is.
        line = buffer.source.line(buffer.source.position(found.start)[0])
        text = text.replace("\n" + line[: len(line) - len(line.lstrip())], "\n")
    return types.CompletionItem(
        label=found.label,
        kind=_COMPLETION_KINDS[found.kind],
        detail=found.detail or None,
        documentation=found.doc or None,
        sort_text=f"{rank:04}",
        filter_text=buffer.source.text[found.start : offset] + found.label,
        text_edit=buffer.edit(Edit(found.start, found.end, text)),
        insert_text_format=types.InsertTextFormat.Snippet if is_snippet else types.InsertTextFormat.PlainText,
        insert_text_mode=types.InsertTextMode.AdjustIndentation if is_snippet else types.InsertTextMode.AsIs,
    )


def hover(buffer: Buffer, params: types.HoverParams) -> types.Hover | None:
    found = hover_at(buffer.document, buffer.offset(params.position), buffer.workspace)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, found.markdown())) if found else None


def definition(buffer: Buffer, params: types.DefinitionParams) -> types.Location | None:
    found = navigation.definition(buffer.document, buffer.offset(params.position), buffer.workspace)
    if found is None or found.path is None:
        return types.Location(params.text_document.uri, buffer.range(found.start, found.end)) if found else None
    other = Buffer(Source.read(found.path).text if found.end else "", found.path, buffer.workspace, buffer.encoding)
    return types.Location(found.path.resolve().as_uri(), other.range(found.start, found.end))


def prepare_rename(buffer: Buffer, params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder | None:
    named = navigation.named_at(buffer.document, buffer.offset(params.position))
    return types.PrepareRenamePlaceholder(buffer.range(named.start, named.end), named.name) if named else None


def rename(buffer: Buffer, params: types.RenameParams) -> types.WorkspaceEdit:
    if (named := navigation.named_at(buffer.document, buffer.offset(params.position))) is None:
        raise FlowdeckError("there is no task, input or variable here")
    edits = navigation.rename(buffer.document, named, params.new_name)
    return types.WorkspaceEdit({params.text_document.uri: [*map(buffer.edit, edits)]})


def code_actions(buffer: Buffer, params: types.CodeActionParams) -> list[types.CodeAction]:
    def action(title: str, kind: types.CodeActionKind, edits: tuple[Edit, ...]) -> types.CodeAction:
        return types.CodeAction(
            title, kind, edit=types.WorkspaceEdit({params.text_document.uri: [*map(buffer.edit, edits)]})
        )

    def problems_of(text: str) -> list[Problem]:
        return diagnose(buffer.workspace.load(Source(text, buffer.source.path)))

    actions, problems = [], buffer.problems()
    for problem in problems:
        place = buffer.range(problem.start, problem.end)
        if problem.fix and place.start.line <= params.range.end.line and params.range.start.line <= place.end.line:
            actions.append(action(problem.fix.title, types.CodeActionKind.QuickFix, problem.fix.edits))
            actions[-1].diagnostics, actions[-1].is_preferred = [diagnostic(buffer, problem)], problem.fix.safe
    if any(problem.fix and problem.fix.safe for problem in problems):
        whole = Edit(0, len(buffer.source.text), fix_all(buffer.source.text, problems_of)[0])
        actions.append(action("Apply all safe fixes", types.CodeActionKind.SourceFixAll, (whole,)))
    wanted = tuple(params.context.only or [""])
    return [each for each in actions if (each.kind or "").startswith(wanted)]


def symbols(buffer: Buffer, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    levels: list[list[types.DocumentSymbol]] = [[]]
    for row in topology(buffer.document) or ():
        del levels[row.depth + 1 :]
        levels.append([])
        whole, first = buffer.range(row.start, row.end), buffer.range(row.start, row.start)
        label = row.label or "?"  # editors refuse an empty name
        levels[-2].append(
            types.DocumentSymbol(label, _SYMBOL_KINDS[row.kind], whole, first, row.short_type, children=levels[-1])
        )
    return levels[0]
