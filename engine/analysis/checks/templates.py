"""Finds the faults inside expressions."""

from collections.abc import Iterator

from engine.analysis.checks.braces import check_braces, check_nested
from engine.analysis.checks.paths import check_path
from engine.analysis.checks.spot import Spot
from engine.analysis.names import Names
from engine.analysis.outline import Outline, Site
from engine.analysis.reading import reading_of
from engine.model.nodes import Mapping, scalars_in
from engine.model.problems import Problem


def check_templates(outline: Outline) -> list[Problem]:
    names, compat = Names(outline), outline.document.compat
    problems = list(check_braces(names))
    for site in _rendered_sites(outline):
        reading = reading_of(site.node.text, compat)
        if reading.error or reading.calls or "${#" in site.node.text:
            # It loads the filters, as the run of such a template will.
            from engine.analysis.checks.syntax import check_syntax

            problems += check_syntax(outline, site, reading)
            problems += check_nested(outline, site, reading)
        for read in reading.reads:
            check_path(Spot(names, site, read, problems))
    return problems


def _rendered_sites(outline: Outline) -> Iterator[Site]:
    """A variable is rendered only if render() reaches it. Until then, its braces may be meant for another tool."""
    waiting = {id(site.node): site for site in outline.sites if site.is_variable}
    variables = outline.root.entries.get("variables")
    reached = [site for site in outline.sites if not site.is_variable]
    for site in reached:  # the list grows as it is read
        yield site
        for read in reading_of(site.node.text, outline.document.compat).reads if waiting else ():
            if read.path.name == "vars" and (read.is_rendered or site.is_variable) and isinstance(variables, Mapping):
                variable = variables.entries.get(str(read.keys[0]), variables) if read.keys else variables
                reached += [waiting.pop(id(node)) for node in scalars_in(variable) if id(node) in waiting]
