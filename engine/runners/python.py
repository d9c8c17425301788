"""The Python environment of a script.

uv installs each set of packages once, into the cache. A local run then gets a throwaway environment that only
points at those packages, so whatever else the script installs changes neither the cache nor anyone's Python.
"""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from engine.runners.job import Container, Job, quoted
from engine.runners.packages import bundled_packages, cached_folder, leading_installs, run_uv, uv_program

_IN_CONTAINER = "flowdeck-python"
_DESCRIBE = (
    "import glob, platform, sys; libc = 'unknown-linux-musl' if glob.glob('/lib/ld-musl*') else 'manylinux_2_28'; "
    "print('%d.%d' % sys.version_info[:2], platform.machine() + '-' + libc)"
)
# Only `uv pip install --system` looks past the active environment, for the user's own Python.
_UV_SHIM = """#!/bin/sh
for word; do
    shift
    if [ "$word" = --system ]; then set -- "$@" --python {python}; else set -- "$@" "$word"; fi
done
unset UV_SYSTEM_PYTHON
exec {uv} "$@"
"""


async def equip_python(
    job: Job, dependencies: Sequence[str] = (), version: str | None = None, *, cached: bool = True
) -> None:
    """Make the dependencies, and `kestra`, importable for the job's commands."""
    installs = ["\n".join(dependencies)] if dependencies else []
    if job.container:
        await _equip_container(job, job.container, installs, version, cached)
        return
    installs += leading_installs(job.before, job.folder)
    python = version or os.path.realpath(sys.executable)

    async def build(folder: Path) -> None:
        await run_uv(job, ["venv", "--quiet", "--no-project", "--python", python, str(folder)])
        for requirements in installs:
            await run_uv(job, ["pip", "install", "--compile-bytecode", "--python", str(folder)], requirements)

    shared = await cached_folder(job, [python, sys.version, *installs], build, "bin/python", keep=cached)
    own = job.own_path(hidden=True)
    _write_environment(own, shared, await bundled_packages(job))
    job.env["PATH"] = os.pathsep.join([f"{own}/bin", f"{shared}/bin", job.env.get("PATH", os.defpath)])
    job.env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "UV_PYTHON", "PIP_USER", "PIP_TARGET", "PIP_PREFIX"):
        if job.env.get(name) == job.context.workspace.environment.get(name):
            job.env.pop(name, None)


def _write_environment(folder: Path, shared: Path, bundled: Path) -> None:
    """By hand this takes a millisecond, where `uv venv` takes twenty."""
    packages = next(shared.glob("lib/*/site-packages"))
    own_packages = folder / packages.relative_to(shared)
    own_packages.mkdir(parents=True)
    (own_packages / "flowdeck.pth").write_text(f"import site; site.addsitedir({str(packages)!r})\n{bundled}\n")
    (folder / "pyvenv.cfg").write_bytes((shared / "pyvenv.cfg").read_bytes())
    programs = folder / "bin"
    programs.mkdir()
    release = packages.parent.name.removeprefix("python")
    for suffix in ("", "3", release):
        (programs / f"python{suffix}").symlink_to((shared / "bin/python").readlink())
    python = quoted(programs / "python")
    pip = f'#!/bin/sh\nexec {python} -m pip "$@"\n'
    uv = _UV_SHIM.format(python=python, uv=quoted(uv_program()))
    for name, text in {"pip": pip, "pip3": pip, f"pip{release}": pip, "uv": uv}.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)


async def _equip_container(
    job: Job, container: Container, installs: list[str], version: str | None, cached: bool
) -> None:
    """As in Kestra, packages are installed on this machine for the image's Python, and copied in."""
    from engine.runners.containers import ask_image, image_of
    from engine.runners.transfer import write_archive

    context = job.context
    needs_kestra = await context.blocking(_imports_kestra, job)
    if not (installs or needs_kestra):
        return
    image = await image_of(context, container)
    bundled = await bundled_packages(job)

    async def build(folder: Path) -> None:
        packages = job.own_path(hidden=True)
        packages.mkdir()
        for requirements in installs:
            release, platform = (await ask_image(job, container, ["python", "-c", _DESCRIBE])).split()[-2:]
            target = ["--target", str(packages), "--python", sys.executable, "--python-platform", platform]
            await run_uv(job, ["pip", "install", *target, "--python-version", version or release], requirements)
        sources = {_IN_CONTAINER: packages}
        if needs_kestra:
            # Last on the path, so that what the image or the script installs comes first.
            (packages / "sitecustomize.py").write_text(f"import sys\nsys.path.append('/{_IN_CONTAINER}/.bundled')\n")
            sources |= {
                f"{_IN_CONTAINER}/.bundled/{path.name}": path.resolve()
                for path in bundled.iterdir()
                if path.name != "pip"
            }
        folder.mkdir()
        await context.blocking(write_archive, context, folder / "packages.tar", sources)

    key = [image["Id"], version or "", str(needs_kestra and bundled), *installs]
    folder = await cached_folder(job, key, build, "packages.tar", keep=cached)
    job.archives.append(folder / "packages.tar")
    inherited = dict(entry.partition("=")[::2] for entry in image["Config"].get("Env") or ()) | job.env
    job.env["PYTHONPATH"] = ":".join(filter(None, [f"/{_IN_CONTAINER}", inherited.get("PYTHONPATH")]))


def _imports_kestra(job: Job) -> bool:
    sources = (path.read_text(errors="replace") for path in job.folder.rglob("*.py") if path.is_file())
    return any(re.search(r"\b(from|import) +kestra\b", text) for texts in (job.texts, sources) for text in texts)
