"""A checkout of a remote repository, through the git program. Credentials reach it in its environment only."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote, urlsplit

from engine.errors import TaskError, did_you_mean
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import CREDENTIAL, NOT_EMPTY
from engine.model.data import new_id
from engine.model.plugin import Task
from engine.paths import remove_tree
from engine.runners.job import quoted
from engine.runners.process import capture

_ANSWER_LOGIN = """!f() { test "$1" = get && printf 'username=%s\\npassword=%s\\n' "$LOGIN_NAME" "$LOGIN_WORD"; }; f"""
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set when flowdeck is run from a git hook


class GitTask(Task):
    """The address of a repository, and a login to it. Without one, the user's own git settings apply."""

    tested_with = "git, with repositories on disk, behind HTTP and behind OpenSSH"
    obsolete: ClassVar = dict.fromkeys(("kestraUrl", "auth"), "this task works on the workspace, not through an API")

    url: Annotated[str, "The repository's address.", NOT_EMPTY]
    username: Annotated[str | None, "The user's name."] = None
    password: Annotated[str | None, "The password or access token.", CREDENTIAL] = None
    private_key: Annotated[str | None, "A private key for SSH.", CREDENTIAL] = None
    passphrase: Annotated[str | None, "The key's passphrase.", CREDENTIAL] = None
    trusted_ca_pem_path: Annotated[str | None, "A file of certificate authorities to trust."] = None
    no_proxy: Annotated[bool, "Connect directly, whatever proxy is set."] = False
    connect_timeout: Annotated[int, "Milliseconds to wait for an SSH connection."] = 10_000
    read_timeout: Annotated[int, "Milliseconds that an HTTP server may be silent."] = 60_000
    git_config: Annotated[dict[str, Any], "Settings for the checkout, such as `core.fileMode`."] = {}
    clone_submodules: Annotated[bool, "Check out submodules too."] = False

    @contextmanager
    def repository(self, context: RunContext, folder: Path | None = None) -> Iterator["Repository"]:
        """Without a `folder`, the checkout lasts for the block only."""
        private = context.run.engine.new_folder()
        try:
            yield Repository(context, self, folder or private / "checkout", private)
        finally:
            remove_tree(private)


