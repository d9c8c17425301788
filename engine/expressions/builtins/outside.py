"""Secrets, the KV store, files, logs, subflows and the web: what lies outside the template."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from engine.errors import FlowdeckError
from engine.expressions import limits
from engine.expressions.catalogue import Printed, register
from engine.expressions.frame import Frame
from engine.expressions.values import java_text, parse_json, to_json

if TYPE_CHECKING:
    from pathlib import Path


@register("function", "secret", pure=False)
def secret(
    key: str, namespace: str | None = None, subkey: str | None = None, full: bool = False, *, frame: Frame
) -> Any:
    """A secret's value, or one field of a secret that is JSON. It is masked wherever it is shown."""
    if full and subkey:
        raise FlowdeckError('secret takes "subkey" or "full", not both')
    masker = frame.host.masker
    value = frame.host.secret(key, namespace)
    if masker is not None:
        masker.add(value)
    if subkey:
        value = _field(value, key, subkey)
        if masker is not None:
            masker.add(value)
    return {"value": value} if full else value


def _field(value: str, key: str, subkey: str) -> str:
    try:
        fields = parse_json(value)
    except FlowdeckError:
        raise FlowdeckError(f'the secret "{key}" is not JSON, so it has no subkey "{subkey}"') from None
    if not isinstance(fields, dict) or subkey not in fields:
        raise FlowdeckError(f'the secret "{key}" has no subkey "{subkey}"')
    field = fields[subkey]
    return field if isinstance(field, str) else to_json(field, keep_nulls=True)


@register("function", "kv", pure=False)
def kv(key: str, namespace: str | None = None, error_on_missing: bool = True, *, frame: Frame) -> Any:
    """A value from the KV store: of the namespace given, else of the flow's or one of its parents."""
    try:
        return frame.host.kv(key, namespace)
    except KeyError:
        if not error_on_missing:
            return None
    own = (frame.context.get("flow") or {}).get("namespace", "NAMESPACE")
    place = namespace or f"{own} or its parents"
    hint = f"set it with: flowdeck kv set {namespace or own} {key} VALUE, or pass errorOnMissing=false to get null"
    raise FlowdeckError(f'there is no key "{key}" in {place}', hint=hint)


def _existing(frame: Frame, path: str, namespace: str | None) -> "Path":
    file = frame.host.file(path, namespace)
    if file is None:
        raise FlowdeckError(f'there is no file "{path}"')
    return file


def _refuse_revision(*numbers: object) -> None:
    if any(number is not None for number in numbers):
        raise FlowdeckError("namespace files are the workspace's own files, and have no revisions")


@register("function", "read", pure=False)
def read(
    path: Printed, namespace: str | None = None, version: Any = None, revision: Any = None, *, frame: Frame
) -> str:
    """The text of a kestra:// URI or of a namespace file."""
    _refuse_revision(version, revision)
    file = _existing(frame, path, namespace)
    try:
        limits.check_text(file.stat().st_size)
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = "save it as UTF-8, or pass its URI to the task in place of its text"
        raise FlowdeckError(f'line {line} of "{path}" is not UTF-8 text', hint=hint) from None
    except OSError as error:
        raise FlowdeckError(f'cannot read "{path}": {error.strerror}') from None


@register("function", "fileURI", pure=False)
def file_uri(
    path: Printed, namespace: str | None = None, version: Any = None, revision: Any = None, *, frame: Frame
) -> str:
    """The storage URI of a namespace file."""
    _refuse_revision(version, revision)
    return path if path.startswith(("kestra:", "file:")) else frame.host.file_uri(path, namespace)


@register("function", "fileExists", pure=False)
def file_exists(path: Printed, namespace: str | None = None, *, frame: Frame) -> bool:
    """Whether a kestra:// URI or a namespace file exists."""
    return frame.host.file(path, namespace) is not None


@register("function", "fileSize", pure=False)
def file_size(path: Printed, namespace: str | None = None, *, frame: Frame) -> int:
    """The bytes in a kestra:// URI or a namespace file."""
    return _existing(frame, path, namespace).stat().st_size


@register("function", "isFileEmpty", pure=False)
def is_file_empty(path: Printed, namespace: str | None = None, *, frame: Frame) -> bool:
    """Whether a kestra:// URI or a namespace file has nothing in it."""
    return file_size(path, namespace, frame=frame) == 0


@register("function", "errorLogs", pure=False)
def error_logs(*, frame: Frame) -> list[dict[str, Any]]:
    """The execution's error log entries, each with fields such as taskId and message."""
    return frame.host.error_logs()


@register("function", "subflow", only="2.0", blocks=True)
def subflow(
    namespace: str,
    id_: str,
    inputs: Mapping[str, Any] | None = None,
    revision: int | None = None,
    labels: Mapping[str, Any] | None = None,
    timeout: str | None = None,
    *,
    frame: Frame,
) -> dict[str, Any]:
    """Run a flow and give its id, state, outputs and labels. Only the properties of an input may call it."""
    from engine.model.times import parse_duration

    if frame.context.get("taskrun") or frame.context.get("trigger"):
        hint = "use the task io.kestra.plugin.core.flow.Subflow"
        raise FlowdeckError("subflow() works only in the properties of an input", hint=hint)
    texts = {key: java_text(value) for key, value in (labels or {}).items() if value is not None}
    for key in texts:
        if str(key).startswith("system.") and key != "system.correlationId":
            raise FlowdeckError(f'the label "{key}" is reserved')
    limit = parse_duration(timeout) if timeout else None
    result = frame.host.subflow(namespace, id_, dict(inputs or {}), revision, texts, limit)
    if result["state"] not in ("SUCCESS", "WARNING"):
        hint = f"see why with: flowdeck logs {result['id']}"
        raise FlowdeckError(f"the subflow {namespace}.{id_} ended as {result['state']}", hint=hint)
    return result


@register("function", "http", blocks=True)
def http(
    uri: Printed,
    method: str = "GET",
    query: Mapping[str, Any] | None = None,
    body: Any = None,
    content_type: str = "application/json",
    headers: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    accept: str = "application/json",
) -> Any:
    """Send a request, and give the value of its JSON or YAML response."""
    from engine.expressions.web import request

    return request(uri, method.upper(), query or {}, body, content_type, headers or {}, options or {}, accept)
