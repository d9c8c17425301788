"""Finds the faults inside expressions."""

from engine.analysis.checks.paths import PathCheck
from engine.analysis.names import Names
from engine.analysis.outline import Outline
from engine.analysis.reading import reading_of
from engine.model.problems import Problem


def check_templates(outline: Outline) -> list[Problem]:
    problems: list[Problem] = []
    names, compat = Names(outline), outline.document.compat
    is_any_rendered = "render" in outline.text
    for site in outline.sites:
        if site.owner is None and site.key == "variables" and not is_any_rendered:
            continue
        reading = reading_of(site.node.text, compat)
        if reading.error or reading.calls or "${#" in site.node.text:
            # It loads the filters, as the run of such a template will.
            from engine.analysis.checks.syntax import check_syntax

            problems += check_syntax(outline, site, reading)
        for read in reading.reads:
            PathCheck(names, site, read, problems).run()
    return problems
