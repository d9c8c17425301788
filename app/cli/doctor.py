"""`flowdeck doctor`."""

import asyncio
import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from app.cli.common import open_workspace
from app.cli.output import harmless, paint
from engine.errors import FlowdeckError
from engine.workspace import Workspace
from widgets.units import count

_LOW_DISK = 1024**3
_EXAMPLES = """
It exits 1 if something that is set up does not work.

examples:
  flowdeck doctor
  flowdeck doctor --workspace ~/flows
"""


class Caution(FlowdeckError):
    """Worth knowing, but nothing is broken."""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES


def doctor(arguments: Namespace) -> int:
    workspace, status = open_workspace(arguments), 0
    for name, check in _CHECKS.items():
        try:
            if (finding := check(workspace)) is None:
                continue
            mark = paint("✓", "success")
        except Caution as caution:
            mark, finding = paint("!", "warning"), str(caution)
        except FlowdeckError as error:
            mark, finding, status = paint("✗", "error"), str(error), 1
        print(f"{mark} {name:10}{harmless(finding)}", flush=True)
        if status and name == "workspace":
            break
    return status


def _workspace(workspace: Workspace) -> str:
    return f"{workspace.root}: {count(len(workspace.flows.scan()), 'flow')}, as Kestra {workspace.settings.compat}"


def _store(workspace: Workspace) -> str:
    if not workspace.has_store:
        if not os.access(workspace.root, os.W_OK):
            raise FlowdeckError(f"{workspace.root} is not writable", hint="choose another with --workspace")
        return "none yet; the first run creates it"
    database = workspace.store.database
    if (verdict := database.query("PRAGMA quick_check")[0][0]) != "ok":
        raise FlowdeckError(f"{database.path} is damaged: {verdict}", hint="restore it from a backup")
    if (free := shutil.disk_usage(workspace.state).free) < _LOW_DISK:
        raise Caution(f"only {free // 2**20} MB are free", hint="try: flowdeck purge")
    executions, mode = (database.query(sql)[0][0] for sql in ("SELECT count(*) FROM executions", "PRAGMA journal_mode"))
    return f"sound, with {count(executions, 'execution')}, in {mode.upper()} mode"


def _key(workspace: Workspace) -> str:
    secrets = workspace.store.secrets if workspace.has_store else None
    for info in secrets.names() if secrets else ():
        assert secrets is not None
        secrets.reveal(info.name)
    vault = workspace.vault
    if not vault.has_key:
        return "none yet; the first secret creates it"
    vault.prepare()
    if workspace.environment.get("FLOWDECK_KEY"):
        return "from FLOWDECK_KEY"
    if vault.key_path.stat().st_mode & 0o077:
        raise FlowdeckError(f"others can read {vault.key_path}", hint="chmod 600 it")
    return f"{vault.key_path}; back it up, for secrets cannot be read without it"


def _docker(workspace: Workspace) -> str:
    from engine.runners.daemons import require_daemon

    try:
        return require_daemon(workspace.environment)
    except FlowdeckError as error:
        raise Caution(error.message, hint="scripts that name no image run as local processes") from None


def _terminal(workspace: Workspace) -> str:
    term, size = workspace.environment.get("TERM", "unknown"), shutil.get_terminal_size()
    if not sys.stdout.isatty() or term in ("dumb", "unknown"):
        raise Caution("this is not a terminal that can show the app")
    if size.columns < 80 or size.lines < 24:
        raise Caution(f"{size.columns}x{size.lines} is smaller than the 80x24 that the app is made for")
    return f"{term}, {size.columns}x{size.lines}, {sys.stdout.encoding}"


def _bucket(workspace: Workspace) -> str | None:
    if workspace.settings.bucket is None:
        return None
    storage, probe = workspace.store.storage, workspace.store.folder / "probe"
    probe.write_text("probe")
    storage.delete(storage.put(probe, "doctor/probe", move=True))
    return f"{workspace.settings.bucket} can be written and listed"


def _workers(workspace: Workspace) -> str | None:
    if workspace.settings.temporal is None:
        return None
    from engine.extras import require_extra

    require_extra("temporal", "temporalio", "the setting temporal")
    from engine.remote.temporal import census

    groups = asyncio.run(census(workspace))
    listing = "".join(f"; {name}: {', '.join(workers) or 'no worker'}" for name, workers in groups.items())
    if not all(groups.values()):
        raise Caution(f"{workspace.settings.temporal} answers{listing}", hint="try: flowdeck worker --group NAME")
    return f"{workspace.settings.temporal} answers{listing}"


_CHECKS: dict[str, Callable[[Workspace], str | None]] = {
    "workspace": _workspace,
    "store": _store,
    "key": _key,
    "docker": _docker,
    "terminal": _terminal,
    "bucket": _bucket,
    "temporal": _workers,
}
