"""The programs and packages that a test's scripts find."""

import os
import sys
from pathlib import Path
from zipfile import ZipFile

from tests.services.harness import TOOLS, find_program

# No tool may look for updates, report home, download anything or search the machine for a Python.
_QUIET = {
    "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
    "CHECKPOINT_DISABLE": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DENO_NO_UPDATE_CHECK": "1",
    "DOTNET_ROOT": str(TOOLS / "languages/lib/dotnet"),
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
}


def find_tool(name):
    return find_program(name, TOOLS / "scripts/bin", TOOLS / "cluster/bin", TOOLS / "languages/bin")


def _own_programs(workspace):
    folder = workspace.root.parent / "programs"
    if not folder.exists():
        folder.mkdir()
        workspace.environment |= _QUIET | {"PATH": f"{folder}{os.pathsep}{workspace.environment['PATH']}"}
    return folder


def provide(workspace, *names):
    """Put real programs on the scripts' path."""
    for name in names:
        stand_in(workspace, name, f'exec "{find_tool(name)}" "$@"')


def stand_in(workspace, name, script):
    """Put a shell script on the scripts' path."""
    path = _own_programs(workspace) / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def offer_packages(workspace, *releases):
    """Let uv and pip find only these packages, each a name and a version. One holds `VERSION`, and a program."""
    folder = Path(workspace.root.parent, "wheels")
    folder.mkdir(exist_ok=True)
    for name, version in releases:
        about = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": f"VERSION = {version!r}\ndef main():\n    print({name!r}, VERSION)\n",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        }
        files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
        with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
    for name in [name for name in workspace.environment if name.startswith(("UV_", "PIP_"))]:
        del workspace.environment[name]
    workspace.environment |= {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
        "UV_FIND_LINKS": str(folder),
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": str(folder.parent / "uv-cache"),
    }
    return folder
