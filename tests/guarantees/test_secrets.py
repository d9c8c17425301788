"""Canaries go everywhere that a secret can. Tasks get the true value, and nothing shown or stored holds it."""

import json
from base64 import b64encode

import psutil
import pytest

from app.server.main import ROUTES
from engine.errors import FlowdeckError
from engine.execution import control
from engine.execution.engine import Engine
from engine.execution.inspection import stored_context
from engine.execution.launch import Launch
from engine.expressions.catalogue import builtins
from engine.masking import MASK, Masker
from engine.model.records import Mock, RunOptions, State
from engine.testing.recording import save_as_test
from tests.guarantees.canaries import CANARIES, SECRET, assert_hidden, assert_not_stored, journey
from tests.support.flows import calls, flow, returns, shell, task
from tests.support.serving import serving
from tests.support.workspace import eventually, wait_until


@pytest.fixture
def canary(request, workspace):
    value = getattr(request, "param", CANARIES["LONG"])
    workspace.store.secrets.set("CANARY", value)
    return value


each_canary = pytest.mark.parametrize("canary", CANARIES.values(), ids=CANARIES, indirect=True)


@each_canary
async def test_a_secret_reaches_its_tasks_and_no_byte_of_the_store(workspace, canary):
    text = journey(workspace)
    workspace.save_flow(text)

    for _ in ("afresh", "from the cache"):
        result = await workspace.run(text, inputs={"plain": canary})
        assert result.state is State.WARNING, result
        assert (workspace.root.parent / "arrived").read_text() == canary

    assert_not_stored(workspace, canary)
    assert_hidden(canary, save_as_test(workspace, result.id).read_bytes())


@pytest.mark.parametrize("canary", [CANARIES["WIDE"]], indirect=True)
def test_no_command_shows_a_secret(workspace, canary):
    workspace.save_flow(journey(workspace))

    for command in (
        "run test.yaml -v",
        "replay last --from call --json",
        "show last",
        "show last --json",
        "logs last --json",
        "executions --json",
        "kv get demo held",
        "kv list demo --json",
        "secret list",
        "eval vars.held|upper --execution last",
    ):
        done = workspace.cli(*command.split())
        assert done.returncode == 0, done
        assert_hidden(canary, done.stdout + done.stderr, command)
    assert_not_stored(workspace, canary)


@pytest.mark.parametrize("canary", [CANARIES["WIDE"]], indirect=True)
async def test_no_route_of_the_api_shows_a_secret(workspace, canary):
    workspace.save_flow(text := journey(workspace))
    result = await workspace.run(text)
    parts = {"execution_id": result.id, "namespace": "demo", "flow_id": "test", "key": "held"}

    with serving(workspace) as server:
        paths = [route.path_format.format(**parts) for route in ROUTES if "GET" in route.methods]
        urls = [path.removeprefix("/api") if path.startswith("/api") else server.url + path for path in paths]
        answers = {url: server.api.get(url).text for url in urls}
        answers["run"] = server.api.post("/executions/demo/test", params={"wait": "true"}).text

    assert sum(MASK in answer for answer in answers.values()) >= 8
    for url, answer in (answers | {"log": server.log}).items():
        assert_hidden(canary, answer, url)
    assert_not_stored(workspace, canary)


@each_canary
async def test_no_filter_or_method_lets_a_secret_through(workspace, canary):
    calls_of = [
        f"secret('CANARY'){joint}{name}({arguments})"
        for kind, joint in (("filter", " | "), ("method", "."))
        for name in builtins(kind)
        for arguments in ("", "1", "'s'", "1, 40", "'e', 'E'")
    ]
    context = stored_context(workspace, (await workspace.run(flow(returns("a")))).id)

    for call in calls_of:
        context.run.masker = context.run.host.masker = masker = Masker()
        try:
            shown = masker.mask(context.render(f"{{{{ {call} }}}}"))
        except FlowdeckError as error:
            shown = str(error)
        assert_hidden(canary, shown, call)


