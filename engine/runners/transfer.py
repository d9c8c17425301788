"""Copying files into a container and back, as tar streams.

A copy works with any daemon, rootless or remote, and what comes back belongs to the user, whoever wrote it.
"""

import io
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from engine.execution.context import RunContext
from engine.limits import MIB
from engine.paths import inside, remove_tree


def write_archive(context: RunContext, archive: Path, sources: Mapping[str, Path]) -> None:
    """Pack each path under its name. The container's user is not known, so anyone in it may change them."""

    archive.touch()
    all_are_private = not archive.stat().st_mode & 0o044  # by the user's umask

    def opened(member: tarfile.TarInfo) -> tarfile.TarInfo:
        context.checkpoint()
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        # ssh and others refuse a key that is open to all, and a file made private was meant to be.
        if member.isdir() or all_are_private or member.mode & 0o044:
            member.mode |= 0o777 if member.mode & 0o100 else 0o666
        return member

    with tarfile.open(archive, "w", copybufsize=MIB) as tar:  # type: ignore[call-overload]
        for name, path in sources.items():
            tar.add(path, name, filter=opened)


def unpack(context: RunContext, chunks: Iterator[bytes], folder: Path) -> None:
    """Unpack the archive of one folder into `folder`. No name or link in it can make a write land outside."""
    with tarfile.open(fileobj=io.BufferedReader(_Chunks(chunks), MIB), mode="r|", bufsize=64 * 1024) as tar:
        for member in tar:
            context.checkpoint()
            name = Path(member.name.partition("/")[2])
            if name.name in ("", ".."):
                continue
            target = inside(folder, str(name.parent)) / name.name
            if target.is_dir() and not target.is_symlink():
                if member.isdir():
                    continue
                remove_tree(target)
            target.unlink(missing_ok=True)
            if member.isdir():
                target.mkdir()
            elif member.issym():
                target.symlink_to(member.linkname)
            elif member.islnk():
                shutil.copy(inside(folder, member.linkname.partition("/")[2]), target)
            elif member.isfile() and (content := tar.extractfile(member)):
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(member.mode & 0o755 | 0o600)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
