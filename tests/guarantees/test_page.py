"""docs/guarantees.md says only what is so."""

import re
from pathlib import Path

from engine import limits

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/guarantees.md").read_text(encoding="utf-8")
ROWS = [line.split(" | ") for line in PAGE.splitlines() if re.match(r"\| (?!---)(?!.*Test \|$)", line)]


def test_each_promise_names_tests_that_exist():
    tests = " ".join(
        name for path in (ROOT / "tests").rglob("test_*.py") for name in re.findall(r"def test_\w+", path.read_text())
    )
    named = [re.findall(r"`(\w+)`", row[-1]) for row in ROWS]

    assert named and all(named)
    assert [name for names in named for name in names if name not in tests] == []


def test_each_limit_is_stated_with_its_value():
    stated = {row[1].removesuffix(" levels") for row in ROWS}
    values = {
        f"{value // limits.MIB} MiB" if name.endswith("_BYTES") else f"{value:,}"
        for name, value in vars(limits).items()
        if name.isupper() and name not in ("MIB", "RENDERED_CHARACTERS")
    }

    assert values <= stated
