"""Amazon Athena."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any

from msgspec import structs

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Code
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.jobs import wait_for_job
from engine.plugins.common.payloads import given

_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("tinyint", "smallint", "int", "integer", "bigint"), int),
    **dict.fromkeys(("float", "real", "double"), float),
    "boolean": lambda text: text == "true",
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


class Query(AwsLogin, RemoteTask, tag="io.kestra.plugin.aws.athena.Query"):
    """Run a query. With fetchType NONE it is only started. A kill or a timeout stops it."""

    query: Annotated[str, "The SQL.", Code("sql")]
    database: Annotated[str, "The database."]
    catalog: Annotated[str | None, "The catalog."] = None
    output_location: Annotated[str, "The s3:// folder for Athena's own copy of the result."]
    fetch_type: Annotated[FetchType, FETCH_DOC] = "STORE"
    skip_header: Annotated[bool, "Leave out a first row that holds the columns' names."] = True

    tested_with = REQUEST_CHECK

    class Output(Fetched):
        query_execution_id: Annotated[str, "The query's id."]

    @property
    def target(self) -> str:
        return f"Athena database {self.database}"

    def work(self, context: RunContext) -> Output:
        client = self.client(context, "athena")
        query_id = client.start_query_execution(
            QueryString=self.query,
            QueryExecutionContext=given(Database=self.database, Catalog=self.catalog),
            ResultConfiguration={"OutputLocation": self.output_location},
        )["QueryExecutionId"]
        context.log.info(f"started the query {query_id}")
        if self.fetch_type == "NONE":
            return self.Output(query_execution_id=query_id)

        def outcome() -> Any:
            query = client.get_query_execution(QueryExecutionId=query_id)["QueryExecution"]
            return None if query["Status"]["State"] in ("QUEUED", "RUNNING") else query

        query = wait_for_job(context, outcome, lambda: client.stop_query_execution(QueryExecutionId=query_id))
        if (status := query["Status"])["State"] != "SUCCEEDED":
            raise TaskError(f"{self.target}: {status.get('StateChangeReason') or 'the query was cancelled'}")
        context.metric("data.scanned.bytes", query.get("Statistics", {}).get("DataScannedInBytes", 0))
        fetched = fetch_rows(context, self._rows(client, query_id), self.fetch_type)
        return self.Output(query_execution_id=query_id, **structs.asdict(fetched))

    def _rows(self, client: Any, query_id: str) -> Iterator[dict[str, Any]]:
        for number, page in enumerate(client.get_paginator("get_query_results").paginate(QueryExecutionId=query_id)):
            columns = page["ResultSet"].get("ResultSetMetadata", {}).get("ColumnInfo", [])
            rows = [[cell.get("VarCharValue") for cell in row["Data"]] for row in page["ResultSet"].get("Rows", ())]
            # Only a SELECT starts with a header, and the first row of a SHOW is data.
            has_header = number == 0 and rows[:1] == [[column["Name"] for column in columns]]
            if has_header and not self.skip_header:
                yield {column["Name"]: column["Name"] for column in columns}
            for row in islice(rows, int(has_header), None):
                yield {
                    column["Name"]: None if text is None else _READERS.get(column["Type"], str)(text)
                    for column, text in zip(columns, row, strict=False)
                }
