"""Actions of the screens that watch executions, the KV store and triggers."""

from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = {}
