"""Each kind of mistake is planted at seeded places in sound flows, and must be reported on its line."""

import random
import re
from collections import Counter
from pathlib import Path

from engine.analysis import diagnose
from engine.model.problems import Source
from tests.support.analysis import flow
from tests.support.workspace import SHARED, needs_shared

EXAMPLES = Path(__file__).parents[3] / "flows"
CHILD = "id: child\ninputs: [{id: day, type: STRING}]\ntasks: [{id: a, type: io.kestra.plugin.core.debug.Return}]"
TYPE = r"(?m)^( +)type: io\.kestra\.plugin\.core\.(?:log\.Log|debug\.Return|flow\.\w+|http\.Request|kv\.\w+)$"
PATH = r"(?<=\{\{ )(?:inputs|outputs|flow|execution|vars)[\w.]+(?= \}\})"

# What to look for, and what to put in its place. A tuple holds tasks to put first instead. `¦` marks the faulty line.
MISTAKES = {
    "no colon": (TYPE, r"\g<0>\n\1¦timeout PT1M"),
    "misaligned": (TYPE, r"\g<0>\n\1 ¦allowWarning: true"),
    "open quote": (TYPE, r'\g<0>\n\1¦runIf: "true'),
    "unquoted braces": (r'(?m)^( +\w+: )"(\{\{ [\w.]+ \}\})"$', r"¦\1\2"),
    "duplicate key": (TYPE, r"\g<0>\n¦\g<0>"),
    "tab": (r"(?m)^ +(type: io\.)", r"¦\t\1"),
    "curly quotes": (r'(?m)^( +\w+: )"(\{\{[^"\n]*)"$', r"¦\1“\2”"),
    "lost indentation": (r"(?m)^( +- id: \w+\n) +(type: io\.)", r"\1¦\2"),
    "unknown type": (r"(?m)(type: io\.kestra\.plugin\.core\.\w+\.\w+)\w$", r"¦\1"),
    "unknown property": (TYPE, r"\g<0>\n\1¦alowFailure: true"),
    "unknown enum value": (r"(?m)^( +type: )(?:STRING|INT|SELECT)$", r"¦\1TEXT"),
    "mistyped property": (TYPE, r"\g<0>\n\1¦allowWarning: [1]"),
    "bad duration": (r"(?m)^( +(?:interval|timeout|duration): )PT\w+$", r"¦\g<1>5 minutes"),
    "bad cron line": (r"(?m)^( +cron: ).*", r'¦\1"0 25 * * *"'),
    "bad time zone": (r"(?m)^( +)(cron: .*)(?:\n +timezone: .*)?", r"\1\2\n\1¦timezone: Europe/Pariss"),
    "expression syntax": (PATH, r"¦\g<0> +"),
    "unknown filter": (PATH, r"¦\g<0> | uppper"),
    "unknown function": (PATH, r"¦fromJsn(\g<0>)"),
    "unknown argument": (PATH, r"¦\g<0> | date(fromat=flow.id)"),
    "unknown input": (r"(?<=\{\{ inputs\.)\w+(?= \}\})", r"¦\g<0>zz"),
    "unknown variable": (PATH, "¦vars.absent"),
    "unknown task": (r"(?<=\{\{ outputs\.)\w+(?=[.\[])", r"¦\g<0>zz"),
    "missing property": ("¦{id: p1, type: $Sleep}",),
    "duplicate id": ("{id: p1, type: $Return}", "¦{id: p1, type: $Return}"),
    "Dag cycle": ("¦{id: p1, type: $Dag, tasks: [{task: {id: p2, type: $Return}, dependsOn: [p2]}]}",),
    "unknown output": ("{id: p1, type: $Return}", '¦{id: p2, type: $Log, message: "{{ outputs.p1.body }}"}'),
    "output too early": ('¦{id: p2, type: $Log, message: "{{ outputs.p1.value }}"}', "{id: p1, type: $Return}"),
    "parallel sibling": (
        '{id: p0, type: $Parallel, tasks: [{id: p1, type: $Return},\n'
        '    ¦{id: p2, type: $Log, message: "{{ outputs.p1.value }}"}]}',
    ),
    "no iteration": (
        "{id: p0, type: $ForEach, values: [1], tasks: [{id: p1, type: $Return}]}",
        '¦{id: p2, type: $Log, message: "{{ outputs.p1.value }}"}',
    ),
    "no outputFiles": (
        "{id: p1, type: $Shell, commands: [date]}",
        "¦{id: p2, type: $Log, message: \"{{ outputs.p1.outputFiles['a.csv'] }}\"}",
    ),
    "shell length": ('¦{id: p1, type: $Shell, commands: ["echo ${#HOME}"]}',),
    "missing subflow": ("¦{id: p1, type: $Subflow, namespace: demo, flowId: absent}",),
    "subflow input": ("¦{id: p1, type: $Subflow, namespace: demo, flowId: child, inputs: {day: a, month: b}}",),
    "KV key": (PATH, "¦kv(key='planted')"),
    "secret": ("¦{id: p1, type: $Log, message: \"{{ secret('PLANTED') }}\"}",),
    "plain password": ("¦{id: p1, type: io.kestra.plugin.git.Clone, url: x, password: hunter2}",),
    "no render": ('¦{id: p1, type: $Log, message: "{{ vars.planted }}"}',),
    "no trigger": ('¦{id: p1, type: $Log, message: "{{ trigger.date }}"}',),
}  # fmt: skip


