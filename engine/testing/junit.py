"""Results as JUnit XML, which CI systems show."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from engine.errors import FlowdeckError
from engine.testing.runner import Outcome

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_NOT_XML = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def write_junit(outcomes: Sequence[Outcome], path: Path) -> None:
    root = Element("testsuites", _counts(outcomes))
    for (file, name), grouped in groupby(outcomes, key=lambda outcome: (outcome.path, outcome.suite)):
        cases = list(grouped)
        suite = SubElement(root, "testsuite", _counts(cases), name=name, file=str(file))
        for outcome in cases:
            case = SubElement(
                suite, "testcase", classname=name, name=outcome.case or name, time=f"{outcome.seconds:.3f}"
            )
            if outcome.is_skipped:
                SubElement(case, "skipped")
            elif outcome.failures:
                text = "\n".join(outcome.failures)
                SubElement(case, "failure", message=text.partition("\n")[0]).text = text
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_DECLARATION + _NOT_XML.sub("?", tostring(root, "unicode")), encoding="utf-8")
    except OSError as error:
        raise FlowdeckError(f"cannot write {path}: {error.strerror}") from None


def _counts(outcomes: Sequence[Outcome]) -> dict[str, str]:
    return {
        "tests": str(len(outcomes)),
        "failures": str(sum(bool(outcome.failures) for outcome in outcomes)),
        "skipped": str(sum(outcome.is_skipped for outcome in outcomes)),
        "time": f"{sum(outcome.seconds for outcome in outcomes):.3f}",
    }
