"""What can be told about a flow without running it. One analysis serves the editor, `validate` and `lsp`.

`diagnose` is here because every run calls it. The rest is imported by those who need it: `topology`, `fixing`,
`schema`, `reference`, and in `assist` the help at a cursor.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.analysis.checks.templates import check_templates
from engine.analysis.outline import Outline
from engine.model.document import Document
from engine.model.problems import Problem, Source

if TYPE_CHECKING:
    from engine.workspace import Workspace
    from engine.workspace.flows import FlowFile


def diagnose(
    document: Document,
    workspace: "Workspace | None" = None,
    *,
    portable: str | None = None,
    flows: "Sequence[FlowFile] | None" = None,
) -> list[Problem]:
    """Every problem of a flow, in the order of the text. Nothing is run, and nothing is written.

    With a workspace come the checks against it, and the problems that lie behind a YAML fault; `flows` then stands
    in for a search of its folder. `portable` adds what that version of Kestra would refuse or do differently.
    """
    source, problems = document.source, _problems_of(document, workspace, portable, flows)
    if workspace and document.errors:
        from engine.analysis.checks.behind_faults import behind_faults

        def problems_of(text: str) -> list[Problem]:
            return _problems_of(workspace.load(Source(text, source.path)), workspace, portable, flows)

        problems += behind_faults(source.text, problems, problems_of)
    # What stands in pluginDefaults or under an anchor is met once for each task that uses it.
    distinct = {(problem.start, problem.code, problem.message): problem for problem in problems}
    return sorted(distinct.values(), key=lambda problem: problem.start)


def _problems_of(
    document: Document, workspace: "Workspace | None", portable: str | None, flows: "Sequence[FlowFile] | None"
) -> list[Problem]:
    problems = list(document.problems)
    if document.root is not None:
        outline = Outline(document)
        problems += outline.problems
        problems += check_templates(outline)
        if document.flow.inputs or document.flow.triggers:
            from engine.analysis.checks.inputs import check_inputs

            problems += check_inputs(outline)
        if document.flow.plugin_defaults:
            from engine.analysis.checks.plugin_defaults import check_plugin_defaults

            problems += check_plugin_defaults(outline)
        if portable or document.compat == "2.0":
            from engine.analysis.checks.portability import with_portability

            problems = with_portability(problems, outline, portable)
        if workspace:
            from engine.analysis.checks.surroundings import check_surroundings

            problems += check_surroundings(outline, workspace, flows)
    if document.errors or not document.source.text.isascii():
        from engine.analysis.checks.damage import with_damage_explained

        problems = with_damage_explained(problems, document)
    return problems
