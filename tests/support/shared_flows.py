"""Other people's flows, from the shared cases, pointed at local services."""

import pytest

from tests.support.workspace import SHARED


def shared_flow(name, replacements=None):
    """The text of a flow such as "blueprints/http-check", with each address or credential replaced.

    Each key of `replacements` must occur, so a test never reaches a real host because of a misspelling.
    """
    if not SHARED.is_dir():
        pytest.skip("the shared cases are not beside this checkout")
    (path,) = (SHARED / "cases").glob(f"{name}.y*ml")
    text = path.read_text(encoding="utf-8")
    for old, new in (replacements or {}).items():
        assert old in text, f"{name} does not hold {old!r}"
        text = text.replace(old, str(new))
    return text


def set_secrets(workspace, **secrets):
    for name, value in secrets.items():
        workspace.store.secrets.set(name, str(value))
