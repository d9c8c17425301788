"""What the service fixtures share: finding a program, a port and a folder, and starting and stopping a server."""

import importlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

HOST = "127.0.0.1"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("FLOWDECK_TEST_TOOLS") or CACHE / "flowdeck-test-tools")

_ports_given = set()


def unavailable(reason):
    """Skip the test, or fail it where every service is required."""
    if os.environ.get("FLOWDECK_REQUIRE_SERVICES") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(name, *folders):
    """The path of a program in `folders`, PATH, sbin or the test tools."""
    search = [*folders, *os.get_exec_path(), "/usr/sbin", "/sbin", TOOLS / "conda/bin"]
    return shutil.which(name, path=os.pathsep.join(map(str, search))) or unavailable(
        f"{name} is not installed; run .ci/install-services"
    )


def find_module(name):
    """A client library or an emulator written in Python."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return unavailable(f"the Python package of {name} is not installed; run uv sync --all-extras")


def free_port():
    """A loopback port that nothing listens on, and that this process has not been given before."""
    while True:
        with socket.socket() as listener:
            # A connection closed from the listening side leaves the port in TIME_WAIT, so the kernel hands it to no
            # other process for a minute, while a server that sets SO_REUSEADDR (they all do) can still take it.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((HOST, 0))
            listener.listen()
            port = listener.getsockname()[1]
            with socket.create_connection((HOST, port)):
                listener.accept()[0].close()
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def port_is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def account(user):
    """Arguments that make `subprocess` run a program as `user` when we are root, for servers that refuse root."""
    if user is None or os.geteuid() != 0:
        return {}
    entry = pwd.getpwnam(user)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


@contextmanager
def service_folder(name, *, user=None):
    """A temporary folder that `user` can enter, with a path short enough for the sockets in it."""
    with tempfile.TemporaryDirectory(prefix=f"fd-{name}-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        if owner := account(user):
            os.chown(folder, owner["user"], owner["group"])
        yield Path(folder)


def prepare(command, folder, *, user=None):
    """Run a set-up command in `folder`, and show its output if it fails."""
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, **account(user))
    if done.returncode:
        pytest.fail(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}", pytrace=False)


@contextmanager
def running(command, folder, *, ready, env=None, user=None, stop=signal.SIGKILL, timeout=120):
    """Run a server in `folder` for the length of the block.

    `ready` is a port, or a function that tells whether the server answers. `env` adds to the environment. The data is
    thrown away, so the default `stop` does not wait for a clean exit; name a gentler signal for a server that has
    something to undo outside its folder.
    """
    answers = ready if callable(ready) else lambda: port_is_open(ready)
    log = folder / f"{Path(command[0]).name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **account(user),
        )
    try:
        deadline = time.monotonic() + timeout
        while not answers():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-4000:]}", pytrace=False)
            time.sleep(0.025)
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
