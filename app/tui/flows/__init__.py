"""The Flows screen, where flows are written and run."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where another screen sends the user, with `app.show("flows", place)`. Lines count from 1."""

    namespace: str
    flow_id: str
    task_id: str | None = None
    line: int | None = None
