import pytest

from app.server.guard import WEBHOOK_BYTES
from app.server.service import UNFINISHED_OF_FLOW
from app.server.webhooks import WRONG_KEYS
from tests.support.flows import fails, flow, returns, task
from tests.support.serving import condition, executions_of, webhook
from tests.support.shared_flows import set_secrets

HOOK = "/executions/webhook/demo/test/sesame"
ECHO = returns("echo", "{{ trigger.body }}")
ANSWER = [{"id": "answer", "type": "STRING", "value": "{{ trigger.body.name }}"}]


def stored(server, response):
    assert response.status_code == 200, response.text
    return server.workspace.result(response.json()["id"])


@pytest.mark.parametrize(
    ("method", "content", "body"),
    [
        ("POST", '{"big": 9007199254740993}', {"big": 9007199254740993}),
        ("PUT", "\ufeff[1, 2]", [1, 2]),
        ("POST", "{{ 7 * 6 }} is not JSON", "{{ 7 * 6 }} is not JSON"),
        ("POST", "42", "42"),
        ("GET", "", None),
    ],
)
def test_a_request_is_stored_before_it_is_answered(server, method, content, body):
    server.workspace.save_flow(flow(ECHO, triggers=[webhook()]))
    response = server.stranger.request(method, f"{HOOK}?a=1&a=2", content=content, headers={"X-Event": "push"})

    trigger = stored(server, response).trigger
    assert (trigger["body"], trigger["parameters"], trigger["headers"]["x-event"]) == (
        body,
        {"a": ["1", "2"]},
        ["push"],
    )


def test_waiting_gives_the_outputs_and_never_renders_the_body(server):
    trigger = webhook(
        wait=True, returnOutputs=True, responseCode="{{ 200 + 1 }}", inputs={"n": "{{ trigger.body.name }}"}
    )
    outputs = [*ANSWER, {"id": "input", "type": "STRING", "value": "{{ inputs.n }}"}]
    server.workspace.save_flow(flow(ECHO, inputs=[{"id": "n", "type": "STRING"}], outputs=outputs, triggers=[trigger]))
    response = server.stranger.post(HOOK, json={"name": "{{ 7 * 6 }}"})

    assert (response.status_code, response.json()) == (201, {"answer": "{{ 7 * 6 }}", "input": "{{ 7 * 6 }}"})


@pytest.mark.parametrize(
    ("work", "status", "state"), [(fails(), 500, "FAILED"), (task("hold", "flow.Pause"), 202, "PAUSED")]
)
def test_waiting_tells_of_a_failure_or_a_pause(server, work, status, state):
    server.workspace.save_flow(flow(work, triggers=[webhook(wait=True)]))
    response = server.stranger.post(HOOK)

    assert (response.status_code, response.json()["state"]["current"]) == (status, state)
    assert not response.json().keys() & {"inputs", "error"}


def test_unmet_conditions_answer_409(server):
    wanted = condition("Expression", expression="{{ trigger.body.action == 'opened' }}")
    server.workspace.save_flow(flow(ECHO, triggers=[webhook(conditions=[wanted])]))

    answers = [server.stranger.post(HOOK, json={"action": action}).status_code for action in ("closed", "opened")]
    assert answers == [409, 200]


def test_only_the_right_key_of_an_enabled_webhook_starts_a_flow(server):
    set_secrets(server.workspace, HOOK_KEY="open/sesame")
    triggers = [webhook(key="{{ secret('HOOK_KEY') }}"), webhook("off", "off", disabled=True)]
    server.workspace.save_flow(flow(ECHO, id="keyed", triggers=triggers))
    base = "/executions/webhook/demo/keyed"

    assert {server.stranger.post(f"{base}/{key}").status_code for key in ("", "open", "off", "open/sesame/", "é")} == {
        404
    }
    assert server.stranger.head(f"{base}/open/sesame").status_code == 405
    assert not executions_of(server.workspace, "keyed")
    assert server.stranger.post(server.workspace.cli("triggers", "url", "keyed", "hook").stdout.strip()).is_success
    assert server.workspace.cli("triggers", "disable", "keyed", "hook").returncode == 0
    assert server.stranger.post(f"{base}/open/sesame").status_code == 404
    assert "sesame" not in server.log


