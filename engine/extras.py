"""The optional parts of the package, and the command that adds one to this installation."""

import re
from functools import cache

from engine.errors import FlowdeckError


def require_extra(extra: str, module: str, user: str) -> None:
    if not _is_importable(module):
        message = f'{user} needs the "{extra}" extra, which is not installed'
        raise FlowdeckError(message, hint=f"run: {_install_command(extra)}")


@cache
def _is_importable(module: str) -> bool:
    from importlib.util import find_spec

    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


@cache
def _install_command(extra: str) -> str:
    """From where flowdeck came, and with the extras that it has, since installing replaces them all."""
    import json
    import shlex
    from importlib.metadata import Distribution, distribution

    package = distribution("flowdeck")
    needs = re.findall(r"(?m)^([\w.-]+).*extra == ['\"](\w+)", "\n".join(package.requires or ()))
    lacking = {name for library, name in needs if not any(Distribution.discover(name=library))}
    extras = ",".join(sorted({name for _, name in needs} - lacking - {"all"} | {extra}))
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return f"uv sync --inexact --extra {extra}"
    source = f" @ {'git+' * ('vcs_info' in origin)}{origin['url']}" if origin else ""
    return f"uv tool install --force {shlex.quote(f'flowdeck[{extras}]{source}')}"
