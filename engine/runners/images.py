"""A client for a daemon, and images: logins, pulls and their progress. These calls block."""

import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import docker
import msgspec
from docker.auth import load_config, resolve_index_name, resolve_repository_name
from docker.errors import APIError, DockerException, ImageNotFound
from docker.utils import kwargs_from_env, parse_repository_tag
from requests import RequestException

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.plugins.common.progress import REPORT_SECONDS
from engine.runners.daemons import config_folder
from engine.runners.options import DaemonOptions, PullPolicy

Client: TypeAlias = docker.APIClient


@contextmanager
def connect(host: str, environment: Mapping[str, str], patience: float | None = None) -> Iterator[Client]:
    """The SDK's errors in the block become messages. By default it waits for ever: a script may be silent for hours."""
    try:
        arguments = kwargs_from_env({**environment, "DOCKER_HOST": host})
        with Client(**arguments, use_ssh_client=host.startswith("ssh://")) as client:
            client.timeout = patience
            yield client
    except APIError as error:
        raise TaskError(f"Docker refused: {error.explanation or error}") from None
    except (DockerException, RequestException) as error:
        raise TaskError(f"the Docker daemon at {host} failed: {error}") from None


def login_for(context: RunContext, options: DaemonOptions, image: str) -> dict[str, Any]:
    """The login to the image's registry: the task's credentials, else its config, else the user's own."""
    registry = resolve_repository_name(parse_repository_tag(image)[0])[0]
    given = options.credentials
    if given and (not given.registry or _registry_named(given.registry) == registry):
        username, password = given.username, given.password
        if given.auth:
            username, _, password = b64decode(given.auth).decode().partition(":")
        login = {"username": username, "password": password, "serveraddress": given.registry or registry}
        login |= {"identitytoken": given.identity_token, "registrytoken": given.registry_token}
        return {name: value for name, value in login.items() if value}
    config, path = options.config, config_folder(context.environment) / "config.json"
    if config is None and not path.exists():
        return {}
    try:
        settings = msgspec.json.decode(
            msgspec.json.encode(config) if isinstance(config, dict) else config or path.read_bytes()
        )
    except msgspec.DecodeError as error:
        raise TaskError(f"{'config' if config else path} is not JSON: {error}") from None
    for entry in (settings.get("auths") or {}).values():
        if "username" in entry:  # the SDK reads only `auth`
            entry.setdefault("auth", b64encode(f"{entry['username']}:{entry.get('password', '')}".encode()).decode())
    logins = {name: settings[name] for name in ("auths", "credsStore", "credHelpers") if settings.get(name)}
    return (load_config(config_dict=logins).resolve_authconfig(registry) or {}) if logins else {}


def ensure_image(
    context: RunContext, client: Client, options: DaemonOptions, image: str, policy: PullPolicy
) -> dict[str, Any]:
    """Pull as the policy says, and describe the image."""
    if policy != "ALWAYS":
        try:
            return client.inspect_image(image)  # type: ignore[no-any-return]
        except ImageNotFound:
            if policy == "NEVER":
                raise TaskError(f"the image {image} is not here, and pullPolicy is NEVER") from None
    context.log.info(f"pulling {image}")
    login = login_for(context, options, image)
    follow(context, f"pull {image}", client.pull, image, stream=True, auth_config=login)
    return client.inspect_image(image)  # type: ignore[no-any-return]


def follow(context: RunContext, action: str, request: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
    """Make a pull, push or build, log its progress, and give what the daemon says of the result."""
    try:
        return _read_events(context, action, request(*arguments, decode=True, **options))
    except APIError as error:
        raise TaskError(f"could not {action}: {error.explanation or error}") from None


def _read_events(context: RunContext, action: str, events: Iterable[dict[str, Any]]) -> dict[str, Any]:
    layers: dict[str, tuple[int, int]] = {}
    result: dict[str, Any] = {}
    due = time.monotonic() + REPORT_SECONDS
    for event in events:
        context.checkpoint()
        if "error" in event:
            raise TaskError(f"could not {action}: {event['error']}")
        result |= event.get("aux") or {}
        if text := event.get("stream", "").strip():
            context.log.info(text)
        detail = event.get("progressDetail") or {}
        if event.get("status") in ("Downloading", "Pushing") and detail.get("total"):
            layers[event["id"]] = detail.get("current", 0), detail["total"]
        if layers and time.monotonic() > due:
            due = time.monotonic() + REPORT_SECONDS
            done, total = (sum(sizes) // MIB for sizes in zip(*layers.values(), strict=True))
            context.log.info(f"{action}: {done:,} of {total:,} MiB")
    return result


def _registry_named(address: str) -> str:
    name: str = resolve_index_name(address)
    return "docker.io" if name == "registry-1.docker.io" else name
