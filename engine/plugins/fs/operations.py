"""What the tasks and triggers of every file system do. A group gives each its `place`."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions.regex import compile_regex, matches
from engine.model.base import Checked, Model
from engine.model.data import to_data
from engine.model.plugin import Event, PollingTrigger
from engine.plugins.common.fetching import structured
from engine.plugins.common.groups import Group, Grouped
from engine.plugins.common.jobs import pause
from engine.plugins.common.objects import KESTRA_MAX_FILES, MaxFiles, Watching, first
from engine.plugins.fs.place import Entry, Place

T = TypeVar("T")

STEADY_SECONDS = 1.0

RegExp = Annotated[str | None, "Only files whose whole path matches this, such as .*\\.csv.", Checked(compile_regex)]
Sort = Annotated[
    Literal["NONE", "LAST_MODIFIED_ASC", "LAST_MODIFIED_DESC", "NAME_ASC", "NAME_DESC"],
    "The order, which decides what maxFiles leaves out. NONE goes by path.",
]


class Placed(Group):
    """Where the files are, and how outputs describe one."""

    __slots__ = ()

    def place(self, context: RunContext) -> Place:
        raise NotImplementedError

    def describe(self, place: Place, entry: Entry, uri: str | None = None) -> Model:
        """`uri` is that of the file's copy in internal storage."""
        raise NotImplementedError


def matching(place: Place, folder: Entry, pattern: str | None, recursive: bool) -> list[Entry]:
    entries = place.files(folder.path, recursive=recursive) if folder.is_folder else [folder]
    return [entry for entry in entries if pattern is None or matches(pattern, entry.path)]


def in_order(entries: list[Entry], sort: str) -> list[Entry]:
    if sort == "NONE":
        return entries
    by_name = sort.startswith("NAME")
    return sorted(
        entries, key=lambda entry: (0 if by_name else entry.modified or 0, entry.name), reverse=sort.endswith("DESC")
    )


class Listing(Placed):
    """Choosing the files of a folder."""

    __slots__ = ()

    from_: Annotated[str, "The folder."]
    reg_exp: RegExp = None
    recursive: Annotated[bool, "Also the files in folders below it."] = False
    max_files: MaxFiles = None

    def chosen(self, place: Place) -> list[Entry]:
        return matching(place, place.existing(place.path(self.from_)), self.reg_exp, self.recursive)


class Collecting(Listing):
    """Choosing files, and clearing them away once they are stored."""

    __slots__ = ()

    action: Annotated[Literal["NONE", "MOVE", "DELETE"], "What to do with each file once it is stored."] = "NONE"
    move_directory: Annotated[str | None, "Where MOVE puts the files, replacing those of the same name."] = None

    def __post_init__(self) -> None:
        if self.action == "MOVE" and not self.move_directory:
            raise ValueError('"action: MOVE" needs "moveDirectory"')

    def chosen(self, place: Place) -> list[Entry]:
        """Without the files that were moved before, if their folder lies in the watched one."""
        entries = super().chosen(place)
        if self.action != "MOVE":
            return entries
        folder, moved = (
            place.path(self.from_).rstrip("/") + "/",
            place.path(self.move_directory or "").rstrip("/") + "/",
        )
        if folder == moved:
            raise TaskError('"moveDirectory" is the same folder as "from"')
        return [entry for entry in entries if not (moved.startswith(folder) and entry.path.startswith(moved))]

    def names(self, place: Place, entries: Sequence[Entry]) -> list[str]:
        """Each file's name, or its path below the folder if another has the same name."""
        counts, folder = Counter(entry.name for entry in entries), place.path(self.from_)
        return [entry.name if counts[entry.name] == 1 else posixpath.relpath(entry.path, folder) for entry in entries]

    def clear_away(self, place: Place, stored: Sequence[Entry]) -> None:
        """A file that has changed since it was listed was still being written, and stays for the next time."""
        if self.action == "NONE" or not stored:
            return
        versions = {entry.path: entry.version for entry in self.chosen(place)}
        for entry, name in zip(stored, self.names(place, stored), strict=True):
            if versions.get(entry.path) != entry.version:
                place.context.log.warn(f"{entry.path} changed after it was read, so it is left alone")
            elif self.action == "DELETE":
                place.remove_file(entry.path)
            else:
                place.move(entry, place.path(f"{self.move_directory}/{name}"), overwrite=True)

    def collect(self, place: Place) -> list[tuple[Entry, str]]:
        """Each file with the URI of its copy."""
        return [(entry, place.keep(entry)) for entry in first(place.context, self.chosen(place), self.max_files)]

    async def finish(self, context: RunContext, entries: Sequence[Entry], output: T) -> T:
        """Clear the files away. If that fails halfway, the outputs still lead to the copies of those that are gone."""
        if self.action != "NONE":
            context.set_outputs(output)
            try:
                await self.place(context).use(lambda place: self.clear_away(place, entries))
            except TaskError as error:
                raise TaskError(error.message, hint=error.hint, outputs=output) from None
        return output


