import pytest

from tests.services.harness import free_port
from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs, stored_rows


def hits(*numbers, **more):
    found = {"total": {"value": 3}, "hits": [{"_source": {"n": number}} for number in numbers]}
    return Canned(json={"_scroll_id": f"after{numbers}", "_shards": {"failed": 0}, "hits": found} | more)


@pytest.fixture
def cluster(apis):
    return {"connection": {"hosts": [apis.url + "/"], "basicAuth": {"username": "u", "password": "p"}}}


async def test_a_document_is_put_and_found(workspace, apis, cluster):
    apis.reply("/a/_doc/x%2Fy", json={"_id": "x/y", "result": "created", "_version": 1}, status=201)
    apis.replies("/a,b/_search", hits(1, 2))

    put = await outputs(
        workspace, "elasticsearch.Put", index="a", key="x/y", value='{"n": 1}', refreshPolicy="WAIT_UNTIL", **cluster
    )
    found = await outputs(workspace, "elasticsearch.Search", indexes=["a", "b"], request={"size": 2}, **cluster)

    assert put == {"id": "x/y", "result": "Created", "version": 1}
    assert found == {"rows": [{"n": 1}, {"n": 2}], "size": 2, "total": 3}
    assert [asked.json for asked in apis.requests] == [{"n": 1}, {"size": 2}]
    assert apis.requests[0].query == {"refresh": ["wait_for"], "op_type": ["index"]}
    assert apis.requests[0].headers["Authorization"] == "Basic dTpw"


async def test_a_scroll_reads_every_page_and_is_cleared(workspace, apis, cluster):
    apis.replies("/_search", hits(1, 2))
    apis.replies("/_search/scroll", hits(3), hits())

    got = await outputs(workspace, "elasticsearch.Scroll", request={}, **cluster)

    assert (got["size"], stored_rows(workspace, got["uri"])) == (3, [{"n": 1}, {"n": 2}, {"n": 3}])
    assert [(asked.method, asked.json["scroll_id"]) for asked in apis.requests[1:]] == [
        ("POST", "after(1, 2)"),
        ("POST", "after(3,)"),
        ("DELETE", "after()"),
    ]


async def test_part_of_the_hits_is_no_answer(workspace, apis, cluster):
    apis.replies("/_search", hits(1, _shards={"failed": 1, "failures": [{"reason": "node left"}]}))

    assert "node left" in await failure(workspace, "elasticsearch.Search", request={}, **cluster)


async def test_a_request_goes_to_the_first_host_that_answers(workspace, apis):
    apis.reply("/es/_query", "n\n1\n")
    hosts = [f"http://{apis.host}:{free_port()}", apis.url]
    connection = {"hosts": hosts, "pathPrefix": "/es", "headers": ["Authorization: ApiKey a:b"]}
    request = {"method": "POST", "endpoint": "/_query?format=csv", "body": {"query": "FROM t"}}

    got = await outputs(workspace, "elasticsearch.Request", connection=connection, **request)

    assert got == {"status": 200, "response": "n\n1\n"}
    (asked,) = apis.requests
    assert (asked.query, asked.headers["Authorization"]) == ({"format": ["csv"]}, "ApiKey a:b")