@each_canary
async def test_an_error_that_quotes_a_secret_or_its_start_is_masked(workspace, canary):
    wrong = [
        task("kv", "kv.Set", key="a", value=SECRET, kvType="DATE"),
        task("key", "kv.Set", key=SECRET, value="a"),
        task("size", "storage.Size", uri=SECRET),
        task("nap", "flow.Sleep", duration=SECRET),
        task("each", "flow.ForEach", values=SECRET, tasks=[returns("in")]),
        task("assert", "execution.Assert", conditions=[SECRET]),
        calls("call", "child", inputs={"number": SECRET}),
        calls("call-json", "child", inputs={"number": 1, "data": f"[{SECRET}x"}),
        calls("missing", SECRET),
        shell("program", "true", interpreter=[SECRET]),
        shell("data", 'printf "::{%s}::\\n" "$S"', env={"S": SECRET}),
    ]
    inputs = [{"id": "number", "type": "INT"}, {"id": "data", "type": "YAML", "required": False}]
    workspace.save_flow(flow(returns("a"), id="child", inputs=inputs))
    output = {"id": "number", "type": "INT", "value": SECRET}

    result = await workspace.run(flow(*(each | {"allowFailure": True} for each in wrong), outputs=[output]))

    assert result.state is State.FAILED and MASK in result.error
    assert_not_stored(workspace, canary)


def test_a_refused_input_does_not_quote_its_secret_default(workspace, canary):
    inputs = [{"id": kind, "type": kind, "defaults": SECRET} for kind in ("INT", "JSON", "URI", "DURATION", "FILE")]
    workspace.save_flow(flow(returns("a"), inputs=inputs))

    done = workspace.cli("run", "test.yaml")

    assert done.returncode == 2 and MASK in done.stderr
    assert_hidden(canary, done.stdout + done.stderr)


async def test_a_secret_in_a_mock_or_given_at_a_pause_is_hidden_and_arrives(workspace, canary):
    other, arrived = CANARIES["WIDE"], workspace.root.parent / "arrived"
    text = flow(
        returns("mocked"),
        task("wait", "flow.Pause", onResume=[{"id": "code", "type": "SECRET"}]),
        shell(
            "arrive", f'echo "$S" | tee {arrived}', env={"S": "{{ outputs.mocked.value ~ outputs.wait.onResume.code }}"}
        ),
        returns("last", SECRET),
    )
    options = RunOptions(mocks={"mocked": Mock(outputs={"value": canary})})
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(text), Launch(options=options))
        await eventually(
            lambda: (each := workspace.store.executions.get(run.execution.id)) and each.state is State.PAUSED
        )
        control.resume(workspace, run.execution.id, {"code": other})

    assert arrived.read_text().startswith(canary + other[:20])
    assert_not_stored(workspace, canary)


def test_the_process_list_holds_no_secret_and_scripts_inherit_none(workspace, canary, tmp_path):
    workspace.environment["SECRET_OTHER"] = b64encode(CANARIES["WIDE"].encode()).decode()
    held = f"env > {tmp_path}/env; touch {tmp_path}/ready; while test ! -e {tmp_path}/go; do sleep 0.02; done"
    workspace.save_flow(flow(shell("script", f": {SECRET}", held)))

    with workspace.spawn("run", "test.yaml") as running:
        wait_until((tmp_path / "ready").exists)
        commands = [each.info["cmdline"] for each in psutil.process_iter(["cmdline"])]
        (tmp_path / "go").touch()
        running.communicate()

    assert_hidden(canary, json.dumps(commands))
    assert "SECRET_OTHER" not in (tmp_path / "env").read_text()


def test_thousands_of_derived_secrets_are_each_masked():
    signatures = [f"{number:05}-signed" for number in range(500)]
    masker = Masker(signatures)

    for filler in ("", "word " * 20_000):
        assert masker.mask(f"{filler}{signatures[7]}, {signatures[-1]}") == f"{filler}{MASK}, {MASK}"
    assert masker.mask_value({"a": [signatures[9], "clean"]}) == {"a": [MASK, "clean"]}
