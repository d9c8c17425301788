"""Spreadsheets in Google Sheets."""

from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.errors import LimitError, TaskError, did_you_mean
from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.limits import MIB
from engine.model.base import NOT_NEGATIVE, Between, Lacking, Model
from engine.model.data import to_data
from engine.plugins.common.fetching import fetch_rows
from engine.plugins.common.web_api import reading, segment
from engine.plugins.googleworkspace.login import WorkspaceTask

_LOADED_MIB = 50  # the rows go in one request, so that they arrive whole or not at all


class _Sheets(WorkspaceTask):
    service, site, own_scope = "GOOGLE_SHEETS", "https://sheets.googleapis.com", "spreadsheets"


class CreateSpreadsheet(_Sheets, tag="io.kestra.plugin.googleworkspace.sheets.CreateSpreadsheet"):
    """Create an empty spreadsheet."""

    title: Annotated[str, "Its title."]

    class Output(Model):
        spreadsheet_id: Annotated[str, "Its id."]
        spreadsheet_url: Annotated[str, "Its page."]

    async def run(self, context: RunContext) -> Output:
        with await (await self.api(context)).post("/v4/spreadsheets", {"properties": {"title": self.title}}) as reply:
            return self.Output(spreadsheet_id=reply["spreadsheetId"], spreadsheet_url=reply["spreadsheetUrl"])


class _OnSpreadsheet(_Sheets):
    spreadsheet_id: Annotated[str, "The spreadsheet."]

    def path(self, cells: str | None = None) -> str:
        return f"/v4/spreadsheets/{segment(self.spreadsheet_id)}" + (f"/values/{segment(cells)}" if cells else "")


class Read(_OnSpreadsheet, tag="io.kestra.plugin.googleworkspace.sheets.Read"):
    """Read the sheets of a spreadsheet."""

    obsolete = {"store": "the rows are stored unless fetch is true"}

    selected_sheets_title: Annotated[list[str], "Only these sheets."] = []
    header: Annotated[bool, "The first row names the columns."] = True
    fetch: Annotated[bool, "Give the rows in outputs, instead of as files."] = False
    value_render: Annotated[Literal["FORMATTED_VALUE", "UNFORMATTED_VALUE", "FORMULA"], "How to give cells."] = (
        "UNFORMATTED_VALUE"
    )
    date_time_render: Annotated[Literal["SERIAL_NUMBER", "FORMATTED_STRING"], "How to give dates."] = "FORMATTED_STRING"

    class Output(Model):
        rows: Annotated[dict[str, Any] | None, "The rows of each sheet, by its title, with fetch."] = None
        uris: Annotated[dict[str, Any] | None, "An Ion file of each sheet, by its title."] = None
        size: Annotated[int, "How many rows were read, headers included."]

    async def run(self, context: RunContext) -> Output:
        api, fetched, size = await self.api(context), {}, 0
        with await api.get(self.path(), {"fields": "sheets.properties(title,sheetType)"}) as reply:
            sheets = [sheet["properties"] for sheet in reply["sheets"]]
            titles = [sheet["title"] for sheet in sheets if sheet.get("sheetType") != "OBJECT"]  # a chart has no cells
        for title in self.selected_sheets_title or titles:
            if title not in titles:
                raise TaskError(f'there is no sheet "{title}"', hint=did_you_mean(title, titles))
            params = {"valueRenderOption": self.value_render, "dateTimeRenderOption": self.date_time_render}
            with await api.get(self.path("'" + title.replace("'", "''") + "'"), params) as reply:
                size += len(lines := reply.get("values", []))
            rows = _named(context, title, lines) if self.header and lines else lines
            fetched[title] = await context.blocking(fetch_rows, context, rows, "FETCH" if self.fetch else "STORE")
        if self.fetch:
            return self.Output(rows={title: each.rows for title, each in fetched.items()}, size=size)
        return self.Output(uris={title: each.uri for title, each in fetched.items()}, size=size)


def _named(context: RunContext, title: str, lines: list[list[Any]]) -> list[dict[str, Any]]:
    """Sheets leaves out the empty cells at the end of a row."""
    names = [str(name) for name in lines[0]]
    if len(set(names)) < len(names) or max(map(len, lines)) > len(names):
        context.log.warn(f'columns of "{title}" with no name of their own are left out; "header: false" gives all')
    return [dict.fromkeys(names) | dict(zip(names, line, strict=False)) for line in lines[1:]]


