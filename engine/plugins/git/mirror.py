"""Copying flows and files between a checkout and the workspace, without losing anyone's work.

The store remembers what each file held when it was last in step with a repository. A file that has changed here
since is neither overwritten nor deleted, and nothing is deleted, here or in git, that was never in step.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import file_digest
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct

from engine.errors import TaskError
from engine.execution.files import copy_file, matching_namespace_files
from engine.model.problems import Source
from engine.model.records import State
from engine.paths import glob_matcher, inside
from engine.plugins.common.fetching import fetch_rows
from engine.plugins.git.repository import Repository

_GIT_FILES = (".gitignore", ".gitkeep", ".kestraignore")
_NAMESPACE = re.compile(r"(?m)^(namespace *:[ \t]*[\"']?)[\w.-]*")


class InStep(Struct):
    path: str
    digest: str


class Pair(Struct):
    """A file in git and its counterpart here. `content` is what to write on the receiving side."""

    git_path: str
    local: Path
    content: Path
    details: dict[str, Any] = {}
    digest: str | None = None
    """Of the local file once they are in step. It is taken early, so that an edit meanwhile counts as a change."""


class Mirror:
    """The methods that are not coroutines block."""

    def __init__(self, repository: Repository, *, dry_run: bool) -> None:
        self.repository, self.context, self.dry_run = repository, repository.context, dry_run
        self.rows: list[dict[str, Any]] = []
        """What `take` and `prune` did to each file."""
        self._workspace = self.context.workspace
        self._shelf = self._workspace.store.shelf("git-sync", InStep)
        self._prefix = repository.url.rstrip("/").removesuffix(".git") + " "

    def directory(self, name: str | None) -> Path:
        return inside(self.repository.folder, (name or ".").strip("/") or ".")

    def store_report(self, rows: Iterable[dict[str, Any]]) -> str:
        return str(fetch_rows(self.context, rows, "STORE").uri)

    # From git

    async def names_in(self, folder: Path) -> list[str]:
        names = await self.repository.files_in(folder, ".kestraignore")
        return sorted(name for name in names if PurePosixPath(name).name not in _GIT_FILES)

    def incoming_flows(
        self, folder: Path, names: Iterable[str], namespace_of: Callable[[str, str], str], skip_invalid: bool
    ) -> list[Pair]:
        """`namespace_of` takes a file's name and its own namespace. Every flow is checked before any is written."""
        saved = {(file.namespace, file.id): file.path for file in self._workspace.flows.scan()}
        pairs: dict[Path, Pair] = {}
        for name in (name for name in names if name.endswith((".yml", ".yaml"))):
            path = inside(folder, name)
            text = Source.read(path).text
            own = _NAMESPACE.search(text)
            text = _in_namespace(text, namespace_of(name, own[0].removeprefix(own[1]) if own else ""))
            document = self._workspace.load(Source(text))
            if document.errors:
                fault = f"the flow {self._git_path(path)} is not valid: {document.errors[0].message}"
                if not skip_invalid:
                    raise TaskError(fault)
                self.context.log.warn(fault)
                continue
            flow = document.flow
            local = saved.get((flow.namespace, flow.id)) or inside(
                self._workspace.root, f"{flow.namespace}/{flow.id}.yaml"
            )
            if local in pairs:
                raise TaskError(f'both {pairs[local].git_path} and {self._git_path(path)} define the flow "{flow.id}"')
            details = {"namespace": flow.namespace, "flowId": flow.id}
            pairs[local] = Pair(self._git_path(path), local, self._written(text), details)
        return list(pairs.values())

    def incoming_files(self, folder: Path, names: Iterable[str], namespace: str, under: str = "") -> list[Pair]:
        pairs = []
        for name in names:
            target = PurePosixPath("/", under, name)
            if _is_private(target):
                self.context.log.warn(f"{name} is left out: it would change this workspace's settings")
            elif (path := inside(folder, name)).is_file():
                local = self._workspace.files.path(namespace, str(target))
                pairs.append(Pair(self._git_path(folder / name), local, path, {"kestraPath": str(target)}))
        return pairs

    def take(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            self.context.checkpoint()
            here, known = _digest(pair.local), self._shelf.get(self._prefix + pair.git_path)
            pair.digest = _digest(pair.content)
            if here == pair.digest:
                state = "UNCHANGED"
            elif here is None:
                state = "ADDED"
            elif known and known.digest == here:
                state = "UPDATED" if "flowId" in pair.details else "OVERWRITTEN"
            else:
                self._keep(pair.local, {"gitPath": pair.git_path, **pair.details}, "delete it to take git's version")
                continue
            if not self.dry_run:
                if state != "UNCHANGED":
                    self._workspace.files.replace(pair.local, pair.content)
                self.remember([pair])
            revision = {"revision": self._revision(pair)} if "flowId" in pair.details and not self.dry_run else {}
            self._report(state, pair.local, {"gitPath": pair.git_path, **pair.details, **revision})

    def prune(self, folder: Path, pairs: Iterable[Pair]) -> None:
        """Move to the trash what came from this folder and has gone from it."""
        present = {pair.local for pair in pairs} | {self.context.run.document.source.path}
        for git_path, known in self._known_under(folder):
            local = self._workspace.root / known.path
            if local in present or (self.repository.folder / git_path).exists() or not local.exists():
                continue
            if _digest(local) != known.digest:
                self._keep(local, {}, "it has gone from git")
                continue
            if not self.dry_run:
                self._workspace.files.discard(local)
                self.forget([git_path])
            self._report("DELETED", local, {"kestraPath": f"/{known.path}"})

    # To git

    def outgoing_flows(
        self, folder: Path, namespace: str, target: str, globs: Sequence[str], children: bool
    ) -> list[Pair]:
        pairs, is_wanted = [], glob_matcher(globs or ["**"])
        for file in self._workspace.flows.scan():
            if (file.namespace == namespace or (children and file.namespace.startswith(f"{namespace}."))) and is_wanted(
                file.id
            ):
                self._workspace.flows.find(file.namespace, file.id)  # refuses a flow that two files define
                rest = file.namespace.removeprefix(namespace)
                path = folder.joinpath(*rest.split("."), f"{file.id}.yml")
                path = path.with_suffix(".yaml") if path.with_suffix(".yaml").exists() else path
                digest = _digest(file.path)
                text = _in_namespace(Source.read(file.path).text, target + rest)
                pairs.append(Pair(self._git_path(path), file.path, self._written(text), digest=digest))
        return pairs

    async def outgoing_files(self, folder: Path, namespace: str, globs: Sequence[str]) -> list[Pair]:
        """Not flows, and not what the workspace's own `.gitignore` keeps out of git."""
        source = self._workspace.files.folder(namespace)
        shown = await self.repository.files_in(source, ".gitignore")
        shown &= await self.repository.files_in(source, ".kestraignore")
        flows = {file.path for file in await self.context.blocking(self._workspace.flows.scan)}
        names = await self.context.blocking(matching_namespace_files, self.context, namespace, globs)
        return [
            Pair(self._git_path(folder / name), source / name, source / name)
            for name in names
            if name in shown and source / name not in flows and not _is_private(PurePosixPath(name))
        ]

    def give(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            self.context.checkpoint()
            path = inside(self.repository.folder, pair.git_path)
            path.parent.mkdir(parents=True, exist_ok=True)
            copy_file(pair.content, path)
            pair.digest = pair.digest or _digest(path)

    def withdraw(self, folder: Path, globs: Sequence[str]) -> list[str]:
        """Delete from the checkout what was in step with a file that has since been deleted here, and name it."""
        is_wanted, withdrawn = glob_matcher(globs or ["**"]), []
        for git_path, known in self._known_under(folder):
            path = PurePosixPath(git_path)
            if (
                any(map(is_wanted, (git_path, path.name, path.stem)))
                and not (self._workspace.root / known.path).exists()
            ):
                inside(self.repository.folder, git_path).unlink(missing_ok=True)
                withdrawn.append(git_path)
        return withdrawn

    def forget(self, git_paths: Iterable[str]) -> None:
        for git_path in git_paths:
            self._shelf.delete(self._prefix + git_path)

    def remember(self, pairs: Iterable[Pair]) -> None:
        root = self._workspace.root
        for pair in pairs:
            key = self._prefix + pair.git_path
            name = pair.local.relative_to(root) if pair.local.is_relative_to(root) else pair.local
            if (known := InStep(str(name), pair.digest or "")) != self._shelf.get(key):
                self._shelf.put(key, known)

    def _known_under(self, folder: Path) -> Iterator[tuple[str, InStep]]:
        start = self._prefix + f"{self._git_path(folder)}/".removeprefix("./")
        for key, known in self._shelf.items().items():
            if key.startswith(start):
                yield key.removeprefix(self._prefix), known

    def _git_path(self, path: Path) -> str:
        return str(path.relative_to(self.repository.folder))

    def _written(self, text: str) -> Path:
        path = self.repository.temporary()
        path.write_bytes(text.encode())
        return path

    def _revision(self, pair: Pair) -> int:
        names = pair.details["namespace"], pair.details["flowId"]
        return self._workspace.store.revisions.record(*names, Source.read(pair.local).text)

    def _keep(self, local: Path, details: dict[str, Any], advice: str) -> None:
        self.context.log.warn(f"{local} has changes that are not in git, so it stays as it is; {advice}")
        self.context.end_state = State.WARNING
        self.rows.append({"syncState": "KEPT", **details})

    def _report(self, state: str, local: Path, details: dict[str, Any]) -> None:
        self.rows.append({"syncState": state, **details})
        if state != "UNCHANGED":
            self.context.log.info(f"{'would be ' if self.dry_run else ''}{state.lower()}: {local}")


def _in_namespace(text: str, namespace: str) -> str:
    return _NAMESPACE.sub(lambda match: match[1] + namespace, text, count=1)


def _is_private(path: PurePosixPath) -> bool:
    return path.name.startswith(".env") or path.name == "flowdeck.toml"


def _digest(path: Path) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
