import asyncio
import socket
import subprocess
import threading

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port
from tests.support.tasks import failure, outputs, run_task

COMMAND = "fs.ssh.Command"


@pytest.fixture
def login(sshd):
    return sshd.address | {"authMethod": "PUBLIC_KEY", "privateKey": sshd.key(), "commands": ["true"]}


async def test_commands_share_a_shell_and_give_logs_and_outputs(workspace, login):
    commands = ["n=7", 'echo "$GREETING"', "printf oops >&2", "cat", """echo '::{"outputs": {"n": '$n'}}::'"""]
    run = await run_task(workspace, COMMAND, **login | {"commands": commands}, env={"GREETING": "hé; ls", "OTHER": "x"})
    assert run.outputs_of("task") == {"exitCode": 0, "vars": {"n": 7}, "stdOutLineCount": 2, "stdErrLineCount": 1}
    assert (run.log(level="INFO"), run.log(level="ERROR")) == (["hé; ls"], ["oops"])
    (warning,) = run.log(level="WARN")
    assert "OTHER" in warning and "AcceptEnv" in warning


async def test_a_failing_command_fails_the_task_and_a_timeout_ends_the_wait(workspace, login):
    assert "the code 3" in await failure(workspace, COMMAND, **login | {"commands": ["exit 3"]})
    endless = {"commands": ["while echo waiting; do sleep 0.1; done"], "timeout": "PT0.5S"}
    assert "time" in await failure(workspace, COMMAND, **login | endless)


async def test_an_unknown_host_is_refused_unless_the_flow_says_otherwise(workspace, sshd, login, known_hosts):
    known_hosts.unlink()
    assert "not in ~/.ssh/known_hosts" in await failure(workspace, COMMAND, **login)
    assert "known_hosts" in await failure(workspace, "fs.sftp.List", **sshd.address, keyfile=sshd.key(), from_="/")
    await outputs(workspace, COMMAND, **login, strictHostKeyChecking="no")
    assert not known_hosts.exists()
    await outputs(workspace, COMMAND, **login, strictHostKeyChecking="accept-new")
    await outputs(workspace, COMMAND, **login)


async def test_a_changed_or_revoked_host_key_is_refused(workspace, sshd, login, known_hosts):
    known_hosts.write_text(sshd.known_host("stranger"))
    assert "posing" in await failure(workspace, COMMAND, **login, strictHostKeyChecking="accept-new")
    known_hosts.write_text(f"{sshd.known_host()}@revoked {sshd.known_host()}")
    assert "revoked" in await failure(workspace, COMMAND, **login)


async def test_known_hosts_may_be_hashed_and_hold_another_of_the_servers_keys(workspace, sshd, login, known_hosts):
    known_hosts.write_text(f"# mine\n@cert-authority *.test {sshd.key('stranger.pub')}{sshd.known_host('second_host')}")
    subprocess.run([find_program("ssh-keygen"), "-H", "-f", known_hosts], check=True, capture_output=True)
    assert HOST not in known_hosts.read_text()
    await outputs(workspace, COMMAND, **login)


async def test_keys_of_each_form_log_in_and_wrong_ones_are_explained(workspace, sshd, login):
    await outputs(workspace, COMMAND, **login | {"privateKey": sshd.key("pkcs8").strip()})
    await outputs(workspace, COMMAND, **login | {"privateKey": "\ufeff" + sshd.key().replace("\n", "\r\n")})
    await outputs(workspace, COMMAND, **login | {"privateKey": sshd.key("locked")}, privateKeyPassphrase="open sesame")
    assert "passphrase" in await failure(workspace, COMMAND, **login | {"privateKey": sshd.key("locked")})
    assert "refused the key" in await failure(workspace, COMMAND, **login | {"privateKey": sshd.key("stranger")})
    assert "Connection refused" in await failure(workspace, COMMAND, **login | {"port": free_port()})


async def test_the_users_own_config_names_the_host_and_the_key(workspace, sshd, known_hosts):
    config = f"Host box\nHostName {HOST}\nPort {sshd.port}\nUser {sshd.username}\nIdentityFile {sshd.folder}/user\n"
    known_hosts.with_name("config").write_text(config)
    assert (await run_task(workspace, COMMAND, host="box", authMethod="OPEN_SSH", commands=["echo in"])).log() == ["in"]


async def test_a_password_is_sent_only_to_a_known_host(workspace, sshd, known_hosts):
    """sshd takes only the passwords of real accounts, so paramiko's server stands in."""
    paramiko, heard = find_module("paramiko"), []

    class Doorman(paramiko.ServerInterface):
        def check_auth_password(self, username, password):
            heard.append((username, password))
            return paramiko.AUTH_FAILED

    def serve(listener):
        for _ in range(2):
            transport = paramiko.Transport(listener.accept()[0])
            transport.add_server_key(paramiko.PKey.from_path(sshd.folder / "host"))
            transport.start_server(threading.Event(), Doorman())

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        port = listener.getsockname()[1]
        task = {"host": HOST, "port": port, "username": "ada", "password": "pass-word", "commands": ["true"]}
        assert "known_hosts" in await failure(workspace, COMMAND, **task) and not heard
        known_hosts.write_text(sshd._replace(port=port).known_host())
        assert 'refused the password of the user "ada"' in await failure(workspace, COMMAND, **task)
    assert heard == [("ada", "pass-word")]


async def test_text_is_sent_over_tcp(workspace):
    received = asyncio.Queue()

    async def take(reader, writer):
        await received.put(await reader.read())
        writer.close()

    async with await asyncio.start_server(take, HOST, 0) as server:
        port = server.sockets[0].getsockname()[1]
        assert (await outputs(workspace, "fs.tcp.Send", host=HOST, port=port, payload="é\n"))["sentBytes"] == 3
        assert await received.get() == "é\n".encode()
    assert "refused" in await failure(workspace, "fs.tcp.Send", host=HOST, port=free_port(), payload="x")
