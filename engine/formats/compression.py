"""Compressed streams and archives, read within a bound on how far they may expand."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any

from engine.errors import LimitError
from engine.formats import FormatError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A file may always expand to the first size, and beyond it only by the ratio, which real data stays far below.
FREE_EXPANSION_BYTES = 1 << 30
MAX_EXPANSION_RATIO = 200
MAX_ENTRIES = 100_000

Watch = Callable[[Iterable[bytes]], Iterable[bytes]]
"""Sees the chunks of each file go by, to report progress or to stop the work."""

_CHUNK = 1 << 20
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def check_expansion(size: int, source: Path) -> None:
    """Refuse a file that would fill the disk or the memory."""
    if size > FREE_EXPANSION_BYTES and size > MAX_EXPANSION_RATIO * source.stat().st_size:
        raise LimitError(
            f"the file expands past {FREE_EXPANSION_BYTES >> 20} MiB, to over {MAX_EXPANSION_RATIO} times its size",
            hint="if you trust it, unpack it in a script",
        )


class _Inflating(io.RawIOBase):
    """A zlib stream, for which the standard library has no file class."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._codec = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._codec.eof:
            source = self._codec.unconsumed_tail or self._file.read(_CHUNK)
            if data := self._codec.decompress(source, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not source and not self._codec.eof:
                raise EOFError("it ends early")
        return 0


class _Deflating(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._codec = file, zlib.compressobj()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(self._codec.compress(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            self._file.write(self._codec.flush())
        super().close()


def _through(file: IO[bytes], compression: str | None, mode: Any) -> AbstractContextManager[Any]:
    match compression:
        case "GZIP":
            return gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)
        case "BZIP2":
            return bz2.BZ2File(file, mode)
        case "XZ" | "LZMA":
            return lzma.LZMAFile(file, mode, format=lzma.FORMAT_XZ if compression == "XZ" else lzma.FORMAT_ALONE)
        case "ZSTD":
            return zstd.ZstdFile(file, mode)
        case "DEFLATE":
            return io.BufferedReader(_Inflating(file)) if mode == "rb" else _Deflating(file)
    return nullcontext(file)


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError) as error:  # the last is how zipfile refuses a password or an unknown method
        if getattr(error, "errno", None):  # the disk is at fault, not the file
            raise
        raise FormatError(f"the file cannot be read as {kind}: {str(error).partition(chr(10))[0]}") from None


def _chunks(data: IO[bytes], watch: Watch) -> Iterable[bytes]:
    return watch(iter(lambda: data.read(_CHUNK), b""))


def compress(source: Path, target: Path, compression: str, watch: Watch = iter) -> None:
    with source.open("rb") as data, target.open("wb") as file, _through(file, compression, "wb") as packed:
        packed.writelines(_chunks(data, watch))


def decompress(source: Path, target: Path, compression: str, watch: Watch = iter) -> None:
    with _read_as(compression), source.open("rb") as file, _through(file, compression, "rb") as data:
        _write_within_bound(_chunks(data, watch), target, source, 0)


def _write_within_bound(chunks: Iterable[bytes], target: Path, source: Path, written: int) -> int:
    with target.open("wb") as file:
        for chunk in chunks:
            written += len(chunk)
            check_expansion(written, source)
            file.write(chunk)
    return written


def check_entry_name(name: str) -> None:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.name:
        raise FormatError(f'the archive entry "{name}" would lie outside the archive\'s folder')


def pack(files: Mapping[str, Path], target: Path, algorithm: str, compression: str | None, watch: Watch = iter) -> None:
    """Write each file into an archive under its name."""
    for name in files:
        check_entry_name(name)
    with target.open("wb") as file, _through(file, compression, "wb") as stream:
        if algorithm == "TAR":
            with tarfile.open(fileobj=stream, mode="w|", copybufsize=_CHUNK) as tar:  # type: ignore[call-overload]
                for name, path in files.items():
                    member = tarfile.TarInfo(name)
                    member.size, member.mtime = path.stat().st_size, int(time.time())
                    with path.open("rb") as data:
                        chunks = iter(_chunks(data, watch))
                        tar.addfile(member, SimpleNamespace(read=lambda size, chunks=chunks: next(chunks)))
        else:
            # zipfile goes back to fill in sizes where it can, which no compressed stream allows.
            output = SimpleNamespace(write=stream.write, flush=stream.flush) if compression else stream
            with zipfile.ZipFile(output, "w") as archive:
                for name, path in files.items():
                    entry = zipfile.ZipInfo(name, time.localtime()[:6])
                    entry.file_size, entry.compress_type = path.stat().st_size, zipfile.ZIP_DEFLATED
                    entry.external_attr = 0o644 << 16
                    with path.open("rb") as data, archive.open(entry, "w") as packed:
                        packed.writelines(_chunks(data, watch))


def unpack(
    source: Path, folder: Path, algorithm: str, compression: str | None, watch: Watch = iter
) -> tuple[dict[str, Path], list[str]]:
    """The archive's files by name, and the names of the links and devices that were left out.

    Files are numbered in `folder`: no name in the archive is ever used as a path, so none can lead out of it.
    """
    archive = source
    if compression:
        decompress(source, archive := folder / "archive", compression, watch)
    files, left_out = {}, []
    written = 0
    with _read_as(algorithm):
        for number, (name, data) in enumerate(
            _tar_entries(archive) if algorithm == "TAR" else _zip_entries(archive), 1
        ):
            if number > MAX_ENTRIES:
                raise LimitError(f"the archive has more than {MAX_ENTRIES:,} files")
            check_entry_name(name)
            if data is None:
                left_out.append(name)
            else:
                files[name] = folder / str(number)
                written = _write_within_bound(_chunks(data, watch), files[name], source, written)
    return files, left_out


def _tar_entries(path: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    with tarfile.open(path, "r:", errors="replace") as tar:
        for member in tar:
            if not member.isdir():
                yield member.name, tar.extractfile(member) if member.isfile() else None


def _zip_entries(path: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(entry.file_size for entry in archive.infolist()), path)
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise FormatError(f'the archive entry "{entry.filename}" is protected by a password')
            if not entry.is_dir():
                with archive.open(entry) as data:
                    yield entry.filename, data