class Verifying(Placed):
    """Fetching one file."""

    __slots__ = ()

    from_: Annotated[str, "The file."]
    validate_checksum: Annotated[bool, "Fail unless the file has the expected checksum."] = False
    checksum_expected: Annotated[str | None, "That checksum, in hexadecimal."] = None
    checksum_algorithm: Annotated[Literal["MD5", "SHA_1", "SHA_256", "SHA_512"], "The kind of checksum."] = "SHA_256"

    def __post_init__(self) -> None:
        if self.validate_checksum and not self.checksum_expected:
            raise ValueError('"validateChecksum" needs "checksumExpected"')

    def fetch(self, place: Place) -> tuple[Entry, str, str]:
        """The file, the URI of its copy, and its checksum."""
        from hashlib import file_digest

        entry = place.existing(place.path(self.from_))
        with (copy := place.fetch(entry)).open("rb") as file:
            checksum = file_digest(file, self.checksum_algorithm.replace("_", "").lower()).hexdigest()
        if self.validate_checksum and checksum != (self.checksum_expected or "").strip().lower():
            raise TaskError(f"{place.uri(entry.path)} has the checksum {checksum}, not {self.checksum_expected}")
        return entry, place.context.store(copy, entry.name), checksum


class Sending(Placed):
    """Writing one stored file."""

    __slots__ = ()

    from_: Annotated[str, "The file to send, such as an earlier task's output."]
    to: Annotated[str | None, "Its new path, or a folder. By default, its own name in the top folder."] = None
    overwrite: Annotated[bool, "Replace a file that is there."] = True

    def send(self, place: Place) -> tuple[Path, str]:
        """The source, and the URI that it went to."""
        source = place.context.path_of(self.from_)
        target = place.destination(self.to or source.name, source.name)
        place.put(source, target, overwrite=self.overwrite)
        return source, place.uri(target)


