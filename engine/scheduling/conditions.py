"""Testing the `conditions` and `when` of a trigger, and the conditions of a listener."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from engine.model.base import Later
from engine.model.plugin import Condition

if TYPE_CHECKING:
    from engine.execution.context import RunContext
    from engine.execution.run import Run
    from engine.model.flow import Listener
    from engine.model.options import TriggerOptions

T = TypeVar("T")


class Occasion(Struct):
    """What a condition is asked about. For a Flow trigger, the context's execution is the upstream one."""

    context: "RunContext"
    names: dict[str, Any] = {}  # variables beyond the context's own

    def resolve(self, later: Later[T]) -> T:
        return self.context.resolve(later, **self.names)

    def is_true(self, condition: Later[str]) -> bool:
        return self.context.is_true(condition, **self.names)

    @property
    def date(self) -> datetime:
        """The trigger's date, or the present where it has none."""
        from engine.model.times import parse_instant

        trigger = self.names.get("trigger") or self.context.execution.trigger or {}
        if "date" in trigger:
            return parse_instant(trigger["date"])
        return datetime.fromtimestamp(self.context.run.engine.clock.now()).astimezone()

    def conditions(self, declared: Later[list[Condition]] | None) -> list[Condition]:
        return self.resolve(declared) if declared else []

    def meets(self, condition: Condition) -> bool:
        assert isinstance(condition, Test)
        return condition.holds(self)

    def allows(self, options: "TriggerOptions") -> bool:
        return all(map(self.meets, self.conditions(options.conditions))) and (
            options.when is None or self.is_true(options.when)
        )


class Test(Condition):
    """The base of every condition."""

    def holds(self, occasion: Occasion) -> bool:
        raise NotImplementedError


def listener_applies(run: "Run", listener: "Listener") -> bool:
    """A condition that cannot be tested does not hold, and the log says why."""
    from engine.errors import FlowdeckError

    occasion = Occasion(run.context())
    try:
        return all(map(occasion.meets, occasion.conditions(listener.conditions)))
    except FlowdeckError as error:
        run.log.warn(f"a listener is passed over, since its conditions cannot be tested: {error}")
        return False
