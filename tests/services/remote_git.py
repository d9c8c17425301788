"""A git repository behind HTTP, served by git's own `http-backend`, which asks for a login."""

import os
import subprocess
from base64 import b64encode

import pytest

from tests.services.harness import find_program
from tests.services.http_server import Canned, http_server_running

_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Remote:
    """`url` needs the login; `path` is the same repository on disk. Its default branch is `main`."""

    username, password = "robot", "git-t0ken"

    def __init__(self, folder, server):
        self._folder, self.path = folder, folder / "repository.git"
        self.url = server.handle("*", self._serve) + "/repository.git"
        self.path.mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main")
        self.git("config", "http.receivepack", "true")

    @property
    def login(self):
        return {"url": self.url, "username": self.username, "password": self.password}

    def git(self, *arguments, stdin=None):
        env = os.environ | _ALONE | {"GIT_DIR": str(self.path)}
        return subprocess.run(
            ["git", *arguments], env=env, input=stdin, capture_output=True, check=True
        ).stdout.decode()

    def commit(self, files, branch="main"):
        """Write these files, deleting those that are None, and give the commit's id."""
        lines = [f"commit refs/heads/{branch}", "committer Test <test@example.com> now", "data 6", "change"]
        lines += [f"from refs/heads/{branch}^0"] if self.git("branch", "--list", branch) else []
        for name, text in files.items():
            lines += [f"D {name}"] if text is None else [f"M 644 inline {name}", f"data {len(text.encode())}", text]
        self.git("fast-import", "--date-format=now", stdin="\n".join([*lines, ""]).encode())
        return self.git("rev-parse", branch).strip()

    def files(self, branch="main"):
        names = self.git("ls-tree", "-r", "--name-only", branch).splitlines()
        return {name: self.git("show", f"{branch}:{name}") for name in names}

    def _serve(self, asked):
        if asked.headers["Authorization"] != "Basic " + b64encode(f"{self.username}:{self.password}".encode()).decode():
            return Canned(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        env = os.environ | _ALONE | {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": asked.method,
            "PATH_INFO": asked.path,
            "QUERY_STRING": asked.target.partition("?")[2],
            "CONTENT_TYPE": asked.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": asked.headers.get("Content-Encoding", ""),
        }  # fmt: skip
        answer = subprocess.run(["git", "http-backend"], env=env, input=asked.body, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Canned(body, int(headers.pop("Status", "200")[:3]), headers)


@pytest.fixture
def git_remote(tmp_path, workspace):
    """An empty repository. The workspace's flows read none of the user's git settings."""
    find_program("git")
    workspace.environment |= _ALONE
    with http_server_running() as server:
        yield Remote(tmp_path / "remote", server)
