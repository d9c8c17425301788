"""What the app can do about a problem: apply its fix, or set the key or secret that it lacks."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from app.tui.flows.advice import UNSET_CODES
from app.tui.flows.study import Finding
from engine.analysis.fixing import apply_edits
from engine.model.problems import Fix
from engine.workspace.key_uses import KeyUse, uses_in

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen


class Remedy(NamedTuple):
    """`apply` is called as an action is, so it may be async."""

    title: str
    apply: Callable[[], object]


def remedies_for(finding: Finding, screen: "FlowsScreen") -> list[Remedy]:
    """The likeliest first. The finding must be of the text as it stands."""
    assert screen.study and screen.authoring
    problem, remedies = finding.problem, []
    if fix := problem.fix:
        remedies.append(Remedy(fix.title, partial(_apply, fix, screen)))
        if fix.safe and (safe := screen.authoring.safe_fixes) > 1:
            remedies.append(Remedy(f"Apply all {safe} safe fixes", partial(screen.app.keyboard.perform, "fix_all")))
    if problem.code in UNSET_CODES and screen.study.document:
        name = screen.study.text[problem.start : problem.end].casefold()
        uses = (use for use in uses_in(screen.study.document) if problem.code == f"missing-{use.kind}")
        named = (use for use in uses if use.name.casefold() == name)
        if use := min(named, key=lambda use: abs(use.line - 1 - finding.start[0]), default=None):
            noun = "key" if use.kind == "kv" else "secret"
            remedies.append(Remedy(f"Set the {noun} {use.name}", partial(_set, use, screen)))
    return remedies


def _apply(fix: Fix, screen: "FlowsScreen") -> None:
    screen.editor.rewrite(apply_edits(screen.editor.text, fix.edits))


async def _set(use: KeyUse, screen: "FlowsScreen") -> None:
    from app.tui.kv.forms import KeyForm, SecretForm
    from app.tui.kv.rows import KeyRow

    app = screen.app
    if use.kind == "kv":
        is_set = bool(await app.ask(KeyForm(app.workspace, use.namespace, KeyRow(use.namespace, use.name, None))))
    else:
        is_set = bool(await app.ask(SecretForm(app.workspace, use.name)))
    if is_set:
        app.notify(f"{use.name} is set")
