"""Amazon CloudWatch."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import given


class Dimension(Model):
    """A part of a metric's identity."""

    name: Annotated[str, "Its name."]
    value: Annotated[str, "Its value."]


class Query(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.cloudwatch.Query"):
    """Read a metric's recent values."""

    namespace: Annotated[str, "The metric's namespace, such as AWS/SQS."]
    metric_name: Annotated[str, "The metric."]
    dimensions: Annotated[list[Dimension], "All of its dimensions."] = []
    statistic: Annotated[
        Literal["Average", "Sum", "Minimum", "Maximum", "SampleCount"], "How a period's values are combined."
    ] = "Average"
    period_seconds: Annotated[int, "The length of a period.", POSITIVE] = 60
    window: Annotated[timedelta, "How far back to look."] = timedelta(minutes=5)

    class Output(Model):
        count: Annotated[int, "How many periods have a value."]
        series: Annotated[list[dict[str, Any]], "The Timestamp, Unit and statistic of each, oldest first."]

    @property
    def target(self) -> str:
        return f"CloudWatch metric {self.namespace}/{self.metric_name}"

    def work(self, context: RunContext) -> Output:
        points = self.client(context, "cloudwatch").get_metric_statistics(
            Namespace=self.namespace,
            MetricName=self.metric_name,
            Statistics=[self.statistic],
            Period=self.period_seconds,
            EndTime=(now := datetime.now(UTC)),
            StartTime=now - self.window,
            **given(Dimensions=[{"Name": each.name, "Value": each.value} for each in self.dimensions]),
        )["Datapoints"]
        return self.Output(count=len(points), series=sorted(points, key=lambda point: point["Timestamp"]))
