"""The folder `.flowdeck/`: making it private, and telling the user's own from one that came with a repository.

State is trusted: it names processes to kill, folders to remove and executions to resume. flowdeck's own has a
read-only `.gitignore`. Copies, backups and archives keep that mode, and a checkout cannot give it.
"""

import os
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG, S_IWUSR

from engine.errors import FlowdeckError

_MARK = ".gitignore"


def refuse_foreign(folder: Path) -> None:
    """Raise if someone else may have written what is in the folder."""
    try:
        # Listed before the mark is looked at, since another process may be making both just now.
        is_used = folder.is_symlink() or any(folder.iterdir())
        owner = folder.lstat().st_uid
    except FileNotFoundError:
        return
    except OSError as error:
        raise _unusable(folder, error) from None
    # Whoever owns the workspace can change its flows anyway.
    if owner not in (os.geteuid(), folder.parent.stat().st_uid):
        raise FlowdeckError(f"{folder} belongs to another user", hint="choose another folder with --workspace")
    if is_used and not _is_marked(folder):
        mark = folder / _MARK
        hint = f"delete it or, if it is your own, run: touch {mark} && chmod 400 {mark}"
        raise FlowdeckError(f"{folder} was not made by flowdeck here, and may have come with a repository", hint=hint)


def make_private(folder: Path) -> Path:
    refuse_foreign(folder)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        with (
            suppress(FileExistsError),
            open(os.open(folder / _MARK, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o400), "w") as mark,
        ):
            mark.write("*\n")
        if not (folder / _MARK).stat().st_size:
            _refill(folder / _MARK)
    except OSError as error:
        raise _unusable(folder, error) from None
    return folder


def _refill(mark: Path) -> None:
    """A kill or a full disk left it empty, and so git would offer to commit the state."""
    draft = mark.with_name(f"{_MARK}.{os.getpid()}")
    draft.write_text("*\n")
    draft.chmod(0o400)
    draft.replace(mark)


def _is_marked(folder: Path) -> bool:
    try:
        mode = (folder / _MARK).lstat().st_mode
    except OSError:
        return False
    return S_ISREG(mode) and not mode & S_IWUSR


def _unusable(folder: Path, error: OSError) -> FlowdeckError:
    hint = "make the workspace writable, or choose another with --workspace"
    return FlowdeckError(f"cannot keep state in {folder}: {error.strerror}", hint=hint)
