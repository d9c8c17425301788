"""What fires next, for the dashboard."""

from widgets.dashboard import Event


async def upcoming(app: object) -> tuple[Event, ...]:
    return ()
