"""Actions of the Flows screen."""

from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = {
    "Editing": (Action("save", "ctrl+s", "Save", "Save"),),
}
