"""A Docker daemon of the tests' own, with one small image that has sh, bash and Python. It can reach no registry."""

import io
import json
import os
import re
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, running, service_folder, unavailable

IMAGE = "flowdeck-test:base"
STANDS_FOR = ("ubuntu", "python:slim", "python:3.11-slim", "python:3.11-alpine", "python:3.13-slim")


class Daemon:
    """`api` is the SDK's low-level client. Containers reach other test services with `networkMode: host`."""

    def __init__(self, host, api):
        self.host, self.api = host, api

    def stand_in_for(self, *images):
        """Give the test image these names too."""
        for image in images:
            self.api.tag(IMAGE, *find_module("docker.utils").parse_repository_tag(image))

    def containers(self):
        return self.api.containers(all=True)


def _root_file_system():
    busybox, python = find_program("busybox"), Path("/usr/bin/python3").resolve()
    library = Path("/usr/lib", python.name)
    if not library.is_dir():
        unavailable("the system's python3 is not installed; run .ci/install-services")
    programs = {"bin/busybox": busybox, "bin/bash": find_program("bash"), "usr/bin/python3": python}
    linked = subprocess.run(
        ["ldd", *programs.values(), *library.glob("lib-dynload/*.so")], capture_output=True, text=True
    ).stdout
    programs |= {path.lstrip("/"): path for path in re.findall(r"\s(/\S+) \(0x", linked)}
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
    links = {f"bin/{name}": "/bin/busybox" for name in applets if name != "busybox"}
    links |= {"usr/bin/env": "/bin/busybox", "usr/bin/python": "python3"}

    def add(name, content=b"", **attributes):
        member = tarfile.TarInfo(name)
        for key, value in {"size": len(content), **attributes}.items():
            setattr(member, key, value)
        tar.addfile(member, io.BytesIO(content))

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, path in programs.items():
            add(name, Path(path).read_bytes(), mode=0o755)
        tar.add(library, filter=lambda member: None if re.search("/(test|config-[^/]*)$", member.name) else member)
        for name, target in links.items():
            add(name, type=tarfile.SYMTYPE, linkname=target)
        add("tmp", type=tarfile.DIRTYPE, mode=0o1777)
        add("root", type=tarfile.DIRTYPE, mode=0o700)
        add("etc/passwd", b"root:x:0:0::/root:/bin/sh\n", mode=0o644)
    return archive.getvalue()


@pytest.fixture(scope="session")
def docker_daemon():
    dockerd, sdk = find_program("dockerd"), find_module("docker")
    if os.geteuid() != 0:
        unavailable("only root can start a Docker daemon")
    with service_folder("docker") as folder:
        host = f"unix://{folder}/docker.sock"
        (folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": f"{folder}/key.json"}))
        # With mounts and a /run of its own, it meets no other daemon and leaves nothing mounted.
        command = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh", dockerd]
        command += ["-H", host, "--config-file", folder / "daemon.json", "--pidfile", folder / "pid"]
        command += ["--data-root", folder / "data", "--exec-root", folder / "exec"]
        command += ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        nowhere = f"http://{HOST}:{free_port()}"
        env = {"HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere, "NO_PROXY": HOST}
        with (
            running(command, folder, ready=(folder / "docker.sock").exists, env=env, stop=signal.SIGTERM),
            sdk.APIClient(host) as api,
        ):
            name, tag = IMAGE.split(":")
            api.import_image_from_data(_root_file_system(), name, tag, changes=["ENV PATH=/usr/bin:/bin"])
            daemon = Daemon(host, api)
            daemon.stand_in_for(*STANDS_FOR)
            yield daemon


@pytest.fixture
def docker(docker_daemon, workspace):
    """The daemon, which the workspace's flows now find. Containers that a test leaves are removed."""
    workspace.environment["DOCKER_HOST"] = docker_daemon.host
    yield docker_daemon
    for container in docker_daemon.containers():
        docker_daemon.api.remove_container(container, force=True)
