"""The time within which several upstream executions count together."""

from datetime import datetime, time, timedelta
from typing import Annotated, Literal

from engine.model.base import POSITIVE, Model

_DAY = timedelta(days=1)
_TAKES = {
    "DURATION_WINDOW": ("window", "windowAdvance"),
    "SLIDING_WINDOW": ("window",),
    "DAILY_TIME_DEADLINE": ("deadline",),
    "DAILY_TIME_WINDOW": ("startTime", "endTime"),
}


class TimeWindow(Model):
    """Kestra 1.x's form. Times of day are the server's."""

    type: Annotated[
        Literal["DURATION_WINDOW", "SLIDING_WINDOW", "DAILY_TIME_DEADLINE", "DAILY_TIME_WINDOW"], "The kind of window."
    ] = "DURATION_WINDOW"
    window: Annotated[timedelta | None, "Its length. By default, one day.", POSITIVE] = None
    window_advance: Annotated[timedelta | None, "How far its start is moved from midnight, or from the hour."] = None
    deadline: Annotated[time | None, "The time of day by which all must be met."] = None
    start_time: Annotated[time | None, "The time of day at which it opens."] = None
    end_time: Annotated[time | None, "The time of day at which it closes."] = None

    def __post_init__(self) -> None:
        for name, key in zip(self.__struct_fields__[1:], self.__struct_encode_fields__[1:], strict=True):
            is_set, is_taken = getattr(self, name) is not None, key in _TAKES[self.type]
            if is_set and not is_taken:
                raise ValueError(f'a {self.type} cannot have "{key}"')
            if is_taken and not is_set and self.type.startswith("DAILY"):
                raise ValueError(f'a {self.type} needs "{key}"')

    def closes(self, now: datetime) -> datetime | None:
        """When a window that opens for an event at this local time closes. None if the event is outside any."""
        length = self.window or _DAY
        if self.type == "SLIDING_WINDOW":
            return now + length
        if last := self.deadline or self.end_time:
            opens, closes = (datetime.combine(now, each, tzinfo=None) for each in (self.start_time or time(), last))
            return closes if opens <= now <= closes else None
        moved = now - (self.window_advance or timedelta())
        step = _DAY if length >= _DAY else min(length, timedelta(hours=1))
        return now - (moved - datetime.combine(moved, time())) % step + length


class Window(Model):
    """Kestra 2.0's form. Times of day are the server's."""

    deadline: Annotated[time | None, "The time of day by which all must be met."] = None
    from_: Annotated[time | None, "The time of day at which it opens."] = None
    to: Annotated[time | None, "The time of day at which it closes."] = None
    every: Annotated[timedelta | None, "The length of fixed windows. By default, one day.", POSITIVE] = None
    offset: Annotated[timedelta | None, "How far their start is moved from midnight, or from the hour."] = None
    lookback: Annotated[timedelta | None, "The length of a window that ends at the present.", POSITIVE] = None
    fire_once: Annotated[bool, "Start afresh after firing."] = False

    def __post_init__(self) -> None:
        if (self.from_ is None) != (self.to is None):
            raise ValueError('"from" and "to" go together')
        if sum(map(bool, (self.deadline, self.to, self.every or self.offset, self.lookback))) > 1:
            raise ValueError('it takes only one of "deadline", "from" with "to", "every" and "lookback"')

    @property
    def time_window(self) -> TimeWindow:
        if self.deadline:
            return TimeWindow(type="DAILY_TIME_DEADLINE", deadline=self.deadline)
        if self.to:
            return TimeWindow(type="DAILY_TIME_WINDOW", start_time=self.from_, end_time=self.to)
        if self.lookback:
            return TimeWindow(type="SLIDING_WINDOW", window=self.lookback)
        return TimeWindow(window=self.every, window_advance=self.offset)
