"""Amazon DynamoDB."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import POSITIVE, SAVED_WITHOUT, Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.payloads import given

Key = Annotated[dict[str, Any], "The item's primary key.", SAVED_WITHOUT]


def _attributes(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _attribute(value) for name, value in values.items()}


def _attribute(value: Any) -> dict[str, Any]:
    """As Kestra writes them, so that both can use one table: a number is text, and a list of texts is a set."""
    if value is None:
        return {"NULL": True}
    if isinstance(value, bool):
        return {"BOOL": value}
    if isinstance(value, dict):
        return {"M": _attributes(value)}
    if isinstance(value, list):
        is_set = value and all(isinstance(item, str) for item in value) and len(set(value)) == len(value)
        return {"SS": value} if is_set else {"L": [_attribute(item) for item in value]}
    return {"S": to_text(value)}


def _row(item: dict[str, Any]) -> dict[str, Any]:
    return {name: _value(attribute) for name, attribute in item.items()}


def _value(attribute: dict[str, Any]) -> Any:
    ((kind, value),) = attribute.items()
    match kind:
        case "N":
            return int(value) if value.lstrip("-").isdigit() else Decimal(value)
        case "NS":
            return [_value({"N": item}) for item in value]
        case "L":
            return [_value(item) for item in value]
        case "M":
            return _row(value)
    return None if kind == "NULL" else value


class TableTask(AwsLogin, RemoteTask):
    table_name: Annotated[str, "The table."]

    @property
    def target(self) -> str:
        return f"DynamoDB table {self.table_name}"


class GetItem(TableTask, tag="io.kestra.plugin.aws.dynamodb.GetItem"):
    """Read one item."""

    key: Key

    class Output(Model):
        row: Annotated[dict[str, Any], "The item, which is empty if there is none."]

    def work(self, context: RunContext) -> Output:
        answer = self.client(context, "dynamodb").get_item(TableName=self.table_name, Key=_attributes(self.key))
        return self.Output(row=_row(answer.get("Item", {})))


class PutItem(TableTask, tag="io.kestra.plugin.aws.dynamodb.PutItem"):
    """Write one item, replacing any with the same key."""

    item: Annotated[dict[str, Any], "The item, as a map or as JSON.", SAVED_WITHOUT]

    def work(self, context: RunContext) -> None:
        self.client(context, "dynamodb").put_item(TableName=self.table_name, Item=_attributes(self.item))


class DeleteItem(TableTask, tag="io.kestra.plugin.aws.dynamodb.DeleteItem"):
    """Delete one item."""

    key: Key

    def work(self, context: RunContext) -> None:
        self.client(context, "dynamodb").delete_item(TableName=self.table_name, Key=_attributes(self.key))


class SearchTask(TableTask):
    fetch_type: Annotated[FetchType, FETCH_DOC] = "STORE"
    limit: Annotated[int | None, "The most items to give.", POSITIVE] = None
    filter_expression: Annotated[str | None, "A test that items must pass."] = None
    expression_attribute_values: Annotated[dict[str, Any], "The value of each :name in the expressions."] = {}

    Output = Fetched

    def search(self, context: RunContext, operation: str, **settings: Any) -> Fetched:
        has_expression = self.filter_expression or settings  # DynamoDB refuses values where there is none
        settings |= given(
            FilterExpression=self.filter_expression,
            ExpressionAttributeValues=_attributes(self.expression_attribute_values) if has_expression else None,
            Limit=None if self.filter_expression else self.limit,  # DynamoDB applies it before the filter
        )

        def rows() -> Iterator[dict[str, Any]]:
            pages = self.client(context, "dynamodb").get_paginator(operation)
            for page in pages.paginate(TableName=self.table_name, **settings):
                context.checkpoint()
                yield from map(_row, page["Items"])

        fetched = fetch_rows(context, islice(rows(), self.limit), self.fetch_type)
        context.metric("records", fetched.size or 0, tags={"tableName": self.table_name})
        return fetched


class Query(SearchTask, tag="io.kestra.plugin.aws.dynamodb.Query"):
    """Read the items with a partition key, page after page."""

    key_condition_expression: Annotated[str, "The test of the key, such as id = :id."]

    def work(self, context: RunContext) -> Fetched:
        return self.search(context, "query", KeyConditionExpression=self.key_condition_expression)


class Scan(SearchTask, tag="io.kestra.plugin.aws.dynamodb.Scan"):
    """Read a whole table, page after page."""

    def work(self, context: RunContext) -> Fetched:
        return self.search(context, "scan")
