"""Running a command over SSH."""

import getpass
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import paramiko
from paramiko.common import cMSG_CHANNEL_REQUEST

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.records import Level
from engine.plugins.fs.drivers.ssh import SSH_ERRORS, Connection, Login, private_key, ssh_folder
from engine.runners.output import CHUNK_BYTES, Printed, Stream

if TYPE_CHECKING:
    from engine.plugins.fs.ssh import Command


class RemoteShell:
    """`run` blocks, and another thread may `cancel` it."""

    def __init__(self, context: RunContext, task: "Command") -> None:
        self._context, self._task = context, task
        self._connection = Connection(context)
        self._channel: paramiko.Channel | None = None
        self.printed = Printed(context)
        self.line_counts = {Level.INFO: 0, Level.ERROR: 0}

    def run(self) -> int:
        """The exit code, which is -1 if the command gave none."""
        login = self._login()
        try:
            transport = self._connection.open(login)
            self._warn_of_refused_variables(transport)
            self._channel = channel = transport.open_session()
            channel.update_environment(self._task.env)
            self._context.checkpoint()
            channel.exec_command("\n".join(self._task.commands))
            channel.shutdown_write()
            errors = Thread(target=self._pump, args=(channel.recv_stderr, self.printed.stderr), daemon=True)
            errors.start()
            self._pump(channel.recv, self.printed.stdout)
            errors.join()
            return channel.recv_exit_status()
        except SSH_ERRORS as error:
            cause = getattr(error, "strerror", None) or str(error) or "the connection was closed"
            raise TaskError(f"ssh://{login.host}:{login.port}: {cause}") from None
        finally:
            self._connection.close()

    def cancel(self) -> None:
        """Closing the connection alone would leave the command running."""
        if self._channel:
            with suppress(*SSH_ERRORS):
                _request(self._channel, "signal", "KILL", waits=False)
        self._connection.close()

    def _pump(self, receive: Callable[[int], bytes], stream: Stream) -> None:
        last = b"\n"
        while data := receive(CHUNK_BYTES):
            self.line_counts[stream.level] += data.count(b"\n")
            stream.feed(last := data)
        self.line_counts[stream.level] += not last.endswith(b"\n")
        stream.close()

    def _warn_of_refused_variables(self, transport: paramiko.Transport) -> None:
        """Servers drop most variables without a word. A refusal closes the channel, so each is tried on its own."""
        for name in self._task.env:
            with transport.open_session() as channel:
                try:
                    _request(channel, "env", name, "", waits=True)
                except paramiko.SSHException:
                    self._context.log.warn(f"the server does not take the variable {name}; list it in sshd's AcceptEnv")

    def _login(self) -> Login:
        task, folder = self._task, ssh_folder(self._context)
        host, texts = task.host.strip(), [task.private_key or ""] if task.auth_method == "PUBLIC_KEY" else []
        config = paramiko.SSHConfigDict()
        if task.auth_method == "OPEN_SSH":
            path = _at_home(task.open_SSH_config_path, folder)
            config = (paramiko.SSHConfig.from_path(path) if path.is_file() else paramiko.SSHConfig()).lookup(host)
            if config.get("proxycommand") or config.get("proxyjump", "none") != "none":
                raise TaskError(f"{path} reaches {host} through a proxy, which flowdeck does not support")
            names = config.get("identityfile") or [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
            texts = [file.read_text() for name in names if (file := _at_home(name, folder)).is_file()]
        return Login(
            host=config.get("hostname", host),
            port=task.port or int(config.get("port", 22)),
            username=task.username or config.get("user") or getpass.getuser(),
            checking=task.strict_host_key_checking,
            password=None if task.auth_method == "PUBLIC_KEY" else task.password,
            keys=[private_key(text, task.private_key_passphrase) for text in texts],
        )


def _at_home(name: str, folder: Path) -> Path:
    return folder.parent / name.removeprefix("~/")


def _request(channel: paramiko.Channel, kind: str, *texts: str, waits: bool) -> None:
    """A channel request of RFC 4254. paramiko has no call to send a signal, or to learn that a variable was refused."""
    message = paramiko.Message()
    message.add_byte(cMSG_CHANNEL_REQUEST)
    message.add(channel.remote_chanid, kind, waits, *texts)
    channel._event_pending()  # type: ignore[attr-defined]
    channel.transport._send_user_message(message)  # type: ignore[union-attr]
    if waits:
        channel._wait_for_event()  # type: ignore[attr-defined]
