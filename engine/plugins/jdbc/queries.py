"""Query, Queries and Trigger, for whichever database."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field, structs

from engine import limits
from engine.errors import TaskError
from engine.execution.context import RunContext, in_thread
from engine.model.base import POSITIVE, Code, Later, Model
from engine.model.plugin import Event, PollingTrigger, Task
from engine.plugins.common.fetching import FETCH_DOC, Fetched, Fetching, FetchType, too_many_rows
from engine.plugins.common.groups import Grouped
from engine.plugins.common.progress import Progress
from engine.plugins.common.zones import TimeZoneId
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.scanner import Statement, bind_names, split
from engine.plugins.jdbc.session import Result, drain

AfterSql = Annotated[Later[str] | None, "A statement to run after the query, in the same transaction.", Code("sql")]


class Script(Fetching, Login):
    """SQL, and what to keep of its results."""

    __slots__ = ()

    sql: Annotated[Later[str], "The SQL to run.", Code("sql")]
    parameters: Annotated[dict[str, Any], "The values to bind to each :name in the SQL."] = {}
    fetch_size: Annotated[int, "The most rows to hold in memory while they stream.", POSITIVE] = 10_000
    time_zone_id: TimeZoneId = None

    async def runner(self, context: RunContext) -> "Runner":
        settings = self.settings(context, self.time_zone_id, self.fetch_size)
        return Runner(self, context, await context.blocking(self.reach, context, settings))


class Runner:
    """Runs one script's statements on its database. Its methods block."""

    def __init__(self, script: Script, context: RunContext, database: Database) -> None:
        self._script, self._context, self.database = script, context, database
        self.session = database.session
        self._fetched_bytes = 0

    def statements(self, sql: Later[str] | None, *, single: str | None = None) -> list[Statement]:
        """Render and split a property. `single` names it if Kestra lets it hold one statement only."""
        if sql is None:
            return []
        statements = split(self._context.resolve(sql, **self.database.variables), self.session.dialect)
        if single and len(statements) > 1 and not self.session.takes_scripts:
            raise TaskError(
                f"{single} takes one statement, but another starts on its line {statements[1].line}",
                hint="use the Queries task for several",
            )
        return statements

    def run(self, statements: list[Statement], source: str, fetching: FetchType) -> list[Fetched]:
        """What each result set gave."""
        fetched = []
        # Every parameter is checked before anything runs, since without a transaction there is no way back.
        bound = [bind_names(each.text, self._script.parameters, self.session.dialect) for each in statements]
        for statement, (sql, values) in zip(statements, bound, strict=True):
            self._context.checkpoint()
            self._context.log.debug(f"running: {statement.text}")
            with self.session.running(statement, source):
                fetched += [self._keep(result, fetching) for result in self.session.execute(sql, values)]
        return fetched

    def query(self, after_sql: Later[str] | None, held: ExitStack) -> Fetched:
        """Run `sql` and `afterSQL`, which commit when `held` closes."""
        statements = self.statements(self._script.sql, single="sql")
        after = self.statements(after_sql, single="afterSQL")
        held.enter_context(self.session.opened())
        held.enter_context(self.session.transaction(wanted=len(statements + after) > 1))
        fetched = self.run(statements, "sql", self._script.fetching)
        self.run(after, "afterSQL", "NONE")
        self._context.checkpoint()
        self.count(fetched)
        return fetched[0] if fetched else Fetched()

    def count(self, fetched: list[Fetched]) -> None:
        fetching = self._script.fetching
        tags = {"fetch": str(fetching.startswith("FETCH")).lower(), "store": str(fetching == "STORE").lower()}
        self._context.metric("fetch.size", sum(each.size or 0 for each in fetched), tags=tags)

    def _keep(self, result: Result, fetching: FetchType) -> Fetched:
        from engine.formats import ion
        from engine.formats.tables import distinct_names

        columns = distinct_names(result.columns)
        records = Progress(self._context, "fetched").rows(result.records)
        if fetching == "STORE":
            size = ion.write_table(path := self._context.temporary(".ion"), columns, records)
            return Fetched(uri=self._context.store(path), size=size)
        if fetching == "FETCH":
            rows = [dict(zip(columns, record, strict=True)) for record in self._within_limit(columns, records)]
            return Fetched(rows=rows, size=len(rows))
        first = next(records, None)
        drain(records)  # a statement may have effects, or fail, up to its last row
        if fetching == "NONE":
            return Fetched()
        return Fetched(size=0) if first is None else Fetched(row=dict(zip(columns, first, strict=True)), size=1)

    def _within_limit(self, columns: list[str], records: Iterator[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        """Outputs that are too large are refused now, before they fill the memory and the transaction commits."""
        from engine.formats import json

        names_size = sum(len(column) + 3 for column in columns)
        for record in records:
            self._fetched_bytes += names_size + len(json.dumps(record))
            if self._fetched_bytes > limits.OUTPUT_BYTES:
                raise too_many_rows()
            yield record


class QueryTask(Script, Task, metaclass=Grouped):
    """One statement."""

    later_variables: ClassVar[tuple[str, ...] | None] = ()

    after_sql: AfterSql = field(default=None, name="afterSQL")

    obsolete = {"outputFiles": "only DuckDB and SQLite write files"}

    class Output(Fetched):
        pass

    async def run(self, context: RunContext) -> Output:
        runner = await self.runner(context)

        def work() -> QueryTask.Output:
            with ExitStack() as held:
                fetched = runner.query(self.after_sql, held)
            return self.Output(**structs.asdict(fetched), **runner.database.file_outputs())

        return await context.blocking(work, cancel=runner.session.cancel)


class QueriesTask(Script, Task, metaclass=Grouped):
    """Several statements."""

    later_variables: ClassVar[tuple[str, ...] | None] = ()

    transaction: Annotated[bool, "Undo every statement if one fails."] = True

    obsolete = {**QueryTask.obsolete, "afterSQL": "only Query and Trigger run it; add the statement to sql"}

    class Output(Model):
        outputs: Annotated[list[Fetched], "What each statement that returns rows gave."]

    async def run(self, context: RunContext) -> Output:
        runner = await self.runner(context)

        def work() -> QueriesTask.Output:
            statements = runner.statements(self.sql)
            with runner.session.opened(), runner.session.transaction(self.transaction):
                fetched = runner.run(statements, "sql", self.fetching)
                context.checkpoint()
            runner.count(fetched)
            return self.Output(outputs=fetched, **runner.database.file_outputs())

        return await context.blocking(work, cancel=runner.session.cancel)


class QueryTrigger(Script, PollingTrigger, metaclass=Grouped):
    """Fires when a query returns rows."""

    later_variables: ClassVar[tuple[str, ...] | None] = ()

    fetch_type: Annotated[Literal["STORE", "FETCH", "FETCH_ONE"], FETCH_DOC] = "FETCH"
    after_sql: AfterSql = field(default=None, name="afterSQL")

    class Output(Fetched):
        pass

    async def poll(self, context: RunContext) -> Event | None:
        runner = await self.runner(context)

        def work() -> Event | None:
            with ExitStack() as held:
                fetched = runner.query(self.after_sql, held)
                if not fetched.size:
                    return None
                if self.after_sql is not None and not self.keeps_files:
                    # afterSQL usually marks the rows as handled, so it commits only once their execution is stored.
                    # An event that is dropped takes the connection with it, which rolls back.
                    uncommitted = held.pop_all()
                    return Event(fetched, lambda: in_thread(uncommitted.close))
            return Event(self.Output(**structs.asdict(fetched), **runner.database.file_outputs()))

        return await context.blocking(work, cancel=runner.session.cancel)
