"""The example flows, which are also the templates for new ones."""

import re
from pathlib import Path

FIRST_EXAMPLE = "hello"

BLANK = """\
id: blank
namespace: blank

tasks:
  - id: hello
    type: io.kestra.plugin.core.log.Log
    message: Hello from {{ flow.id }}
"""


def examples() -> dict[str, str]:
    """The text of each example, by its id. A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parents[2]
    folder = package / "examples" if (package / "examples").is_dir() else package.parent / "flows"
    paths = sorted(folder.glob("*.yaml"), key=lambda path: (path.stem != FIRST_EXAMPLE, path.stem))
    return {path.stem: path.read_text("utf-8") for path in paths}


def description(text: str) -> str:
    found = re.search(r"^description: *(.*)", text, re.MULTILINE)
    return found[1] if found else ""


def renamed(text: str, namespace: str, flow_id: str) -> str:
    """A flow's text under another name. It works on broken text too, and keeps comments and quotes."""
    for key, value in (("id", flow_id), ("namespace", namespace)):
        text = re.sub(rf"""^(["']?{key}["']? *: *["']?)[\w.-]*""", rf"\g<1>{value}", text, count=1, flags=re.MULTILINE)
    return text
