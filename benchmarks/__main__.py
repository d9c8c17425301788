"""Measure everything, or the parts that are named, and write the figures into docs/performance.md.

On the page, a line `<!-- name: command -->` stands before each block of figures, and `<!-- end -->` after it.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
BLOCK = re.compile(r"<!-- (?P<name>\w+): (?P<command>.+?) -->\n(?P<figures>.*?)<!-- end -->", re.DOTALL)


def measure(command: str) -> str | None:
    words = shlex.split(command)
    if words[0] != "-m" and not (ROOT / words[0]).exists():
        print(f"{words[0]} is not here, so its figures stay as they are")
        return None
    output = subprocess.run([sys.executable, *words], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(output, flush=True)
    return output if output.startswith("|") else f"```text\n{output}```\n"


def main() -> None:
    for part in list(BLOCK.finditer(PAGE.read_text())):
        if part["name"] in sys.argv[1:] or not sys.argv[1:]:
            print(f"== {part['name']}", flush=True)
            if figures := measure(part["command"]):
                block = f"<!-- {part['name']}: {part['command']} -->\n{figures}<!-- end -->"
                PAGE.write_text(PAGE.read_text().replace(part[0], block))


if __name__ == "__main__":
    main()
