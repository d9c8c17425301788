"""Reading `.env` files, and the `.env_encoded` files in which Kestra's users keep their secrets."""

import io
from pathlib import Path

from engine import limits
from engine.errors import FlowdeckError, LimitError
from engine.store.secrets import VARIABLE_PREFIX, decode_variable

_LARGEST = limits.MIB


def read_text(path: Path) -> str:
    """A small UTF-8 file, such as a key in JSON or PEM, with its line ends as they are."""
    try:
        if not path.is_file():
            raise FlowdeckError(f"there is no file {path}")
        if path.stat().st_size > _LARGEST:
            raise LimitError(f"{path.name} is larger than {_LARGEST // limits.MIB} MiB")
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise FlowdeckError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FlowdeckError(f"{path.name} is not UTF-8 text", hint="save it as UTF-8, or encode it with base64")
    return text


def read_env_file(path: Path, encoded: bool | None = None) -> dict[str, str]:
    """Its names and values. An `encoded` file has `SECRET_NAME=base64` lines; by default the file's name tells.

    `$OTHER` is not expanded, since a password may well hold a dollar sign. No message quotes a value.
    """
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(read_text(path), newline=None)):
        if binding.error or (binding.key is not None and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            hint = "close its quote; a base64 value must be on one line (base64 -w0)"
            raise FlowdeckError(f"{path.name}:{line}: this line is not NAME=VALUE", hint=hint)
        if binding.key and binding.value:
            values[binding.key] = binding.value
    if not values:
        raise FlowdeckError(f"{path.name} sets no value")
    if encoded is None:
        encoded = "encoded" in path.name.lower()
        if not encoded and any(_looks_encoded(name, value) for name, value in values.items()):
            message = f"{path.name} has {VARIABLE_PREFIX} values that may be base64, as Kestra wants them"
            raise FlowdeckError(message, hint="say whether they are")
    return dict(_decoded(name, value) if encoded else (name, value) for name, value in values.items())


def _decoded(name: str, value: str) -> tuple[str, str]:
    """Kestra decodes only the variables with the prefix."""
    if not name.upper().startswith(VARIABLE_PREFIX):
        return name, value
    name = name[len(VARIABLE_PREFIX) :]
    return name, decode_variable(name, value)


def _looks_encoded(name: str, value: str) -> bool:
    try:
        return _decoded(name, value)[0] != name
    except FlowdeckError:
        return False
