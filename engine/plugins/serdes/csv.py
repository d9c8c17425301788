"""CSV."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.expressions.values import java_text
from engine.formats import csv, json
from engine.model.base import NOT_NEGATIVE, POSITIVE, Checked
from engine.plugins.common.zones import TimeZoneId, zone_of
from engine.plugins.serdes.conversion import Charset, Conversion, OnBadLines, Rows, bad_row_handler

# An optional part of a Java pattern that holds a zone or an offset, which a local time has none of.
_OPTIONAL_ZONE = re.compile(r"\[[^\[\]]*[XxZzVO][^\[\]]*\]")
# Python writes these two itself, several times as fast as a pattern is followed.
_ISO_DATE, _ISO_DATETIME = "yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss.SSS[XXX]"


def _check_character(text: str) -> None:
    if len(text) != 1 or text in "\r\n":
        raise ValueError('it must be one character, and no line end; write a tab as "\\t", in double quotes')


def _check_line_end(text: str) -> None:
    if text not in ("\n", "\r\n", "\r"):
        raise ValueError('it must be "\\n", "\\r\\n" or "\\r", in double quotes')


_CHARACTER = Checked(_check_character)
Quote = Annotated[str, "The character that quotes a field.", _CHARACTER]


class CsvToIon(Conversion, tag="io.kestra.plugin.serdes.csv.CsvToIon"):
    """Convert a CSV file to Ion. Every value is text, save that \\N is null."""

    header: Annotated[bool, "Whether the first line names the fields. Without one, each row is a list."] = True
    field_separator: Annotated[str | None, "The character between fields. By default, a comma.", _CHARACTER] = None
    text_delimiter: Quote = '"'
    charset: Charset = "UTF-8"
    skip_rows: Annotated[int, "How many rows to pass over, after the header.", NOT_NEGATIVE] = 0
    skip_empty_rows: Annotated[bool | None, "Leave out rows that have no value. By default, under a header."] = None
    on_bad_lines: OnBadLines = "ERROR"
    on_empty_header: Annotated[
        Literal["DROP", "RENAME"] | None, "For columns with no name: leave out those at the end, or call each col_N."
    ] = None
    allow_extra_chars_after_closing_quote: Annotated[bool, "Keep text that follows a closing quote."] = False
    max_field_size: Annotated[int, "The most characters in one field.", POSITIVE] = csv.MAX_FIELD_SIZE
    max_buffer_size: Annotated[int, "A second bound on a field; the lower of the two holds.", POSITIVE] = (
        csv.MAX_FIELD_SIZE
    )

    obsolete = {"errorOnDifferentFieldCount": "onBadLines decides that"}

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        layout = csv.Layout(
            charset=self.charset,
            separator=self.field_separator,
            quote=self.text_delimiter,
            header=self.header,
            unnamed_columns=self.on_empty_header,
            skip_rows=self.skip_rows,
            skip_empty_rows=self.skip_empty_rows,
            text_after_quote=self.allow_extra_chars_after_closing_quote,
            max_field_size=min(self.max_field_size, self.max_buffer_size, 2**31 - 1),
            on_bad_line=bad_row_handler(self.on_bad_lines, context),
            warn=context.log.warn,
        )
        return csv.read_rows(source, layout)


class IonToCsv(Conversion, tag="io.kestra.plugin.serdes.csv.IonToCsv"):
    """Convert an Ion file to CSV."""

    header: Annotated[bool, "Name the fields on the first line."] = True
    field_separator: Annotated[str, "The character between fields.", _CHARACTER] = ","
    text_delimiter: Quote = '"'
    line_delimiter: Annotated[str, "What ends a line.", Checked(_check_line_end)] = "\n"
    charset: Charset = "UTF-8"
    quote_mode: Annotated[csv.Quoting | None, "Which fields to quote. By default, those that need it."] = None
    always_delimit_text: Annotated[bool, "The old way to write quoteMode: ALWAYS."] = False
    date_format: Annotated[str, "The Java pattern for dates."] = _ISO_DATE
    time_format: Annotated[str, "The Java pattern for times of day."] = "HH:mm:ss[XXX]"
    date_time_format: Annotated[str, "The Java pattern for dates with a time."] = _ISO_DATETIME
    time_zone_id: TimeZoneId = None

    suffix = ".csv"

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        style = csv.Style(
            cell_text=self._cell_text(),
            charset=self.charset,
            separator=self.field_separator,
            quote=self.text_delimiter,
            line_end=self.line_delimiter,
            header=self.header,
            quoting=self.quote_mode or ("ALWAYS" if self.always_delimit_text else "REQUIRED"),
        )
        return csv.write_rows(target, rows, style)

    def _cell_text(self) -> Callable[[Any], str]:
        from engine.expressions.java.date_format import format_date

        zone = zone_of(self.time_zone_id)
        local_datetime, local_time = (_OPTIONAL_ZONE.sub("", p) for p in (self.date_time_format, self.time_format))

        def text_of(value: Any) -> str:
            if isinstance(value, datetime):
                moment = value.astimezone(zone) if value.tzinfo else value
                if self.date_time_format == _ISO_DATETIME:
                    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
                if moment.tzinfo:
                    return format_date(moment, self.date_time_format)
                return format_date(moment.replace(tzinfo=UTC), local_datetime)
            if isinstance(value, date):
                if self.date_format == _ISO_DATE:
                    return value.isoformat()
                return format_date(datetime.combine(value, time(), UTC), self.date_format)
            if isinstance(value, time):
                moment = datetime.combine(date(1970, 1, 1), value, value.tzinfo or UTC)
                return format_date(moment, self.time_format if value.tzinfo else local_time)
            return json.dumps(value).strip('"') if isinstance(value, dict | list | bytes) else java_text(value)

        return text_of