class Repository:
    def __init__(self, context: RunContext, task: GitTask, folder: Path, private: Path) -> None:
        self.context, self.folder, self._task, self._private = context, folder, task, private
        self.url = re.sub(r"^(https?://)[^/]*@", r"\1", task.url.strip())
        """Without any credentials that were in it."""
        self._env = {name: value for name, value in context.environment.items() if name not in _OTHER_REPOSITORY}
        self._env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
        self._configure()
        if task.private_key:
            self._use_key(task.private_key)

    async def git(self, *arguments: str, **env: str) -> str:
        code, output, said = await capture(self.context, ["git", *arguments], self.folder, self._env | env)
        if code:
            cause = "; ".join(line for line in said.splitlines() if line.strip() and not line.startswith("hint:"))
            needs_login = "could not read Username" in said or "Authentication failed" in said
            hint = "check username and password" if needs_login else None
            raise TaskError(f"git {arguments[0]} failed for {self.url}: {cause}", hint=hint)
        return output.decode(errors="surrogateescape")

    async def connect(self) -> dict[str, str]:
        """Make the folder a repository, and give the remote's refs. HEAD maps to the name of its branch."""
        self.folder.mkdir(parents=True, exist_ok=True)
        await self.git("init", "--quiet")
        await self.git("config", "--", "remote.origin.url", self.url)
        await self.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        for name, value in self._task.git_config.items():
            await self.git("config", "--", name, to_text(value))
        listing = await self.git("ls-remote", "--symref", "origin", "HEAD", "refs/heads/*", "refs/tags/*")
        pairs = re.findall(r"(?m)^(?:ref: refs/heads/)?(\S+)\t(\S+)$", listing)
        return {name: target for target, name in reversed(pairs)}

    async def switch(self, branch: str) -> None:
        await self.git("checkout", "--quiet", "-B", branch, "--track", f"refs/remotes/origin/{branch}")

    async def update_submodules(self) -> None:
        if self._task.clone_submodules:
            await self.git("submodule", "update", "--quiet", "--init", "--recursive")

    async def check_out(self, branch: str, *, may_be_new: bool = False) -> None:
        """The tip of one branch, or if none is named of the default one, from which a new one also starts."""
        refs = await self.connect()
        branch = branch.removeprefix("refs/heads/") or refs.get("HEAD", "main")
        exists = f"refs/heads/{branch}" in refs
        if not (exists or may_be_new):
            raise self.missing("branch", branch, refs)
        if start := branch if exists else refs.get("HEAD"):
            await self.git("fetch", "--quiet", "--depth=1", "--no-tags", "origin", f"refs/heads/{start}")
            await self.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
            await self.update_submodules()

    async def files_in(self, folder: Path, ignore_file: str) -> set[str]:
        """The files of any folder, but for those that its ignore files of that name leave out."""
        if not folder.is_dir():
            return set()
        listing = await self.git(
            *("-C", str(folder), "ls-files", "-z", "--others", f"--exclude-per-directory={ignore_file}"),
            GIT_DIR=str(self.folder / ".git"),
            GIT_WORK_TREE=str(folder),
            GIT_INDEX_FILE=str(self._private / "no-index"),
        )
        return {name for name in listing.split("\0") if name and not name.endswith("/")}

    def temporary(self) -> Path:
        """A fresh path outside the checkout."""
        return self._private / new_id()

    def missing(self, noun: str, name: str, refs: dict[str, str]) -> TaskError:
        names = sorted({ref.split("/", 2)[-1].removesuffix("^{}") for ref in refs} - {"HEAD"})
        hint = did_you_mean(name, names) or f"it has {', '.join(names[:8]) or 'no commits'}"
        return TaskError(f'{self.url} has no {noun} "{name}"', hint=hint)

    def _configure(self) -> None:
        task, address = self._task, urlsplit(self._task.url.strip())
        settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", str(max(task.read_timeout // 1000, 1)))]
        settings += [("gc.auto", "0"), ("maintenance.auto", "false")]
        settings += [("http.proxy", "")] if task.no_proxy else []
        if task.trusted_ca_pem_path:
            settings.append(("http.sslCAInfo", str(self.context.workspace.root / task.trusted_ca_pem_path)))
        name, word = task.username or unquote(address.username or ""), task.password or unquote(address.password or "")
        if address.scheme in ("http", "https") and (name or word):
            # The empty helper keeps the login out of the user's keychain; the other answers this host alone.
            site = f"{address.scheme}://{urlsplit(self.url).netloc}"
            settings += [("credential.helper", ""), (f"credential.{site}.helper", _ANSWER_LOGIN)]
            self._env |= {"LOGIN_NAME": name or "git", "LOGIN_WORD": word.strip()}
        start = int(self._env.get("GIT_CONFIG_COUNT") or 0)
        for place, (key, value) in enumerate(settings, start):
            self._env |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
        self._env["GIT_CONFIG_COUNT"] = str(start + len(settings))

    def _use_key(self, key: str) -> None:
        path, asker = self._private / "key", self._private / "passphrase"
        path.touch(0o600)
        path.write_text(key.strip().replace("\r\n", "\n") + "\n")
        asker.touch(0o700)
        asker.write_text('#!/bin/sh\nprintf "%s\\n" "$KEY_PASSPHRASE"\n')
        options = (
            "IdentitiesOnly=yes",
            "PreferredAuthentications=publickey",
            "StrictHostKeyChecking=accept-new",
            f'UserKnownHostsFile="{self.context.workspace.state}/known_hosts" ~/.ssh/known_hosts',
            f"ConnectTimeout={max(self._task.connect_timeout // 1000, 1)}",
        )
        self._env |= {
            "GIT_SSH_COMMAND": " ".join(["ssh -i", quoted(path), *(f"-o {quoted(option)}" for option in options)]),
            "SSH_ASKPASS": str(asker),
            "SSH_ASKPASS_REQUIRE": "force",
            "KEY_PASSPHRASE": self._task.passphrase or "",
        }
