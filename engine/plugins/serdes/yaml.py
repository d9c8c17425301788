"""YAML. Each document is a row, as is each item of a document that is a list."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.formats import json, yaml
from engine.plugins.serdes.conversion import Charset, Conversion, Rows


class FromYaml(Conversion):
    charset: Charset = "UTF-8"

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        return yaml.read_rows(source, charset=self.charset)


class ToYaml(Conversion):
    charset: Charset = "UTF-8"

    suffix = ".yaml"

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        return yaml.write_rows(target, rows(), charset=self.charset)


class YamlToIon(FromYaml, tag="io.kestra.plugin.serdes.yaml.YamlToIon"):
    """Convert a YAML file to Ion."""


class IonToYaml(ToYaml, tag="io.kestra.plugin.serdes.yaml.IonToYaml"):
    """Convert an Ion file to YAML, with a document for each row."""


class YamlToJson(FromYaml, tag="io.kestra.plugin.serdes.yaml.YamlToJson"):
    """Convert a YAML file to JSON."""

    jsonl: Annotated[bool, "Write one value a line. If not, write an array, or a lone row as itself."] = False

    def target(self, context: RunContext) -> Path:
        return context.temporary(".jsonl" if self.jsonl else ".json")

    def write(self, target: Path, rows: Rows, context: RunContext) -> int:
        return (json.write_lines if self.jsonl else json.write_document)(target, rows(), charset=self.charset)


class JsonToYaml(ToYaml, tag="io.kestra.plugin.serdes.yaml.JsonToYaml"):
    """Convert a JSON file to YAML, with a document for each row."""

    jsonl: Annotated[bool, "Whether there is one value a line. If not, each item of an array is a row."] = False

    def read(self, source: Path, context: RunContext) -> Iterator[Any]:
        return json.read_rows(source, charset=self.charset, unwrap=not self.jsonl)
