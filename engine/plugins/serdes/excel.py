"""Excel."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.errors import TaskError, did_you_mean
from engine.execution.context import RunContext
from engine.formats import ion
from engine.model.base import NOT_EMPTY, NOT_NEGATIVE, Lacking, Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress
from engine.plugins.common.zones import TimeZoneId, zone_of
from engine.plugins.serdes.conversion import Converted, naming

_JAVA_FIELDS = {"a": "AM/PM", "E": "ddd", "EE": "ddd", "EEE": "ddd", "EEEE": "dddd"}


class ExcelTask(Task):
    extra = ("excel", "openpyxl")
    has_effects = False
    obsolete = {"charset": "a workbook records its own encoding"}


class ExcelToIon(ExcelTask, tag="io.kestra.plugin.serdes.excel.ExcelToIon"):
    """Convert each sheet of an .xlsx workbook to an Ion file."""

    from_: Annotated[str, "The URI of the workbook."]
    sheets_title: Annotated[list[str], "The sheets to convert. By default, all of them."] = []
    header: Annotated[bool, "Whether the first row names the fields. Without one, each row is a list."] = True
    skip_rows: Annotated[int, "How many rows to pass over, before the header.", NOT_NEGATIVE] = 0
    skip_empty_rows: Annotated[bool, "Leave out rows that have a style but no value."] = True
    value_render: Annotated[
        Literal["UNFORMATTED_VALUE", "FORMULA"],
        "As in Kestra, both give a formula's last result.",
        Lacking(("FORMATTED_VALUE",)),
    ] = "UNFORMATTED_VALUE"
    date_time_render: Annotated[
        Literal["UNFORMATTED_VALUE", "SERIAL_NUMBER"],
        "Dates as ISO text, or as Excel's numbers.",
        Lacking(("FORMATTED_STRING",)),
    ] = "UNFORMATTED_VALUE"

    class Output(Model):
        uris: Annotated[dict[str, str], "The Ion file of each sheet, by its title."]
        size: Annotated[int, "How many rows there are in all."]

    async def run(self, context: RunContext) -> Output:
        return await context.blocking(self._convert, context, context.path_of(self.from_))

    def _convert(self, context: RunContext, source: Path) -> Output:
        from engine.formats import excel

        layout = excel.Layout(
            header=self.header,
            skip_rows=self.skip_rows,
            skip_empty_rows=self.skip_empty_rows,
            dates_as_numbers=self.date_time_render == "SERIAL_NUMBER",
            warn=context.log.warn,
        )
        with naming(source), excel.read_sheets(source, layout) as sheets:
            if missing := [title for title in self.sheets_title if title not in sheets]:
                hint = did_you_mean(missing[0], sheets) or f"it has {', '.join(sheets)}"
                raise TaskError(f'{source.name} has no sheet "{missing[0]}"', hint=hint)
            paths = {title: context.temporary(".ion") for title in self.sheets_title or sheets}
            size = sum(ion.write_rows(path, Progress(context, "read").rows(sheets[t])) for t, path in paths.items())
        context.metric("sheets", len(sheets))
        return self.Output(uris={title: context.store(path) for title, path in paths.items()}, size=size)


class IonToExcel(ExcelTask, tag="io.kestra.plugin.serdes.excel.IonToExcel"):
    """Convert Ion files to the sheets of an .xlsx workbook."""

    from_: Annotated[str | dict[str, str], "The URI of an Ion file, or one for each sheet by its title.", NOT_EMPTY]
    sheets_title: Annotated[str, "The title of the sheet, if there is only one."] = "Sheet"
    header: Annotated[bool, "Name the fields in the first row."] = True
    styles: Annotated[bool, "Show dates as dates, and not as Excel's numbers."] = True
    date_format: Annotated[str, "How dates are shown."] = "yyyy-MM-dd"
    time_format: Annotated[str, "How times of day are shown."] = "HH:mm:ss"
    date_time_format: Annotated[str, "How dates with a time are shown."] = "yyyy-MM-dd HH:mm:ss"
    time_zone_id: TimeZoneId = None

    class Output(Converted):
        pass

    async def run(self, context: RunContext) -> Output:
        return await context.blocking(self._convert, context)

    def _convert(self, context: RunContext) -> Output:
        from engine.formats import excel

        def rows(source: str) -> Any:
            if "://" in source.partition('"')[0]:
                return Progress(context, "read").rows(ion.read_rows(context.path_of(source)))
            return [row for value in ion.loads_all(source) for row in (value if isinstance(value, list) else [value])]

        sources = {self.sheets_title: self.from_} if isinstance(self.from_, str) else self.from_
        style = excel.Style(
            header=self.header,
            zone=zone_of(self.time_zone_id),
            date_format=self._number_format(self.date_format),
            time_format=self._number_format(self.time_format),
            datetime_format=self._number_format(self.date_time_format),
        )
        target = context.temporary(".xlsx")
        size = excel.write_sheets(target, {title: partial(rows, source) for title, source in sources.items()}, style)
        context.metric("records", size)
        return self.Output(uri=context.store(target), size=size)

    def _number_format(self, pattern: str) -> str:
        """Excel's spelling of a Java date pattern. A cell has no zone to show."""

        def spell(found: re.Match[str]) -> str:
            part = found[0]
            if part[0] == "'":
                return f'"{part[1:-1]}"'
            if part[0] in "XxZzVO[]":
                return ""
            return "0" * min(len(part), 3) if part[0] == "S" else _JAVA_FIELDS.get(part, part.lower().replace("u", "y"))

        return re.sub(r"'[^']*'|([A-Za-z\[\]])\1*", spell, pattern) if self.styles else "General"
