from tests.support.tasks import failure, outputs, run_task


async def test_a_query_is_posted_with_its_variables(workspace, http_server):
    uri = http_server.reply("/graphql", json={"data": {"user": {"name": "Zoë"}}})

    answer = await outputs(workspace, "graphql.Request", uri=uri, query="{ user }", variables={"id": 1})

    (asked,) = http_server.requests
    assert (asked.method, asked.json) == ("POST", {"query": "{ user }", "variables": {"id": 1}})
    assert asked.headers["Content-Type"] == "application/json"
    assert answer["body"] == {"user": {"name": "Zoë"}}


async def test_errors_in_the_answer_warn_or_fail(workspace, http_server):
    asking = {"uri": http_server.reply("/", json={"errors": [{"message": "no such field"}]}), "query": "{ x }"}

    assert "no such field" in (await run_task(workspace, "graphql.Request", **asking)).log(level="WARN")[0]
    assert "no such field" in await failure(workspace, "graphql.Request", failOnGraphQLErrors=True, **asking)
