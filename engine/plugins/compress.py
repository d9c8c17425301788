"""Compressed files and archives."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from engine.execution.context import RunContext
from engine.model.base import Lacking, Model
from engine.model.plugin import Task
from engine.plugins.common.progress import Progress

_SUFFIXES = {"GZIP": ".gz", "BZIP2": ".bz2", "XZ": ".xz", "LZMA": ".lzma", "DEFLATE": ".zz", "ZSTD": ".zst"}

Compression = Literal["GZIP", "BZIP2", "XZ", "LZMA", "DEFLATE", "ZSTD"]
_OTHER_COMPRESSIONS = Lacking(("BROTLI", "DEFLATE64", "LZ4BLOCK", "LZ4FRAME", "SNAPPY", "SNAPPYFRAME", "Z"))
_OTHER_ARCHIVES = Lacking(("AR", "ARJ", "CPIO", "DUMP"))


class FileTask(Task):
    from_: Annotated[str, "The URI of the file."]
    compression: Annotated[Compression, "The method of compression.", _OTHER_COMPRESSIONS]

    has_effects = False

    class Output(Model):
        uri: Annotated[str, "The new file."]

    def convert(self, context: RunContext, source: Path) -> str:
        raise NotImplementedError

    async def run(self, context: RunContext) -> Output:
        return self.Output(uri=await context.blocking(self.convert, context, context.path_of(self.from_)))


class FileCompress(FileTask, tag="io.kestra.plugin.compress.FileCompress"):
    """Compress one file."""

    def convert(self, context: RunContext, source: Path) -> str:
        from engine.formats.compression import compress

        compress(source, target := context.temporary(), self.compression, Progress(context, "compressed").chunks)
        return context.store(target, source.name + _SUFFIXES[self.compression])


class FileDecompress(FileTask, tag="io.kestra.plugin.compress.FileDecompress"):
    """Decompress one file."""

    def convert(self, context: RunContext, source: Path) -> str:
        from engine.formats.compression import decompress

        decompress(source, target := context.temporary(), self.compression, Progress(context, "unpacked").chunks)
        return context.store(target, source.name.removesuffix(_SUFFIXES[self.compression]).lstrip(".") or None)


class ArchiveTask(Task):
    algorithm: Annotated[Literal["ZIP", "JAR", "TAR"], "The kind of archive.", _OTHER_ARCHIVES]
    compression: Annotated[
        Compression | None, "How the whole archive is compressed, as GZIP for a .tar.gz.", _OTHER_COMPRESSIONS
    ] = None

    has_effects = False


class ArchiveCompress(ArchiveTask, tag="io.kestra.plugin.compress.ArchiveCompress"):
    """Pack files into an archive."""

    from_: Annotated[dict[str, str] | list[dict[str, str]], "The URI of each file, by its name in the archive."]

    class Output(Model):
        uri: Annotated[str, "The archive."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(uri=await context.blocking(self._pack, context))

    def _pack(self, context: RunContext) -> str:
        from engine.formats.compression import pack

        listed = self.from_ if isinstance(self.from_, list) else [self.from_]
        files = {name: context.path_of(uri) for some in listed for name, uri in some.items()}
        target = context.temporary(f".{self.algorithm.lower()}{_SUFFIXES.get(self.compression or '', '')}")
        pack(files, target, self.algorithm, self.compression, Progress(context, "packed").chunks)
        return context.store(target)


class ArchiveDecompress(ArchiveTask, tag="io.kestra.plugin.compress.ArchiveDecompress"):
    """Store each file of an archive."""

    from_: Annotated[str, "The URI of the archive."]

    class Output(Model):
        files: Annotated[dict[str, str], "The URI of each file, by its name in the archive."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(files=await context.blocking(self._unpack, context, context.path_of(self.from_)))

    def _unpack(self, context: RunContext, source: Path) -> dict[str, str]:
        from engine.formats.compression import unpack

        (folder := context.temporary()).mkdir()
        paths, left_out = unpack(source, folder, self.algorithm, self.compression, Progress(context, "unpacked").chunks)
        if left_out:
            context.log.warn(f"left out {len(left_out)} links or devices, such as {left_out[0]}")
        context.metric("size", sum(path.stat().st_size for path in paths.values()))
        context.metric("count", len(paths))
        files = {}
        for name, path in paths.items():
            context.checkpoint()
            files[name] = context.store(path, PurePosixPath(name).name.replace(" ", "_"))
        return files
