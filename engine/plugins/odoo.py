"""Records in Odoo, over its XML-RPC API."""

from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_NEGATIVE
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api

Operation = Literal["SEARCH_READ", "READ", "CREATE", "WRITE", "UNLINK", "SEARCH", "SEARCH_COUNT"]


class Query(Task, tag="io.kestra.plugin.odoo.Query"):
    """Find, count, create, change or delete the records of a model."""

    tested_with = REQUEST_CHECK

    url: Annotated[str, "The server's address."]
    db: Annotated[str, "The database."]
    username: Annotated[str, "The user to log in as."]
    password: Annotated[str, "The user's password or API key.", CREDENTIAL]
    model: Annotated[str, "The model, such as res.partner."]
    operation: Annotated[Operation, "What to do."]
    filters: Annotated[list[Any], "The domain of a search: conditions such as [state, =, sale]."] = []
    fields: Annotated[list[str], "The fields to read. By default, all."] = []
    values: Annotated[dict[str, Any], "The fields to set, for CREATE and WRITE."] = {}
    ids: Annotated[list[int], "The records, for READ, WRITE and UNLINK."] = []
    limit: Annotated[int | None, "The most records to find.", NOT_NEGATIVE] = None
    offset: Annotated[int | None, "How many records to pass over.", NOT_NEGATIVE] = None
    fetch_type: Annotated[FetchType, FETCH_DOC] = "NONE"

    class Output(Fetched):
        ids: Annotated[list[int] | None, "The records that were created, changed or deleted."] = None

    async def run(self, context: RunContext) -> Output:
        arguments, options = self._request()
        api = Api(context, self.url, {"Content-Type": "text/xml"})
        if not (user := await _call(api, "common", "authenticate", self.db, self.username, self.password, {})):
            raise TaskError(f'Odoo refused the login of "{self.username}" to the database "{self.db}"')
        method = (self.db, user, self.password, self.model, self.operation.lower())
        result = await _call(api, "object", "execute_kw", *method, to_data(arguments), options)
        if self.operation == "SEARCH_COUNT":
            return self.Output(size=result)
        if self.operation in ("CREATE", "WRITE", "UNLINK"):
            ids = [result] if self.operation == "CREATE" else self.ids
            return self.Output(ids=ids, size=len(ids))
        rows = [{"id": number} for number in result] if self.operation == "SEARCH" else result
        fetched = await context.blocking(fetch_rows, context, rows, self.fetch_type)
        return self.Output(row=fetched.row, rows=fetched.rows, uri=fetched.uri, size=fetched.size or 0)

    def _request(self) -> tuple[list[Any], dict[str, Any]]:
        """The positional and the named arguments of the model's method."""
        paging = given(limit=self.limit, offset=self.offset)
        requests: dict[str, tuple[list[str], dict[str, Any]]] = {
            "SEARCH_READ": (["filters"], paging | given(fields=self.fields)),
            "SEARCH": (["filters"], paging),
            "SEARCH_COUNT": (["filters"], {}),
            "READ": (["ids"], given(fields=self.fields)),
            "CREATE": (["values"], {}),
            "WRITE": (["ids", "values"], {}),
            "UNLINK": (["ids"], {}),
        }
        names, options = requests[self.operation]
        if missing := [name for name in names if name != "filters" and not getattr(self, name)]:
            raise TaskError(f'{self.operation} needs "{missing[0]}"')
        return [getattr(self, name) for name in names], options


async def _call(api: Api, service: str, method: str, *arguments: Any) -> Any:
    from xml.parsers.expat import ExpatError
    from xmlrpc import client

    try:
        request = client.dumps(arguments, method, allow_none=True)
    except OverflowError:
        raise TaskError("XML-RPC cannot send a whole number of more than 32 bits", hint="write it as text") from None
    reply = await api.send("POST", f"/xmlrpc/2/{service}", content=request.encode())
    try:
        return (await api.context.blocking(lambda: client.loads(reply.content, use_builtin_types=True)))[0][0]
    except client.Fault as fault:  # often a whole traceback, which ends in the cause
        cause = fault.faultString.strip()
        raise TaskError(f"Odoo: {cause.splitlines()[-1] if cause.startswith('Traceback') else cause}") from None
    except (ExpatError, client.ResponseError, IndexError, ValueError):
        raise TaskError(f"the answer from {reply.host} is not XML-RPC") from None
