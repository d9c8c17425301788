"""One run of a script: its commands, files and variables, and the place where it runs."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from engine.execution.context import RunContext
from engine.execution.files import copy_file
from engine.model.base import Later
from engine.model.data import new_id
from engine.paths import remove_tree
from engine.runners.options import DockerOptions
from engine.runners.output import Printed
from engine.runners.process import run_process

T = TypeVar("T")

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")
_HOLD = "read -r _ || exit; exec </dev/null; "


class Container(Struct):
    """A container yet to be made: on which daemon, from which image, and how."""

    host: str
    image: str
    options: DockerOptions
    keeps_entry_point: bool = False


class Job:
    """A task fills this in, and then runs it. It runs as a local process unless it has a container."""

    def __init__(self, context: RunContext, container: Container | None) -> None:
        self.context, self.container = context, container
        self.folder = context.folder
        self.name = new_id()[:10]
        self.variables: dict[str, object] = {
            "workingDir": str(self.folder),
            "outputDir": f"{self.folder}/outputs-{self.name}",
        }
        self.env: dict[str, str] = {} if container else context.environment
        self.env["WORKING_DIR"] = str(self.folder)
        self.input_files: dict[str, str] = {}
        self.has_output_folder = False
        self.before: list[str] = []
        self.commands: list[str] = []
        self.texts: list[str] = []
        """Every command and script, for telling what they need."""
        self.archives: list[Path] = []
        """Tar files to unpack at the container's root."""
        self.printed = Printed(context)
        self.container_id: str | None = None
        self.wanted_files: dict[str, Path] = {}
        """The stored files that the commands name, and where `fetch_files` puts each."""
        self._own_files: list[Path] = []
        self._shell_call: list[str] = []

    def resolve(self, later: Later[T] | None, default: T) -> T:
        """Render a property that may read `workingDir` and `outputDir`."""
        return default if later is None else self.context.resolve(later, **self.variables)

    def lines(self, later: Later[list[str]] | None) -> list[str]:
        return [self.localise(line) for line in self.resolve(later, [])]

    def text(self, later: Later[str]) -> str:
        return self.localise(self.resolve(later, ""))

    def localise(self, text: str) -> str:
        """A command or script with the path of a local copy in place of each `kestra://` URI."""
        if "kestra://" in text:
            text = re.sub(r"kestra://[-\w.+~#=/%]*[\w=]", self._want_file, text)
        self.texts.append(text)
        return text

    def fetch_files(self) -> None:
        for uri, target in self.wanted_files.items():
            copy_file(self.context.path_of(uri), target)

    def set_env(self, variables: Mapping[str, str | None]) -> None:
        """Set those that have a value."""
        self.env |= {name: value for name, value in variables.items() if value}

    async def isolate_pip(self) -> None:
        """Send a local `pip install` to an environment of the job's own."""
        if not self.container and any("pip" in text and re.search(r"\bpip3? +install\b", text) for text in self.texts):
            from engine.runners.python import equip_python

            await equip_python(self)

    def own_path(self, suffix: str = "", *, name: str = "", hidden: bool = False) -> Path:
        """A path that is cleared before outputs are collected. A hidden one lies beside the working folder."""
        name = name or f"{self.name}{len(self._own_files)}{suffix}"
        self._own_files.append(self.context.run.engine.scratch / name if hidden else self.folder / name)
        return self._own_files[-1]

    def write(self, text: str, suffix: str = "", *, hidden: bool = False) -> Path:
        path = self.own_path(suffix, hidden=hidden)
        path.write_bytes(text.encode(errors="replace"))
        return path

    def through(self, interpreter: Sequence[str], commands: Sequence[str], *, fail_fast: bool) -> list[str]:
        """The arguments with which an interpreter such as `sh -c` runs commands. Any user can read them in `ps`."""
        text, flag = "\n".join(commands), interpreter[-1]
        names = {word.rpartition("/")[2] for word in interpreter}
        if "pwsh" in names:
            options = "$ErrorActionPreference = 'Stop'; " if fail_fast else ""
            # As with -Command itself, the outcome of the last command is the outcome of all.
            script = self.write(f"{options}{text}\nif (-not $?) {{ exit 1 }}", ".ps1", hidden=True)
            return [*(word for word in interpreter if word.lower() not in ("-c", "-command")), "-File", str(script)]
        if flag.endswith("c") and not names.isdisjoint(_SHELLS):
            script = self.write(text, ".sh", hidden=True)
            self._shell_call = [*interpreter, f"{'set -e; ' if fail_fast else ''}. {quoted(script)}"]
            return self._shell_call
        if self.context.run.masker.holds(text) and flag in ("-c", "-e", "--eval"):
            return [*interpreter[:-1], str(self.write(text))]
        return [*interpreter, text]

    async def run(self, arguments: Sequence[str]) -> int:
        """Give the exit code."""
        context, printed = self.context, self.printed
        place = self.folder, self.env, printed.stdout.feed, printed.stderr.feed
        try:
            if self.container is None and arguments == self._shell_call and arguments[1:-1] == ["-c"]:
                # A shell takes as long to start as the disk does to sync, so it starts first and waits for the word.
                held = [*arguments[:-1], _HOLD + arguments[-1]]
                return await run_process(context, held, *place, release_after=context.sync_start)
            await context.sync_start()
            if self.container is None:
                return await run_process(context, arguments, *place)
            from engine.runners.containers import run_container

            hidden = [path for path in self._own_files if path.parent != self.folder and path.is_file()]
            return await run_container(self, self.container, arguments, hidden)
        finally:
            printed.close()

    def clear(self) -> None:
        """Remove the rendered scripts, so that no glob of `outputFiles` stores a secret."""
        while self._own_files:
            path = self._own_files.pop()
            try:
                path.unlink(missing_ok=True)
            except OSError:
                remove_tree(path)

    def _want_file(self, match: re.Match[str]) -> str:
        if match[0] not in self.wanted_files:
            self.wanted_files[match[0]] = self.own_path("".join(Path(match[0]).suffixes[-2:]))
        return str(self.wanted_files[match[0]])


def quoted(word: object) -> str:
    """One word for a shell."""
    return "'" + str(word).replace("'", "'\\''") + "'"
