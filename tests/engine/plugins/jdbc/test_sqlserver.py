from tests.services.harness import HOST, free_port
from tests.support.data import login, put_rows
from tests.support.tasks import failure, kill_when, outputs, poll
from tests.support.workspace import eventually

QUERY, QUERIES = "jdbc.sqlserver.Query", "jdbc.sqlserver.Queries"
PEOPLE = [{"id": 2**40, "name": "Zoë"}, {"id": 2, "name": "Al"}]


async def test_parameters_are_bound_past_bracketed_names(workspace, sqlserver):
    sqlserver.answers["people"] = [PEOPLE]
    asking = {"sql": "SELECT [it's :id] FROM people WHERE name = :name", "parameters": {"name": "O'Neil"}}

    assert await outputs(workspace, QUERY, fetchType="FETCH", **asking, **login(sqlserver)) == {
        "rows": PEOPLE,
        "size": 2,
    }
    assert sqlserver.asked("SELECT [it's :id] FROM people WHERE name = @P1")
    assert sqlserver.databases == ["shop"]
    assert (await poll(workspace, "jdbc.sqlserver.Trigger", **asking, **login(sqlserver))).variables["rows"] == PEOPLE


async def test_a_script_is_one_batch_in_a_transaction(workspace, sqlserver):
    sqlserver.answers["people"] = [PEOPLE, PEOPLE[1:]]
    sql = "DECLARE @n int = 2; SELECT * FROM people; SELECT * FROM people WHERE id = @n;"

    given = await outputs(workspace, QUERIES, sql=sql, fetchType="FETCH", **login(sqlserver))

    assert [each["rows"] for each in given["outputs"]] == [PEOPLE, PEOPLE[1:]]
    assert sqlserver.requests[-3:] == [*sqlserver.asked("BEGIN"), *sqlserver.asked(sql), *sqlserver.asked("COMMIT")]


async def test_an_error_after_a_result_fails_the_task_and_commits_nothing(workspace, sqlserver):
    sqlserver.answers["people"] = [PEOPLE, "Divide by zero error encountered."]

    error = await failure(workspace, QUERIES, sql="SELECT * FROM people; SELECT 1/0", **login(sqlserver))

    assert error.startswith(f"SQL Server at {HOST}") and "Divide by zero" in error
    assert not sqlserver.asked("COMMIT")


async def test_a_batch_inserts_into_the_columns_that_the_table_has(workspace, sqlserver):
    sqlserver.answers["TOP 0"] = [PEOPLE[:1]]
    loading = {"table": "[dbo].[all people]", "from_": put_rows(workspace, PEOPLE)}

    assert (await outputs(workspace, "jdbc.sqlserver.Batch", **loading, **login(sqlserver)))["rowCount"] == 2
    assert sqlserver.asked('INSERT INTO [dbo].[all people] ("id", "name") VALUES (@P1, @P2)')
    assert sqlserver.asked("Zoë") and sqlserver.asked("COMMIT")


async def test_a_kill_cancels_the_statement(workspace, sqlserver):
    sqlserver.answers["WAITFOR"] = None

    await kill_when(
        workspace, lambda: sqlserver.asked("WAITFOR"), QUERY, sql="WAITFOR DELAY '1:00'", **login(sqlserver)
    )

    await eventually(lambda: sqlserver.was_cancelled)


async def test_a_failed_connection_names_its_cause_and_no_password(workspace, sqlserver):
    async def refusal(url):
        return await failure(workspace, QUERY, sql="SELECT 1", **login(sqlserver) | {"url": url})

    wrong = await refusal(sqlserver.url + ";password={hush;hush}")
    assert "Login failed for user 'sa'" in wrong and "hush" not in wrong
    assert "ncryption" in await refusal(sqlserver.url + ";encrypt=true")
    assert not sqlserver.databases
    assert (await refusal(f"jdbc:sqlserver://{HOST}:{free_port()};loginTimeout=1")).startswith("cannot connect to")
    assert "write it like" in await refusal("jdbc:sqlserver://host/shop")
