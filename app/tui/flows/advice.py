"""Some of the analysis's hints name a command. Someone in the app is told the key that does the same."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.tui.shell.keyboard import Keyboard
    from engine.model.problems import Problem

UNSET_CODES = ("missing-kv", "missing-secret")
_DAMAGE_CODES = ("tab", "unusual-space", "lost-indentation", "curly-quotes")


def advice_for(problem: "Problem", keyboard: "Keyboard") -> str | None:
    key = keyboard.keys_of("complete")
    if problem.code in UNSET_CODES and not problem.fix:
        return f"{key} on this line sets it"
    if problem.code in _DAMAGE_CODES and problem.fix and problem.fix.safe:
        return f"{key} on this line mends it"
    if problem.code == "plain-password":
        return "read it from a secret, as in {{ secret('NAME') }}"
    return problem.hint
