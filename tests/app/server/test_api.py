import json

import pytest

from app.server.main import ROUTES
from tests.support.flows import fails, flow, returns, sleeps, task
from tests.support.serving import schedule
from tests.support.workspace import flow_text, wait_until

GREET = flow(
    task("greet", "log.Log", message="hello {{ inputs.name }}"),
    inputs=[{"id": "name", "type": "STRING"}, {"id": "loud", "type": "BOOL", "defaults": False}],
)


def start(server, text, **options):
    flow_id = server.workspace.save_flow(text).stem
    response = server.api.post(f"/executions/demo/{flow_id}", **options)
    assert response.status_code == 200, response.text
    return response.json()


def state_of(server, execution):
    return server.api.get(f"/executions/{execution['id']}").json()["state"]["current"]


def events(response):
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    return [(name.removeprefix("id: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


@pytest.mark.parametrize("tenant", [None, "main"])
def test_kestras_own_client_runs_a_flow_and_reads_its_result(server, monkeypatch, tenant):
    kestra = pytest.importorskip("kestra")
    server.workspace.save_flow(GREET)
    for name, value in {"KESTRA_HOSTNAME": server.url, "KESTRA_API_TOKEN": server.token, "NO_PROXY": "*"}.items():
        monkeypatch.setenv(name, value)
    client = kestra.Flow(poll_interval=0.05, labels_from_inputs=True, tenant=tenant)
    result = client.execute("demo", "test", {"name": "Ada", "loud": True})

    assert (result.status, result.error) == ("SUCCESS", None)
    assert result.log.endswith("INFO hello Ada")
    execution = server.workspace.store.executions.find("last")
    assert (execution.inputs, execution.labels["name"]) == ({"name": "Ada", "loud": True}, "Ada")


def test_every_route_but_webhooks_and_health_needs_the_token(server):
    open_routes = set()
    for route in ROUTES:
        path = route.path_format.format_map(dict.fromkeys(route.param_convertors, "x")).replace("/api", "/api/v1")
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic !"}):
            if server.stranger.request(min(route.methods), server.url + path, headers=headers).status_code != 401:
                open_routes.add(path)

    assert open_routes == {
        "/health",
        "/health/liveness",
        "/health/readiness",
        "/ping",
        "/api/v1/executions/webhook/x/x/x",
    }
    assert server.stranger.get("/flows/search", auth=("anyone", server.token)).status_code == 200
    assert (server.workspace.state / "token").stat().st_mode & 0o077 == 0
    assert server.url.startswith("http://127.0.0.1:") and server.token not in server.log


@pytest.mark.parametrize("headers", [{"Origin": "http://page.test"}, {"Sec-Fetch-Site": "cross-site"}])
def test_a_web_page_cannot_use_a_password_that_its_browser_remembers(server, headers):
    server.workspace.save_flow(flow(returns("work")))
    assert server.stranger.post("/executions/demo/test", auth=("", server.token), headers=headers).status_code == 403


@pytest.mark.parametrize("part", [("data", ("rows.csv", b"a,b")), ("files", ("data", b"a,b"))])
def test_an_uploaded_file_becomes_an_input_and_can_be_downloaded(server, part):
    text = flow(returns("size", "{{ read(inputs.data) }}"), inputs=[{"id": "data", "type": "FILE"}])
    execution = start(server, text, files=[part], params={"wait": "true", "labels": ["team:data", "at:10:30"]})
    where = {"path": execution["inputs"]["data"]}

    assert execution["taskRunList"][0]["outputs"] == {"value": "a,b"}
    assert {"key": "at", "value": "10:30"} in execution["labels"]
    assert server.api.get(f"/executions/{execution['id']}/file", params=where).content == b"a,b"
    assert server.api.get(f"/executions/{execution['id']}/file/metas", params=where).json() == {"size": 3}
    for outside in ("kestra:///../token", f"file://{server.workspace.state}/token"):
        assert server.api.get(f"/executions/{execution['id']}/file", params={"path": outside}).status_code == 422


@pytest.mark.parametrize(
    ("path", "options", "status", "mentions"),
    [
        ("/executions/demo/tesst", {}, 404, "demo.test"),
        ("/executions/demo/test", {}, 422, "required"),
        ("/executions/demo/test", {"json": {"name": "Ada"}}, 415, "multipart"),
        ("/executions/demo/test?wait=soon", {}, 422, "wait"),
        ("/executions/demo/test?labels=system.replay:true", {}, 422, "system"),
        ("/executions/demo/test?breakpoints=greet", {}, 422, "breakpoints"),
        (
            "/executions/demo/test",
            {"content": b"x", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            400,
            "",
        ),
        ("/flows", {"content": b"\xff"}, 422, "UTF-8"),
        ("/nothing", {}, 404, "routes"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(server, path, options, status, mentions):
    server.workspace.save_flow(GREET)
    response = server.api.post(path, **options)

    assert response.status_code == status
    assert mentions in response.json()["message"]


def test_an_execution_and_its_log_are_followed_to_the_end(server):
    execution = start(server, flow(sleeps(duration="PT0.2S"), task("say", "log.Log", message="done", level="WARN")))
    followed = events(server.api.get(f"/executions/{execution['id']}/follow"))
    logged = events(server.api.get(f"/logs/{execution['id']}/follow?minLevel=WARN"))

    assert (followed[0][0], followed[-1][0], followed[-1][1]["state"]["current"]) == ("start", "end", "SUCCESS")
    assert [(entry["taskId"], entry["message"]) for _, entry in logged[1:]] == [("say", "done")]
    assert server.api.get(f"/logs/{execution['id']}?taskId=say").json() == [logged[1][1]]


@pytest.mark.parametrize("route", ["kill", "actions/kill"])
def test_an_execution_is_killed_and_then_deleted(server, route):
    execution = start(server, flow(sleeps()))
    address = f"/executions/{execution['id']}"

    assert server.api.delete(address).status_code == 409
    assert server.api.delete(f"{address}/{route}").status_code == 202
    wait_until(lambda: server.api.delete(address).status_code == 204)
    assert server.api.get(address).status_code == 404


def test_a_pause_is_resumed_and_a_failure_restarted(server):
    hold = task("hold", "flow.Pause", onResume=[{"id": "ok", "type": "BOOL"}])
    execution = start(
        server, flow(hold, fails(condition="{{ kv('mended', errorOnMissing=false) != true }}")), params={"wait": "true"}
    )
    address = f"/executions/{execution['id']}"

    assert server.api.post(f"{address}/resume", data={"ok": "true"}).status_code == 204
    wait_until(lambda: server.workspace.result(execution["id"]).owner is None)
    server.api.put("/namespaces/demo/kv/mended", content="true")
    assert server.api.post(f"{address}/restart").status_code == 200
    wait_until(lambda: state_of(server, execution) == "SUCCESS")


def test_executions_are_searched_a_page_at_a_time(server):
    ids = [start(server, flow(returns("work"), id="paged"), params={"wait": "true"})["id"] for _ in range(3)]
    wanted = {"namespace": "demo", "filters[flowId][EQUALS]": "paged", "state": "SUCCESS", "size": 2, "page": 2}
    page = server.api.get("/executions/search", params=wanted).json()

    assert ([each["id"] for each in page["results"]], page["total"]) == (ids[:1], 3)


def test_a_flow_is_created_changed_and_deleted_as_a_file(server):
    first, second = (flow_text(flow(returns("work", text), id="made")) for text in ("one", "two"))

    assert server.api.post("/flows", content=first).json()["revision"] == 1
    assert server.api.post("/flows", content=first).status_code == 422
    assert server.api.put("/flows/demo/made", content=second.replace("format", "formt")).status_code == 422
    assert server.api.put("/flows/demo/made", content=second).json()["revision"] == 2
    assert (server.workspace.root / "demo/made.yaml").read_text() == second
    assert server.api.get("/flows/demo/made?source=true&revision=1").json()["source"] == first
    assert [each["source"] for each in server.api.get("/flows/demo/made/revisions").json()] == [first, second]
    assert server.api.get("/flows/search?q=MAD").json()["total"] == 1
    assert server.api.get("/flows/demo/made", params={"revision": 10**30}).status_code == 422
    assert server.api.delete("/flows/demo/made").status_code == 204
    assert server.api.get("/flows/demo").json() == []


def test_several_flows_are_validated_at_once(server):
    sound = flow_text(flow(returns("work", "{{ inputs.absent }}")))
    first, second = server.api.post(
        "/flows/validate", content=f"{sound}\n---\n{sound.replace('format', 'formt')}"
    ).json()

    assert "constraints" not in first and 'there is no input "absent"' in first["warnings"][0]
    assert second["index"] == 1 and 'did you mean "format"?' in second["constraints"]


@pytest.mark.parametrize(
    ("form", "status"), [("name=Ada&source=crm", 200), ("name=Ada&Loud=true", 422), ('name=Ada&{"loud": true}', 415)]
)
def test_an_extra_input_is_dropped_but_a_slip_is_refused(server, form, status):
    server.workspace.save_flow(GREET)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    assert server.api.post("/executions/demo/test", content=form, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("sent", "kind", "value"),
    [
        ("1", "NUMBER", 1),
        ('"1"', "STRING", "1"),
        ("two words", "STRING", "two words"),
        ('{"a": [1]}', "JSON", {"a": [1]}),
    ],
)
def test_a_kv_value_keeps_its_type(server, sent, kind, value):
    server.api.put("/namespaces/shop/kv/key", content=sent, headers={"ttl": "PT1H"})
    entry = server.api.get("/namespaces/shop/kv/key").json()

    assert (entry["type"], entry["value"]) == (kind, value)
    assert server.api.get("/namespaces/shop.eu/kv/inheritance").json()[0]["expirationDate"]
    assert server.api.delete("/namespaces/shop/kv/key").json() is True
    assert server.api.get("/namespaces/shop/kv/key").status_code == 404


@pytest.mark.parametrize("name", ["/.env", "/flowdeck.toml", "/.flowdeck/token", "/../outside", "/a/../.env"])
def test_private_files_are_neither_read_nor_written(server, name):
    address, where = "/namespaces/demo/files", {"path": name}

    assert server.api.get(address, params=where).status_code == 403
    assert server.api.post(address, params=where, files={"fileContent": b"x"}).status_code == 403


def test_metrics_count_executions_and_triggers(server):
    start(server, flow(fails(), id="counted"), params={"wait": "true"})
    server.api.post("/flows", content=flow_text(flow(fails(), id="yearly", triggers=[schedule("@yearly")])))
    lines = server.api.get(f"{server.url}/prometheus").text.splitlines()

    assert 'flowdeck_executions{namespace="demo",flow_id="counted",state="FAILED"} 1' in lines
    assert 'flowdeck_trigger_failing{trigger="demo/yearly/tick"} 0' in lines
