"""Flows with a place marked in them, for the tests of the analysis."""

import re
from textwrap import dedent

from engine.analysis import diagnose
from engine.analysis.fixing import apply_edits
from engine.model.document import Document
from engine.model.problems import Source

CURSOR = "¦"
_SHORT_TYPES = {
    "Log": "core.log.Log",
    "Return": "core.debug.Return",
    "Shell": "scripts.shell.Commands",
    "Schedule": "core.trigger.Schedule",
    "Unknown": "ee.elsewhere.Unknown",
}


def flow(text):
    """The text with an id and a namespace. `$Log` or `$ForEach` stands for a type's full name."""

    def full_name(found):
        return "io.kestra.plugin." + _SHORT_TYPES.get(found[1], f"core.flow.{found[1]}")

    return "id: test\nnamespace: demo\n" + re.sub(r"\$([A-Z][a-z]\w*)", full_name, dedent(text).lstrip("\n"))


def marked(text):
    """The flow without its cursor mark, and the cursor's offset."""
    text = flow(text)
    return text.replace(CURSOR, ""), text.index(CURSOR)


def load(text, compat="1.3"):
    return Document(Source(text), compat)


def faults(text, compat="1.3", **options):
    """The errors and warnings, other than what flowdeck lacks."""
    return [each for each in diagnose(load(text, compat), **options) if each.severity != "hint" and not each.is_gap]


def spans(text, problems):
    return [(problem.code, text[problem.start : problem.end]) for problem in problems]


def fixed(text, problem):
    return apply_edits(text, problem.fix.edits)
