"""Finding a Docker daemon. The SDK takes a tenth of a second to import, so it is not used for this."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from engine.errors import TaskError

_SYSTEM_SOCKETS = ("/var/run/docker.sock", "/run/podman/podman.sock")


def candidates(environment: Mapping[str, str]) -> list[str]:
    """DOCKER_HOST alone if it is set; else the current context, then the rootless, Podman and system sockets."""
    if host := environment.get("DOCKER_HOST"):
        return [host]
    paths = [_home(environment) / ".docker/run/docker.sock", *map(Path, _SYSTEM_SOCKETS)]
    if runtime := environment.get("XDG_RUNTIME_DIR"):
        paths[:0] = Path(runtime, "docker.sock"), Path(runtime, "podman/podman.sock")
    return list(dict.fromkeys([*_context_hosts(environment), *(f"unix://{path}" for path in paths)]))


def find_daemon(environment: Mapping[str, str]) -> str | None:
    return next((host for host in candidates(environment) if _obstacle(host) is None), None)


def require_daemon(environment: Mapping[str, str], host: str | None = None, hint: str = "start Docker") -> str:
    """The daemon at `host`, or else the first that answers."""
    obstacles = []
    for candidate in [host] if host else candidates(environment):
        if (obstacle := _obstacle(candidate)) is None:
            return candidate
        obstacles.append(f"{candidate} ({obstacle})")
    raise TaskError(f"no Docker daemon answers at {', '.join(obstacles)}", hint=hint)


def config_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("DOCKER_CONFIG") or _home(environment) / ".docker")


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def _context_hosts(environment: Mapping[str, str]) -> list[str]:
    folder = config_folder(environment)
    with suppress(OSError, LookupError, TypeError, msgspec.DecodeError):
        name = environment.get("DOCKER_CONTEXT") or _read(folder / "config.json")["currentContext"]
        contexts = map(_read, folder.glob("contexts/meta/*/meta.json"))
        return [each["Endpoints"]["docker"]["Host"] for each in contexts if each["Name"] == name]
    return []


def _read(path: Path) -> dict:  # type: ignore[type-arg]
    return msgspec.json.decode(path.read_bytes(), type=dict)


def _obstacle(host: str) -> str | None:
    """Why a socket cannot be used. A remote daemon was named on purpose, so it is taken to be there."""
    if not host.startswith("unix://"):
        return None
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(host.removeprefix("unix://"))
        except OSError as error:
            return (error.strerror or str(error)).lower()
    return None
