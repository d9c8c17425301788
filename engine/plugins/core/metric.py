"""Recording metrics from a flow."""

from datetime import timedelta
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task


class _Metric(Model):
    name: Annotated[str, "The metric's name."]
    description: Annotated[str | None, "A note for readers of the flow."] = None
    tags: Annotated[dict[str, str], "Tags that tell apart metrics of one name."] = {}


class Counter(_Metric, tag="counter"):
    """A number that adds up."""

    value: Annotated[float, "The amount to add."]


class Gauge(_Metric, tag="gauge"):
    """A number that replaces the last."""

    value: Annotated[float, "The reading."]


class Timer(_Metric, tag="timer"):
    """A length of time."""

    value: Annotated[timedelta, "The time to add."]


class Publish(Task, tag="io.kestra.plugin.core.metric.Publish"):
    """Record metrics on this task run."""

    has_effects = False

    metrics: Annotated[list[Counter | Gauge | Timer], "The metrics."] = []

    async def run(self, context: RunContext) -> None:
        for metric in self.metrics:
            if isinstance(metric, Timer):
                context.metric(metric.name, metric.value.total_seconds(), "timer", metric.tags)
            else:
                context.metric(
                    metric.name, metric.value, "gauge" if isinstance(metric, Gauge) else "counter", metric.tags
                )
