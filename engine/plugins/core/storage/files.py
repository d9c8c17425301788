"""Writing, measuring, joining, cutting and reversing stored files."""

import re
import shutil
from pathlib import Path
from typing import Annotated

from engine.execution.context import RunContext
from engine.execution.files import place_input_files, store_output_files
from engine.formats import ion, splitting
from engine.formats.text import codec_name, reading, writing
from engine.model.base import POSITIVE, Checked, Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress


def _check_extension(text: str) -> None:
    if not re.fullmatch(r"[^/\0]{0,100}", text):
        raise ValueError("it must be the end of a file's name, such as .csv")


Extension = Annotated[str, "The end of the new file's name, with its dot.", Checked(_check_extension)]
Separator = Annotated[str, "What to write after each line."]


class Stored(Model):
    uri: Annotated[str, "The new file."]


class FileTask(Task):
    """A task that makes one file."""

    has_effects = False

    class Output(Stored):
        pass

    def make(self, context: RunContext) -> Path:
        raise NotImplementedError

    async def run(self, context: RunContext) -> Output:
        return self.Output(uri=await context.blocking(lambda: context.store(self.make(context))))


class Write(FileTask, tag="io.kestra.plugin.core.storage.Write"):
    """Store text as a file."""

    content: Annotated[str, "The text."]
    extension: Extension = ".tmp"

    def make(self, context: RunContext) -> Path:
        (target := context.temporary(self.extension)).write_bytes(self.content.encode(errors="replace"))
        return target


class Concat(FileTask, tag="io.kestra.plugin.core.storage.Concat"):
    """Join files into one."""

    files: Annotated[list[str], "The URIs of the files, in order."]
    separator: Annotated[str, "What to write after each file."] = ""
    extension: Extension = ".tmp"

    def make(self, context: RunContext) -> Path:
        sources = [context.path_of(uri) for uri in self.files]
        with (target := context.temporary(self.extension)).open("wb") as joined:
            for source in sources:
                context.checkpoint()
                if splitting.is_binary_ion(source):  # flowdeck's own Ion is text, and the two cannot share a file
                    joined.writelines(line + b"\n" for line in splitting.lines_of(source))
                else:
                    with source.open("rb") as file:
                        shutil.copyfileobj(file, joined, 1 << 20)
                joined.write(self.separator.encode())
        return target


class Reverse(FileTask, tag="io.kestra.plugin.core.storage.Reverse"):
    """Write a file's lines from last to first."""

    from_: Annotated[str, "The URI of the file."]
    separator: Separator = "\n"
    charset: Annotated[str, "The file's encoding.", Checked(codec_name)] = "UTF-8"

    def make(self, context: RunContext) -> Path:
        source = context.path_of(self.from_)
        plain = context.temporary()  # as UTF-8 text, in which lines can be found from any place
        if splitting.is_binary_ion(source):
            ion.write_rows(plain, ion.read_rows(source))
        else:
            with reading(source, self.charset) as text, writing(plain) as copy:
                shutil.copyfileobj(text, copy)
        lines = Progress(context, "reversed").rows(splitting.reversed_lines(plain))
        with writing(target := context.temporary(source.suffix), self.charset) as file:
            file.writelines(line.decode() + self.separator for line in lines)
        plain.unlink()
        return target


class Split(Task, tag="io.kestra.plugin.core.storage.Split"):
    """Cut a file into smaller ones, between lines."""

    from_: Annotated[str, "The URI of the file."]
    rows: Annotated[int | None, "How many lines each part has.", POSITIVE] = None
    bytes: Annotated[str | None, "The size at which a part ends, such as 10MB.", Checked(splitting.parse_size)] = None
    partitions: Annotated[int | None, "How many parts to deal the lines into, in turn.", POSITIVE] = None
    regex_pattern: Annotated[str | None, "Lines go together if its first group is the same; others are left out."] = (
        None
    )
    separator: Separator = "\n"

    has_effects = False

    class Output(Model):
        uris: Annotated[list[str], "The parts."]

    def __post_init__(self) -> None:
        if (self.rows, self.bytes, self.partitions, self.regex_pattern) == (None,) * 4:
            raise ValueError('it needs "rows", "bytes", "partitions" or "regexPattern"')

    async def run(self, context: RunContext) -> Output:
        return self.Output(uris=await context.blocking(self._split, context, context.path_of(self.from_)))

    def _split(self, context: RunContext, source: Path) -> list[str]:
        def new_path() -> Path:
            context.checkpoint()
            return context.temporary(source.suffix)

        parts = splitting.split_file(
            source,
            new_path,
            rows=self.rows,
            size=None if self.bytes is None else splitting.parse_size(self.bytes),
            partitions=self.partitions,
            pattern=self.regex_pattern,
            separator=self.separator,
        )
        uris = []
        for part in parts:
            context.checkpoint()
            uris.append(context.store(part))
        return uris


class Size(Task, tag="io.kestra.plugin.core.storage.Size"):
    """Measure a file."""

    uri: Annotated[str, "The URI of the file."]

    has_effects = False

    class Output(Model):
        size: Annotated[int, "Its size in bytes."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(size=context.path_of(self.uri).stat().st_size)


class LocalFiles(Task, tag="io.kestra.plugin.core.storage.LocalFiles"):
    """Put files in a WorkingDirectory, or store files from it. Newer flows use its inputFiles and outputFiles."""

    inputs: Annotated[dict[str, str], "Files to put there: each name with a URI or content."] = {}
    outputs: Annotated[list[str], "Globs of the files to store."] = []

    runs_on_owner = True

    class Output(Model):
        uris: Annotated[dict[str, str], "The URI of each stored file, by its path."]

    async def run(self, context: RunContext) -> Output:
        def work() -> dict[str, str]:
            place_input_files(context, context.folder, self.inputs)
            return store_output_files(context, context.folder, self.outputs)

        return self.Output(uris=await context.blocking(work))
