"""The Executions screen: the list, its filter and the dashboard."""

from typing import NamedTuple


class Matching(NamedTuple):
    """A target of the screen: the executions that pass a filter."""

    filter: str
