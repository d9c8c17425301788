"""The settings in `flowdeck.toml`. Each is overridden by a variable such as FLOWDECK_MAX_TASKS."""

from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.errors import FlowdeckError, LimitError
from engine.model.base import POSITIVE, Checked, Model, camel_case
from engine.model.models import model_shape
from engine.model.pending import Mismatch
from engine.model.problems import Source
from engine.paths import leads_outside

# What pasting from a page or a chat leaves behind, and TOML's own message does not name.
_PASTED = {
    "```": "remove the ``` lines around the text",
    "\u00a0": "the file has a no-break space; type an ordinary space instead",
    "“": "the file has curly quotes; type straight ones instead",
}


def _is_bucket(address: str) -> None:
    if not address.startswith(("s3://", "gs://")):
        raise ValueError("it must start with s3:// or gs://")


def _is_long(retention: timedelta) -> None:
    if retention < timedelta(hours=1):  # 30 means seconds and PT1M a minute, which would delete nearly everything
        raise Mismatch("it must be at least an hour", hint='write it like "P30D"')


class Settings(Model):
    compat: Annotated[Literal["1.3", "2.0"], "The Kestra version to follow where the two differ."] = "1.3"
    runner: Annotated[
        Literal["auto", "docker", "process"], "Where scripts run. With auto, each task's own properties decide."
    ] = "auto"
    max_tasks: Annotated[int, "How many scripts, requests and queries one engine runs at once.", POSITIVE] = 64
    plugin_defaults: Annotated[list[dict[str, Any]], "Default properties for every flow, as in a flow."] = []
    globals: Annotated[dict[str, Any], "Values that every flow reads as `globals`."] = {}
    namespaces: Annotated[dict[str, str], "The folder of each namespace's files. By default, the workspace."] = {}
    allowed_paths: Annotated[list[str], "Folders outside the workspace that file:// URIs and file tasks may use."] = []
    environment_name: Annotated[str | None, "What flows read as `kestra.environment`."] = None
    url: Annotated[str | None, "What flows read as `kestra.url`."] = None

    host: Annotated[str, "The address that `serve` listens on."] = "127.0.0.1"
    port: Annotated[int, "The port that `serve` listens on."] = 8080
    retention: Annotated[timedelta | None, "`serve` purges executions older than this.", Checked(_is_long)] = None

    temporal: Annotated[str | None, "The Temporal server, as HOST:PORT. Without one, every task runs here."] = None
    temporal_namespace: Annotated[str, "The Temporal namespace."] = "default"
    temporal_tls: Annotated[bool | None, "Use TLS. By default, when an API key or a certificate is given."] = None
    temporal_ca: Annotated[str | None, "A PEM file of the authority that signed the server's certificate."] = None
    temporal_cert: Annotated[str | None, "A PEM file of this client's certificate."] = None
    temporal_cert_key: Annotated[str | None, "A PEM file of that certificate's key."] = None
    dispatch: Annotated[
        Literal["groups", "scripts", "all"], "Send to workers the tasks that name a group, also every script, or all."
    ] = "groups"
    default_group: Annotated[str, "The worker group of dispatched tasks that name none."] = "default"
    worker_timeout: Annotated[timedelta, "A worker that is silent for this long is lost."] = timedelta(seconds=10)
    bucket: Annotated[str | None, "Internal storage, as s3://NAME/PREFIX or gs://NAME/PREFIX.", Checked(_is_bucket)] = (
        None
    )


def read_settings(path: Path, environment: Mapping[str, str]) -> Settings:
    if leads_outside(path, path.parent):
        raise FlowdeckError(f"{path} is a link that leads outside the workspace", hint="put the file itself there")
    values = _read_table(path) if path.is_file() else {}
    overrides = {name: f"FLOWDECK_{name.upper()}" for name in Settings.__struct_fields__}
    used = {camel_case(name): variable for name, variable in overrides.items() if environment.get(variable)}
    if not (values or used):
        return Settings()
    values |= {key: environment[variable] for key, variable in used.items()}
    try:
        return model_shape(Settings, False).convert(values)  # type: ignore[no-any-return]
    except Mismatch as mismatch:
        origin = next((variable for key, variable in used.items() if mismatch.message.startswith(f'"{key}"')), path)
        raise FlowdeckError(f"{origin}: {mismatch.message}", hint=mismatch.hint) from None


def _read_table(path: Path) -> dict[str, Any]:
    import tomllib

    from engine.model.data import to_data

    text = Source.read(path).text
    try:
        table = to_data(tomllib.loads(text))
    except (ValueError, LimitError) as error:
        hint = next((advice for leftover, advice in _PASTED.items() if leftover in text), None)
        raise FlowdeckError(f"{path}: {error}", hint=hint) from None
    except RecursionError:
        raise FlowdeckError(f"{path}: its values are nested too deeply") from None
    # TOML's own habit is max_tasks or max-tasks, and Kestra's is maxTasks.
    known = {name.replace("_", ""): camel_case(name) for name in Settings.__struct_fields__}
    return {known.get(key.lower().replace("_", "").replace("-", ""), key): item for key, item in table.items()}