def test_a_callers_credentials_are_masked_but_can_be_checked(server):
    wanted = condition("Expression", expression="{{ trigger.headers.authorization[0] == 'Bearer t0ps3cret' }}")
    server.workspace.save_flow(flow(ECHO, triggers=[webhook(conditions=[wanted])]))
    response = server.stranger.post(HOOK, headers={"Authorization": "Bearer t0ps3cret"})

    assert "t0ps3cret" not in response.text + str(stored(server, response).trigger)


@pytest.mark.parametrize("place", ["inputs", "defaults"])
@pytest.mark.parametrize("name", ["nsfile:///.env", "kestra:///demo/_files/.env", "file://{root}/.env", "{root}/.env"])
def test_a_request_cannot_name_a_local_file(server, place, name):
    server.workspace.write(".env", "PASSWORD=1")
    declared = {"id": "f", "type": "FILE"} | ({"defaults": "{{ trigger.body }}"} if place == "defaults" else {})
    trigger = webhook(inputs={"f": "{{ trigger.body }}"}) if place == "inputs" else webhook()
    server.workspace.save_flow(flow(ECHO, id=place, inputs=[declared], triggers=[trigger]))
    name = name.format(root=server.workspace.root)

    assert server.stranger.post(f"/executions/webhook/demo/{place}/sesame", content=name).status_code == 409
    assert server.api.post(f"/executions/demo/{place}", data={"f": name}).status_code == 422
    assert not executions_of(server.workspace, place)


def test_a_file_that_the_flow_itself_names_is_allowed(server):
    server.workspace.write("data.csv", "a,b")
    declared = {"id": "f", "type": "FILE", "defaults": "nsfile:///data.csv"}
    server.workspace.save_flow(flow(ECHO, inputs=[declared], triggers=[webhook()]))

    assert server.workspace.path_of(stored(server, server.stranger.post(HOOK)).inputs["f"]).read_text() == "a,b"


@pytest.mark.parametrize(
    "content",
    [b"x" * (WEBHOOK_BYTES + 1), [b"x" * 65536] * 65, b"[" * 500 + b"]" * 500],
    ids=["declared", "chunked", "nested"],
)
def test_an_oversized_body_gets_413(server, content):
    server.workspace.save_flow(flow(ECHO, id="small", triggers=[webhook()]))
    response = server.stranger.post(
        "/executions/webhook/demo/small/sesame", content=iter(content) if isinstance(content, list) else content
    )

    assert (response.status_code, executions_of(server.workspace, "small")) == (413, [])


def test_guessing_keys_is_slowed_for_that_flow_only(server):
    server.workspace.save_flow(flow(ECHO, id="guessed", triggers=[webhook()]))
    server.workspace.save_flow(flow(ECHO, triggers=[webhook()]))
    guesses = (server.stranger.post(f"/executions/webhook/demo/guessed/{guess}") for guess in range(WRONG_KEYS * 20))

    assert any(response.status_code == 429 for response in guesses)
    assert server.stranger.post(HOOK).status_code == 200


def test_a_flood_gets_429_and_holds_up_no_other_flow(server):
    server.workspace.save_flow(flow(task("hold", "flow.Pause"), id="flooded", triggers=[webhook()]))
    server.workspace.save_flow(flow(ECHO, triggers=[webhook()]))
    answers = [server.stranger.post("/executions/webhook/demo/flooded/sesame") for _ in range(UNFINISHED_OF_FLOW + 1)]

    assert [each.status_code for each in answers] == [200] * UNFINISHED_OF_FLOW + [429]
    assert answers[-1].headers["Retry-After"]
    assert len(executions_of(server.workspace, "flooded")) == UNFINISHED_OF_FLOW
    assert server.stranger.post(HOOK).status_code == 200
