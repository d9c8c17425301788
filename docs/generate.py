"""Writes the manual's references from the code. Run it as `python -m docs.generate`."""

import os
from pathlib import Path
from unittest.mock import patch

from app.cli import COMMANDS, command_parser
from app.tui.shell.help import key_reference
from engine.analysis import reference
from engine.analysis.describing import default_words, type_words
from engine.model.models import model_shape
from engine.workspace.settings import Settings

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `python -m docs.generate`. Change the code, not this page. -->"


@patch.dict(os.environ, COLUMNS="110", NO_COLOR="1")
def commands() -> str:
    sections = (f"## {name}\n\n```text\n{command_parser(name).format_help().strip()}\n```" for name in COMMANDS)
    return "\n\n".join([NOTICE, "# Commands", "`flowdeck [DIR or FILE]` opens [the app](../app.md).", *sections]) + "\n"


def settings() -> str:
    rows = (
        f"| `{key}` | `FLOWDECK_{each.name.upper()}` | {type_words(each.shape)} | {default_words(each)} | {each.doc} |"
        for key, each in model_shape(Settings, False).fields.items()
    )
    header = "| In `flowdeck.toml` | Variable | Type | Default | Meaning |\n| --- | --- | --- | --- | --- |"
    return "\n\n".join([NOTICE, "# Settings", "\n".join([header, *rows])]) + "\n"


def main() -> None:
    reference.write(DOCS / "reference/types")
    (DOCS / "reference/commands.md").write_text(commands())
    (DOCS / "reference/settings.md").write_text(settings())
    (DOCS / "keys.md").write_text(key_reference() + "\n")


if __name__ == "__main__":
    main()
