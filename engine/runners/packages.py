"""Installing Python packages with uv, and the cache that keeps them."""

import asyncio
import fcntl
import re
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from importlib.machinery import PathFinder
from pathlib import Path

from engine.errors import TaskError
from engine.paths import remove_tree, user_folder
from engine.runners.job import Job
from engine.runners.process import capture

_BUNDLED = ("kestra", "pip")
_READY = ".ready"
_PIP_SETTINGS = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
}
_SOURCES = (
    *("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS"),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"),
)
_PIP_INSTALL = r"(?:python3? -m |uv )?pip3? install ([^\n]+?)(?: *[12&]?> */dev/null| 2>&1)*"
_HARMLESS = r"-q+|--quiet|--no-cache(-dir)?|--system|--user|--break-system-packages|--root-user-action=ignore"
_REQUIREMENT = r"(?!.*\.(whl|zip|gz)$)[A-Za-z0-9][\w.-]*(\[[\w, -]+\])?( *[=<>~!]=?=? *[\w.*+]+,?)*"


async def cached_folder(
    job: Job, key: Sequence[str], build: Callable[[Path], Awaitable[None]], proof: str, *, keep: bool = True
) -> Path:
    """The folder that `build` makes for this key, built by one run at a time. It is good while `proof` exists in it."""
    if not keep:
        folder = job.own_path(hidden=True)
        await build(folder)
        return folder
    environment = _environment(job)
    digest = sha256(repr([*key, *map(environment.get, _SOURCES)]).encode()).hexdigest()[:24]
    folder = user_folder(job.context.environment, "cache") / "python" / digest

    def is_ready() -> bool:
        return (folder / _READY).exists() and (folder / proof).exists()

    if is_ready():
        return folder
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.05)
        if not is_ready():
            remove_tree(folder)
            try:
                await build(folder)
            except BaseException:
                remove_tree(folder)
                raise
            (folder / _READY).touch()
    return folder


async def bundled_packages(job: Job) -> Path:
    """A folder of links to flowdeck's own `kestra` and pip, so that neither needs a network."""

    async def build(folder: Path) -> None:
        await job.context.blocking(_link_bundled, folder)

    return await cached_folder(job, _bundled_stamp(), build, "pip")


async def run_uv(job: Job, arguments: list[str], requirements: str | None = None) -> None:
    """Requirements go in a file, since a URL among them may hold a password."""
    context, env = job.context, _environment(job)
    if requirements is not None:
        context.log.info(f"installing {', '.join(requirements.splitlines())}")
        arguments = [*arguments, "--requirements", str(job.write(requirements, ".txt"))]
        env = await _pip_settings(job, env) | env
    code, _, said = await capture(context, [uv_program(), "--color", "never", *arguments], job.folder, env)
    if code:
        what = (
            "the Python environment could not be made"
            if requirements is None
            else "the packages could not be installed"
        )
        raise TaskError(f"{what}: {said}")
    if said:
        context.log.debug(said)


@cache
def uv_program() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def leading_installs(commands: list[str], folder: Path) -> list[str]:
    """Take the plain `pip install` commands off the front, as requirement lists that can be installed once and kept."""
    installs = []
    while commands and (match := re.fullmatch(_PIP_INSTALL, commands[0].strip())):
        try:
            requirements = list(_requirements(match[1], folder))
        except (OSError, ValueError):
            break
        installs += ["\n".join(requirements)] if requirements else []
        del commands[0]
    return installs


def _requirements(arguments: str, folder: Path) -> Iterator[str]:
    """Raises ValueError for what may differ from run to run: a path, a URL, an upgrade, or anything for the shell."""
    import shlex

    words = iter(shlex.split(arguments))
    if re.fullmatch(r"(-U|--upgrade) pip|pip (-U|--upgrade)", arguments):
        return
    for word in words:
        if word in ("-r", "--requirement"):
            text = (folder / next(words, "")).read_text(encoding="utf-8-sig")
            names = [name for line in text.splitlines() if (name := line.partition("#")[0].strip())]
        else:
            names = [] if re.fullmatch(_HARMLESS, word) else [word]
        if not all(re.fullmatch(_REQUIREMENT, name) for name in names):
            raise ValueError(word)
        yield from names


def _environment(job: Job) -> dict[str, str]:
    """The variables of a container are about its own file system, except those that say where packages come from."""
    if job.container is None:
        return job.env
    return job.context.environment | {name: value for name, value in job.env.items() if name in _SOURCES}


async def _pip_settings(job: Job, env: dict[str, str]) -> dict[str, str]:
    """uv reads neither pip.conf nor PIP_ variables, and would take a private package's name to the public index."""
    _, listing, _ = await capture(job.context, [sys.executable, "-P", "-m", "pip", "config", "list"], job.folder, env)
    entries = re.findall(r"(?m)^(global|install|:env:)\.([\w-]+)='(.*)'$", listing.decode(errors="replace"))
    entries.sort(key=lambda entry: ("global", "install", ":env:").index(entry[0]))
    settings = {name: value.replace("\\n", " ").split() for _, name, value in entries if name in _PIP_SETTINGS}
    return {_PIP_SETTINGS[name]: ("," if name == "find-links" else " ").join(words) for name, words in settings.items()}


def _origin(module: str) -> Path:
    spec = PathFinder.find_spec(module)
    assert spec is not None and spec.origin is not None, f"{module} is a dependency of flowdeck"
    return Path(spec.origin)


@cache
def _bundled_stamp() -> list[str]:
    """Changes when they are upgraded, and is quicker to read than their versions."""
    return [f"{_origin(name)} {_origin(name).stat().st_mtime_ns}" for name in _BUNDLED]


def _link_bundled(folder: Path) -> None:
    """Without their metadata, so that pip does not take them for installed."""
    from importlib.metadata import distribution

    names = list(_BUNDLED)
    paths: dict[str, object] = {}
    for name in names:
        package = distribution(name)
        needs = (re.split(r"[^\w.-]", need)[0] for need in package.requires or () if ";" not in need)
        names += [need for need in needs if need not in names]
        paths |= {top: package.locate_file(top) for top in {file.parts[0] for file in package.files or ()}}
    folder.mkdir()
    for top, path in paths.items():
        if top not in ("..", "__pycache__") and not top.endswith(".dist-info"):
            (folder / top).symlink_to(str(path))
