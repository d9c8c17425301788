"""The folder `.flowdeck/`: making it private, and disarming one that may have come with a repository.

State is trusted: it names processes to kill and folders to remove. The folder that flowdeck made here has a read-only
`.gitignore`, a mode that no checkout gives.
"""

import os
from contextlib import closing, suppress
from pathlib import Path
from stat import S_ISREG, S_IWUSR

from engine.errors import FlowdeckError

_MARK = ".gitignore"
# The API's token, trusted SSH hosts and the file to open first. Each is made anew when it is needed.
_ONLY_IF_OURS = ("token", "known_hosts", "place.json")


def take_over(folder: Path) -> None:
    """Make a folder that is there safe to use, and keep all that was stored in it."""
    try:
        # Listed before the mark is looked at, since another process may be making both just now.
        is_used = folder.is_symlink() or any(folder.iterdir())
        # Whoever owns the workspace can change its flows anyway.
        if folder.lstat().st_uid not in (os.geteuid(), folder.parent.stat().st_uid):
            raise FlowdeckError(f"{folder} belongs to another user", hint="choose another folder with --workspace")
        if is_used and not _is_marked(folder):
            _disarm(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise _unusable(folder, error) from None


def make_private(folder: Path) -> Path:
    take_over(folder)
    mark = folder / _MARK
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        with suppress(FileExistsError):
            mark.touch(0o400, exist_ok=False)  # before any other file, even a draft of itself
        if not mark.stat().st_size:
            _write_mark(folder)
    except OSError as error:
        raise _unusable(folder, error) from None
    return folder


def _disarm(folder: Path) -> None:
    from engine.store.database import Database, StoreError

    for path in [folder] if folder.is_symlink() else folder.rglob("*"):
        if path.is_symlink():
            raise FlowdeckError(f"{path} is a link, which may have come with a repository", hint="delete it")
    # A store that cannot be opened is reported when it is needed.
    if (folder / "store.db").exists():
        with suppress(StoreError), closing(Database(folder / "store.db")) as database, database.transaction() as store:
            store.execute("DELETE FROM signals")
    for ledger in folder.glob("owners/*"):
        os.truncate(ledger, 0)
    for name in _ONLY_IF_OURS:
        (folder / name).unlink(missing_ok=True)
    folder.chmod(0o700)
    _write_mark(folder)


def _write_mark(folder: Path) -> None:
    draft = folder / f"{_MARK}.{os.urandom(4).hex()}"
    try:
        draft.write_text("*\n")
        draft.chmod(0o400)
        draft.replace(folder / _MARK)
    finally:
        draft.unlink(missing_ok=True)


def _is_marked(folder: Path) -> bool:
    try:
        mode = (folder / _MARK).lstat().st_mode
    except OSError:
        return False
    return S_ISREG(mode) and not mode & S_IWUSR


def _unusable(folder: Path, error: OSError) -> FlowdeckError:
    hint = "make the workspace writable, or choose another with --workspace"
    return FlowdeckError(f"cannot keep state in {folder}: {error.strerror}", hint=hint)
