"""How a flow describes a container, and how it logs in to a registry."""

import re
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from engine.model.base import CREDENTIAL, Checked, Formerly, Model

PullPolicy = Literal["IF_NOT_PRESENT", "ALWAYS", "NEVER"]


def size_in_bytes(size: str) -> int:
    match = re.fullmatch(r"(-?\d+(?:\.\d+)?) *([kmgt]?)(?:i?b)?", size.strip().lower())
    if match is None:
        raise ValueError(f'"{size}" is not a size such as 512MB or 2GB')
    return int(float(match[1]) * 1024 ** "_kmgt".index(match[2] or "_"))


_SIZE = Checked(size_in_bytes)


class Credentials(Model):
    """A login to a registry."""

    registry: Annotated[str | None, "The registry's address. By default, the image's own."] = None
    username: Annotated[str | None, "The user's name."] = None
    password: Annotated[str | None, "The user's password.", CREDENTIAL] = None
    registry_token: Annotated[str | None, "A bearer token for the registry.", CREDENTIAL] = None
    identity_token: Annotated[str | None, "A token to exchange for an access token.", CREDENTIAL] = None
    auth: Annotated[str | None, "`username:password` in base64.", CREDENTIAL] = None


class Cpu(Model):
    """A limit on processor time."""

    cpus: Annotated[float | None, "How many CPUs the container may keep busy, such as 1.5."] = None


class Memory(Model):
    """Limits on memory, each a size such as 512MB."""

    memory: Annotated[str | None, "The most that the container may use.", _SIZE] = None
    memory_swap: Annotated[str | None, "The most memory and swap together; -1 for no limit.", _SIZE] = None
    memory_swappiness: Annotated[int | None, "How readily its pages are swapped out, from 0 to 100."] = None
    memory_reservation: Annotated[str | None, "A soft limit, which holds when the machine runs short.", _SIZE] = None
    kernel_memory: Annotated[str | None, "The most kernel memory.", _SIZE] = None
    oom_kill_disable: Annotated[bool | None, "Don't kill its processes when memory runs out."] = None


class DeviceRequest(Model):
    """Devices, such as GPUs, to hand to the container."""

    driver: Annotated[str | None, "The device driver, such as nvidia."] = None
    count: Annotated[int | None, "How many devices; -1 for all."] = None
    device_ids: Annotated[list[str], "Which devices."] = []
    capabilities: Annotated[list[list[str]], "The devices must have all the capabilities of one of these lists."] = []
    options: Annotated[dict[str, str], "Options for the driver."] = {}


class DaemonOptions(Model):
    """Which daemon to use, and its logins."""

    host: Annotated[str | None, "The daemon's address. By default it is looked for.", Formerly("dockerHost")] = None
    config: Annotated[
        str | dict[str, Any] | None, "A Docker `config.json` with logins.", CREDENTIAL, Formerly("dockerConfig")
    ] = None
    credentials: Annotated[Credentials | None, "A login to the image's registry."] = None


class DockerOptions(DaemonOptions):
    """The container to run in."""

    obsolete: ClassVar = {"resume": "a container ends with its engine, so there is none to resume"}

    image: Annotated[str | None, "The image. It comes before the task's `containerImage`."] = None
    pull_policy: Annotated[PullPolicy, "When to pull the image."] = "IF_NOT_PRESENT"
    user: Annotated[str | None, "The user in the container."] = None
    entry_point: Annotated[list[str] | None, "The entry point. For a script, none by default."] = None
    extra_hosts: Annotated[list[str], "More host names, each as `name:address`."] = []
    network_mode: Annotated[str | None, "The network: host, none, bridge or a network's name."] = None
    port_bindings: Annotated[list[str], "Ports to publish, as for `docker run -p`."] = []
    volumes: Annotated[list[str], "Mounts, as for `docker run -v`. `./data` is in the workspace."] = []
    device_requests: Annotated[list[DeviceRequest], "Devices, such as GPUs."] = []
    cpu: Annotated[Cpu | None, "A limit on processor time."] = None
    memory: Annotated[Memory | None, "Limits on memory."] = None
    shm_size: Annotated[str | None, "The size of /dev/shm.", _SIZE] = None
    privileged: Annotated[bool, "Give the container all of the machine's devices and capabilities."] = False
    file_handling_strategy: Annotated[
        Literal["VOLUME", "MOUNT"], "Copy the working folder in and out, or with MOUNT share it."
    ] = "VOLUME"
    delete: Annotated[bool, "Remove the container when it has ended."] = True
    wait: Annotated[bool, "Wait for the container to end. If false it is left running."] = True
    kill_grace_period: Annotated[timedelta, "How long it has to end by itself after a kill or timeout."] = timedelta()