class CsvOptions(Model):
    """How to read a CSV file."""

    field_delimiter: Annotated[str | None, "The separator. By default, a comma.", Between(1, 1)] = None
    quote: Annotated[str, "The quote.", Between(1, 1)] = '"'
    skip_leading_rows: Annotated[int, "How many rows to pass over.", NOT_NEGATIVE] = 0
    encoding: Annotated[str, "The character set."] = "UTF-8"


class Load(_OnSpreadsheet, tag="io.kestra.plugin.googleworkspace.sheets.Load"):
    """Write the rows of a file to a sheet. Text stays text, and never becomes a formula."""

    unsupported = ("avroSchema",)

    from_: Annotated[str, "The file, such as an earlier task's output."]
    format: Annotated[
        Literal["CSV", "JSON", "ION"] | None, "By default, as its name ends.", Lacking(("AVRO", "PARQUET", "ORC"))
    ] = None
    csv_options: Annotated[CsvOptions, "How to read CSV."] = CsvOptions()
    header: Annotated[bool, "Start with the names of the columns, for JSON and Ion."] = False
    range: Annotated[str, "The sheet, or cells of it."] = "Sheet1"
    insert_type: Annotated[Literal["UPDATE", "OVERWRITE", "APPEND"], "OVERWRITE empties the rest of the range."] = (
        "UPDATE"
    )

    class Output(Model):
        range: Annotated[str, "The cells that were written."]
        rows: Annotated[int, "How many rows they are."]
        columns: Annotated[int, "How many columns."]

    async def run(self, context: RunContext) -> Output:
        lines = sent = await context.blocking(self._lines, context, context.path_of(self.from_))
        api, path, params = await self.api(context), self.path(self.range), {"valueInputOption": "RAW"}
        if self.insert_type == "OVERWRITE":
            # Blanks over the old cells go in the same request, so a write that fails leaves the sheet as it was.
            with await api.get(path, {"valueRenderOption": "FORMULA"}) as old:
                pairs = zip_longest(lines, old.get("values", ()), fillvalue=())
                sent = [[*line, *[""] * (len(before) - len(line))] for line, before in pairs]
        if self.insert_type == "APPEND":
            params["insertDataOption"] = "INSERT_ROWS"
            reply = await api.send("POST", path + ":append", params=params, json={"values": sent})
        else:
            reply = await api.send("PUT", path, params=params, json={"values": sent})
        with reading(reply) as answer:
            written = answer.get("updates", answer).get("updatedRange", self.range)
        return self.Output(range=written, rows=len(lines), columns=max(map(len, lines), default=0))

    def _lines(self, context: RunContext, path: Path) -> list[list[Any]]:
        from engine.formats import csv, ion, json
        from engine.formats.tables import columns_of

        if path.stat().st_size > _LOADED_MIB * MIB:
            raise LimitError(f"{path.name} is larger than {_LOADED_MIB} MiB", hint="split it, and APPEND each part")
        kind, how = self.format or path.suffix[1:].upper(), self.csv_options
        if kind == "CSV":
            layout = csv.Layout(
                charset=how.encoding,
                separator=how.field_delimiter,
                quote=how.quote,
                header=False,
                skip_rows=how.skip_leading_rows,
                warn=context.log.warn,
            )
            return [[*map(_cell, line)] for line in csv.read_rows(path, layout)]
        if kind not in ("JSON", "ION"):
            raise TaskError(f"the format of {path.name} is not known", hint='set "format" to CSV, JSON or ION')
        values = json.read_rows(path) if kind == "JSON" else ion.read_rows(path)
        rows = [row for value in values for row in (value if isinstance(value, list) else [value])]
        if not all(isinstance(row, dict) for row in rows):
            raise TaskError(f"each row of {path.name} must be a map")
        names = columns_of(rows)
        return [names] * self.header + [[_cell(row.get(name)) for name in names] for row in rows]


def _cell(value: Any) -> Any:
    """Sheets would take null for "leave this cell as it is"."""
    return "" if value is None else to_json(value) if isinstance(value, dict | list) else to_data(value)
