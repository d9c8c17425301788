"""XML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import field

from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import Model
from engine.model.data import to_data
from engine.plugins.serdes.conversion import Charset, Conversion, Rows
from engine.plugins.serdes.json import OffsetZoneId, in_zone


class ParserConfiguration(Model):
    force_list: Annotated[list[str], "Elements that become a list even where there is only one."] = []


class XmlToIon(Conversion, tag="io.kestra.plugin.serdes.xml.XmlToIon"):
    """Convert an XML file to Ion. Attributes and children become fields, and an element's own text `content`."""

    query: Annotated[str | None, "The path of the elements that are the rows, such as /catalog/book."] = None
    charset: Charset = "UTF-8"
    parser_configuration: Annotated[ParserConfiguration, "How elements become fields."] = field(
        default_factory=ParserConfiguration
    )

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        from engine.formats import xml

        found = False
        lists = self.parser_configuration.force_list
        for row in xml.read_rows(source, charset=self.charset, query=self.query, force_list=lists):
            found = True
            yield row
        if self.query and not found:
            context.log.warn(f"no element is at {self.query}; the path must name each element from the root down")


class IonToXml(Conversion, tag="io.kestra.plugin.serdes.xml.IonToXml"):
    """Convert an Ion file to XML, with an `item` element for each row."""

    root_name: Annotated[str, "The name of the outermost element."] = "items"
    charset: Charset = "UTF-8"
    time_zone_id: OffsetZoneId = None

    suffix = ".xml"

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        from engine.formats import xml

        return xml.write_rows(
            target,
            in_zone(rows(), self.time_zone_id),
            root=self.root_name,
            text_of=lambda value: to_text(to_data(value)),
            charset=self.charset,
        )