class SendingMany(Placed):
    """Writing several stored files into a folder."""

    __slots__ = ()

    from_: Annotated[list[str] | dict[str, str] | str, "The files to send: a list, or a map from new names."]
    to: Annotated[str, "The folder."]
    reg_exp: Annotated[str | None, "Only files whose whole URI matches this.", Checked(compile_regex)] = None
    max_files: MaxFiles = None
    overwrite: Annotated[bool, "Replace files that are there."] = True

    class Output(Model):
        files: Annotated[list[str], "Where each file went."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(files=await self.place(context).use(self._send))

    def _send(self, place: Place) -> list[str]:
        context, folder = place.context, place.path(self.to).rstrip("/")
        files = structured(self.from_)
        files = [files] if isinstance(files, str) else files
        named = list(files.items()) if isinstance(files, dict) else [("", uri) for uri in files]
        named = [(name, uri) for name, uri in named if self.reg_exp is None or matches(self.reg_exp, uri)]
        sources: dict[str, Path] = {}
        for name, uri in first(context, named, self.max_files):
            source = context.path_of(uri)
            if not (target := place.path(f"{folder}/{name or source.name}")).startswith(folder + "/"):
                raise TaskError(f'the name "{name}" leads outside {self.to}')
            if sources.setdefault(target, source) != source:
                raise TaskError(f"two files would go to {target}", hint='give "from" as a map from new names')
        for target, source in sources.items():
            place.put(source, target, overwrite=self.overwrite)
        return [place.uri(target) for target in sources]


class Deleting(Placed):
    """Removing a file, a folder, or the files that match."""

    __slots__ = ()

    error_on_missing: Annotated[bool, "Fail if it is not there."] = False
    reg_exp: RegExp = None

    class Output(Model):
        uri: Annotated[str, "What was to be deleted."]
        deleted: Annotated[bool, "Whether anything was."]
        uris: Annotated[list[str], "The files that matched regExp."] = []

    def delete(self, place: Place, written: str, recursive: bool) -> Output:
        if not written.strip():
            raise TaskError("the path to delete is empty")
        uri = place.uri(path := place.path(written))
        if (entry := place.existing(path) if self.error_on_missing else place.stat(path)) is None:
            return self.Output(uri=uri, deleted=False)
        if self.reg_exp is None:
            place.remove(entry, recursive=recursive)
            return self.Output(uri=uri, deleted=True)
        for file in (files := matching(place, entry, self.reg_exp, recursive)):
            place.remove_file(file.path)
        return self.Output(uri=uri, deleted=bool(files), uris=[place.uri(file.path) for file in files])


class Moving(Placed):
    """Renaming a file or a folder."""

    __slots__ = ()

    from_: Annotated[str, "The file or folder."]
    to: Annotated[str, "Its new path. A file may also go into a folder."]
    overwrite: Annotated[bool, "Replace a file that is there."] = False

    def ends(self, place: Place) -> tuple[Entry, str]:
        entry = place.existing(place.path(self.from_))
        return entry, place.path(self.to) if entry.is_folder else place.destination(self.to, entry.name)

    def move(self, place: Place) -> tuple[str, str]:
        entry, target = self.ends(place)
        place.move(entry, target, overwrite=self.overwrite)
        return place.uri(entry.path), place.uri(target)


class FileTrigger(Watching, Collecting, PollingTrigger, metaclass=Grouped):
    """A file that stays is remembered by its version. One that is to go is `owed` its action until it has had it."""

    sort: Sort = "NONE"

    class Output(Model):
        files: Annotated[list[dict[str, Any]], "Each file as Downloads gives it, with its changeType."]

    async def poll(self, context: RunContext) -> Event | None:
        fired, files = await self.place(context).use(self._look)

        async def acknowledge() -> None:
            await self.place(context).use(lambda place: self._settle(place, fired))

        return Event(self.Output(files=files), None if self.action == "NONE" else acknowledge) if fired else None

    def _look(self, place: Place) -> tuple[list[Entry], list[dict[str, Any]]]:
        context = place.context
        if place.stat(place.path(self.from_)) is None:
            context.log.debug(f"{self.from_} does not exist yet")
            return [], []
        entries, owed = self.chosen(place), context.memory.get("owed", {})
        # An action that failed, or that a crash cut short, is made up for without a second execution.
        self._settle(place, [entry for entry in entries if owed.get(entry.path) == entry.version])
        entries = [entry for entry in entries if owed.get(entry.path) != entry.version]
        changes = self.changes(context, {entry.path: entry.version for entry in entries})
        fired = in_order([entry for entry in entries if entry.path in changes], self.sort)
        fired = self._steady(place, fired)[: self.max_files or KESTRA_MAX_FILES]
        files = [
            to_data(self.describe(place, entry, place.keep(entry))) | {"changeType": changes[entry.path]}
            for entry in fired
        ]
        versions = {entry.path: entry.version for entry in fired}
        if self.action == "NONE":
            self.remember(context, versions)
        else:
            context.memory["owed"] = versions
        return fired, files

    def _steady(self, place: Place, entries: list[Entry]) -> list[Entry]:
        """Those that a second look finds unchanged. The others are still being written."""
        if not entries:
            return []
        pause(place.context, STEADY_SECONDS)
        versions = {entry.path: entry.version for entry in self.chosen(place)}
        return [entry for entry in entries if versions.get(entry.path) == entry.version]

    def _settle(self, place: Place, entries: list[Entry]) -> None:
        self.clear_away(place, entries)
        place.context.memory["owed"] = {}
