"""Commands on another machine."""

from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, Between, Code, Formerly, Lacking, Model
from engine.model.plugin import Task
from engine.model.records import Level
from engine.plugins.common.groups import Group, Grouped


class SshServer(Group):
    """What commands and SFTP share."""

    __slots__ = ()
    extra: ClassVar[tuple[str, str] | None] = ("ssh", "paramiko")
    tested_with = "a real OpenSSH server"

    host: Annotated[str, "The server.", NOT_EMPTY]
    username: Annotated[str | None, "The user to log in as. By default, your own name."] = None
    password: Annotated[str | None, "The user's password.", CREDENTIAL] = None
    strict_host_key_checking: Annotated[
        Literal["yes", "no", "accept-new", "ask", "true", "false", "off"],
        "With yes, the server's key must be in ~/.ssh/known_hosts; accept-new adds a first one; no takes any.",
    ] = "yes"
    enable_ssh_rsa1: Annotated[Literal["false"], "Signatures with SHA-1 are not made.", Lacking(("true",))] = "false"


class Command(SshServer, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.ssh.Command"):
    """Run commands over SSH, in one shell. The last one's exit code decides."""

    unsupported = ("proxyCommand",)
    obsolete = {"warningOnStdErr": "stderr no longer changes a task's state"}

    commands: Annotated[list[str], "The lines to run.", NOT_EMPTY, Code("bash")]
    port: Annotated[int | None, "By default, 22.", Between(1, 65535)] = None
    auth_method: Annotated[Literal["PASSWORD", "PUBLIC_KEY", "OPEN_SSH"], "OPEN_SSH uses your own config and keys."] = (
        "PASSWORD"
    )
    private_key: Annotated[str | None, "The text of the user's key, for PUBLIC_KEY.", CREDENTIAL] = None
    private_key_passphrase: Annotated[str | None, "The key's passphrase.", CREDENTIAL] = None
    open_SSH_config_path: Annotated[str, "The config file, for OPEN_SSH.", Formerly("openSSHConfigDir")] = (
        "~/.ssh/config"
    )
    env: Annotated[dict[str, str], "Variables, which the server must accept (AcceptEnv)."] = {}

    class Output(Model):
        exit_code: Annotated[int, "The shell's exit code."]
        vars: Annotated[dict[str, Any], "The outputs that the commands printed as ::{...}:: lines."]
        std_out_line_count: Annotated[int, "How many lines went to stdout."]
        std_err_line_count: Annotated[int, "How many lines went to stderr."]

    async def run(self, context: RunContext) -> Output:
        from engine.plugins.fs.drivers.remote_shell import RemoteShell

        if self.auth_method == "PASSWORD" and self.password is None:
            raise TaskError('"password" is missing', hint='for a key, set "authMethod: PUBLIC_KEY"')
        if self.auth_method == "PUBLIC_KEY" and self.private_key is None:
            raise TaskError('"privateKey" is missing')
        shell = RemoteShell(context, self)
        code = await context.blocking(shell.run, cancel=shell.cancel)
        out, err = shell.line_counts[Level.INFO], shell.line_counts[Level.ERROR]
        output = self.Output(exit_code=code, vars=shell.printed.vars, std_out_line_count=out, std_err_line_count=err)
        if code:
            ending = f"exited with the code {code}" if code > 0 else "were killed, or the connection was lost"
            raise TaskError(f"the commands on {self.host} {ending}", outputs=output)
        return output