def plant(kind, text, chance):
    """The text with the mistake and its mark, or None if it has no place for one."""
    mistake = MISTAKES[kind]
    if mistake[0].lstrip("¦").startswith("{"):
        first = re.search(r"(?m)^tasks:\n+( *)- ", text)
        if (
            not first
            or (kind == "no trigger" and "triggers:" in text)
            or (kind == "no render" and "variables:" in text)
        ):
            return None
        tasks = "".join(f"{first[1]}- {flow(task).split(chr(10), 2)[2]}\n" for task in mistake)
        variables = 'variables: {planted: "{{ flow.id }}"}\n' * (kind == "no render")
        return variables + text[: first.start(1)] + tasks + text[first.start(1) :]
    # Prose is not checked, and ends the flows that have much of it.
    prose = [found.span() for found in re.finditer(r"(?m)^( *)(?:description|extend):.*(?:\n(?:\1 .*)?)*|#.*", text)]
    places = [found for found in re.finditer(mistake[0], text) if not any(a <= found.start() < b - 1 for a, b in prose)]
    if not places:
        return None
    found = chance.choice(places)
    return text[: found.start()] + found.expand(mistake[1]) + text[found.end() :]


def survey(workspace, paths, each):
    """How many of each kind were planted, and the kinds and flows of those that were missed."""
    workspace.save_flow(CHILD)
    chance, planted, missed = random.Random(5), Counter(), []

    def problems(text):
        return [problem for problem in diagnose(workspace.load(Source(text)), workspace) if not problem.is_gap]

    before = {path: problems(path.read_text()) for path in paths}
    sound = [path for path in paths if all(problem.severity == "hint" for problem in before[path])]
    for kind in MISTAKES:
        for path in chance.sample(sound, len(sound)):
            if planted[kind] < each and (text := plant(kind, path.read_text(), chance)):
                planted[kind] += 1
                line, text = text.count("\n", 0, text.index("¦")), text.replace("¦", "")
                known = {problem.message for problem in before[path]}
                new = [problem for problem in problems(text) if problem.message not in known]
                if not any(text.count("\n", 0, problem.start) == line for problem in new):
                    missed.append((kind, path.name))
    return planted, missed


def test_mistakes_planted_in_the_examples_are_reported_on_their_line(workspace):
    planted, missed = survey(workspace, sorted(EXAMPLES.glob("*.yaml")), each=9)

    assert set(planted) == set(MISTAKES)
    assert len(missed) <= 0.05 * planted.total(), missed


@needs_shared
def test_mistakes_planted_in_real_flows_are_reported_on_their_line(workspace):
    planted, missed = survey(workspace, sorted((SHARED / "cases/blueprints").glob("*.yaml")), each=15)

    assert set(planted) == set(MISTAKES)
    assert len(missed) <= 0.05 * planted.total(), missed
