"""SurrealDB, through its RPC protocol over HTTP."""

from datetime import timedelta
from typing import Annotated, Any

from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, POSITIVE, Between
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.web_api import Api, basic
from engine.plugins.core.http.options import HttpOptions, Timeouts


class Query(Task, tag="io.kestra.plugin.surrealdb.Query"):
    """Run SurrealQL. The rows are those of all its statements."""

    tested_with = REQUEST_CHECK

    host: Annotated[str, "The server.", NOT_EMPTY]
    namespace: Annotated[str, "The namespace.", NOT_EMPTY]
    database: Annotated[str, "The database.", NOT_EMPTY]
    query: Annotated[str, "The statements.", NOT_EMPTY]
    parameters: Annotated[dict[str, str], "The value of each $name."] = {}
    fetch_type: Annotated[FetchType, FETCH_DOC] = "STORE"
    port: Annotated[int, "The server's port.", Between(1, 65535)] = 8000
    use_tls: Annotated[bool, "Connect with TLS."] = False
    username: Annotated[str | None, "A root user to log in as."] = None
    password: Annotated[str, "The user's password.", CREDENTIAL] = ""
    connection_timeout: Annotated[int, "The longest wait for a connection, in seconds.", POSITIVE] = 60

    Output = Fetched

    async def run(self, context: RunContext) -> Fetched:
        request = {"id": 1, "method": "query", "params": [self.query, self.parameters]}
        rows: list[Any] = []
        with await self._api(context).post("/rpc", request) as reply:
            if error := reply.get("error"):
                raise TaskError(f"SurrealDB: {error['message']}")
            for number, statement in enumerate(reply["result"], 1):
                result = statement.get("result")
                if statement["status"] != "OK":
                    raise TaskError(f"SurrealDB: statement {number}: {result}")
                rows += result if isinstance(result, list) else [] if result is None else [result]
        return replace(await context.blocking(fetch_rows, context, rows, self.fetch_type), size=len(rows))

    def _api(self, context: RunContext) -> Api:
        place = {"NS": self.namespace, "DB": self.database}  # as version 1 names them
        headers = place | {f"Surreal-{name}": value for name, value in place.items()} | {"Accept": "application/json"}
        headers |= basic(self.username, self.password) if self.username else {}
        options = HttpOptions(timeout=Timeouts(connect_timeout=timedelta(seconds=self.connection_timeout)))
        return Api(context, f"{'https' if self.use_tls else 'http'}://{self.host}:{self.port}", headers, options)
