"""An expression as a condition, and conditions made of others."""

from datetime import timedelta
from typing import Annotated

from engine.errors import FlowdeckError
from engine.model.base import NOT_EMPTY, VERBATIM, Later
from engine.model.options import TASK_ID
from engine.model.plugin import Condition
from engine.plugins.core.trigger.windows import TimeWindow
from engine.scheduling.conditions import Occasion, Test


class Expression(Test, tag="io.kestra.plugin.core.condition.Expression"):
    """Holds unless the expression renders to `false` or to nothing."""

    expression: Annotated[Later[str], "The expression."]

    def holds(self, occasion: Occasion) -> bool:
        return occasion.resolve(self.expression).strip() not in ("", "false")


class Not(Test, tag="io.kestra.plugin.core.condition.Not"):
    """Holds if none of its conditions does."""

    conditions: Annotated[list[Condition], "The conditions.", NOT_EMPTY]

    def holds(self, occasion: Occasion) -> bool:
        return not any(map(occasion.meets, self.conditions))


class Or(Test, tag="io.kestra.plugin.core.condition.Or"):
    """Holds if any of its conditions does."""

    conditions: Annotated[list[Condition], "The conditions.", NOT_EMPTY]

    def holds(self, occasion: Occasion) -> bool:
        return any(map(occasion.meets, self.conditions))


class MultipleCondition(Test, tag="io.kestra.plugin.core.condition.MultipleCondition"):
    """On a Flow trigger: holds once each of its conditions has held for some execution. `preconditions` replaces it."""

    id: Annotated[str, "A name under which its progress is kept.", TASK_ID, VERBATIM]
    conditions: Annotated[dict[str, Condition], "The conditions, by name.", NOT_EMPTY]
    time_window: Annotated[TimeWindow | None, "When they must all be met. By default, on one day."] = None
    window: Annotated[timedelta | None, "The older spelling of `timeWindow.window`."] = None
    window_advance: Annotated[timedelta | None, "The older spelling of `timeWindow.windowAdvance`."] = None
    reset_on_success: Annotated[bool, "Start afresh after firing."] = True

    def holds(self, occasion: Occasion) -> bool:
        raise FlowdeckError("a MultipleCondition can stand only directly under the conditions of a Flow trigger")
