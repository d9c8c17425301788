"""Past each limit there is a clear refusal, within a cap on memory and CPU time. Costly limits are lowered here."""

import resource
import sys

import pytest

from engine import limits
from engine.execution.engine import Engine
from engine.model.records import State
from tests.support.flows import calls, fails, flow, returns, shell, task
from tests.support.workspace import eventually

_HEAD = "id: test\nnamespace: demo\n"
_LAUGHS = "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
TOO_MUCH = {
    "flow size": ("test.yaml", lambda: _HEAD + "#" * limits.FLOW_BYTES, "larger than 8 MiB"),
    "nesting": ("test.yaml", lambda: _HEAD + "tasks: " + "[" * 1_000_000, "more than 128 levels"),
    "nesting that only the second parser reads": (
        "test.yaml",
        lambda: _HEAD + "a: {b: http://c}\ntasks: " + "[" * 1_000_000,
        "more than 128 levels",
    ),
    "aliases": ("test.yaml", lambda: f"{_HEAD}variables:\n  a0: &a0 x\n{_LAUGHS}", "more than 500,000 values"),
    "settings": ("flowdeck.toml", lambda: "globals = " + "[" * 100_000, "nested too deeply"),
    "expression nesting": ("test.yaml", lambda: _says("{{ " + "(" * 100_000), "nested"),
    "expression work": ("test.yaml", lambda: _says("{{ range(1, 9999999999) | join }}"), "limit"),
    "expression text": (
        "test.yaml",
        lambda: _says("{% set a = 'a' %}" + "{% set a = a ~ a %}" * 60),
        "limit",
    ),
    "input nesting": (
        "test.yaml",
        lambda: _says("a", inputs=[{"id": "a", "type": "JSON", "defaults": "[" * 900 + "]" * 900}]),
        "nested",
    ),
    "output nesting": (
        "test.yaml",
        lambda: _HEAD + flow(shell("a", """echo '::{"outputs": {"a": %s}}::'""" % ("[" * 900 + "]" * 900))),
        "nested",
    ),
}


def _says(text, **properties):
    return _HEAD + flow(returns("a", text), **properties)


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


@pytest.mark.parametrize(("name", "text", "complaint"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_too_much_is_refused_in_bounded_time_and_memory(workspace, name, text, complaint):
    workspace.write("test.yaml", _says("a"))
    (workspace.root / name).write_text(text())

    with workspace.spawn("run", "test.yaml", preexec_fn=_cap) as process:
        said = "".join(process.communicate())

    assert process.returncode in (1, 2) and complaint in said and "Traceback" not in said, said[-1000:]
    assert len(said) < 5000


def test_an_endless_file_is_refused(workspace):
    with workspace.spawn("run", "/dev/zero", preexec_fn=_cap) as process:
        assert "larger than 8 MiB" in process.communicate()[1]


async def test_flowables_nest_as_deep_as_yaml_may(workspace):
    inner = returns("leaf", "{{ parents | length }}")
    for level in range(limits.YAML_DEPTH // 2 - 2):
        inner = task(f"level{level}", "flow.ForEach", values=["a"], tasks=[inner])

    assert (await workspace.run(flow(inner))).state is State.SUCCESS


async def test_flows_that_call_one_another_end_at_the_limit_of_depth(workspace):
    workspace.save_flow(flow(calls("call", "test"), id="other"))
    workspace.save_flow(text := flow(calls("call", "other")))

    assert (await workspace.run(text)).state is State.FAILED
    executions = workspace.store.executions.newest(100)
    assert len(executions) == limits.SUBFLOW_DEPTH + 1 and "nested more than 50 deep" in executions[0].error


ENDLESS_RETRY = fails(retry={"type": "constant", "interval": "PT0S"})
LOWERED = {
    "TASK_RUNS": (task("each", "flow.ForEach", values="{{ range(1, 999) }}", tasks=[returns("a")]), "100 task runs"),
    "ATTEMPTS": (ENDLESS_RETRY, "100 attempts"),
    "OUTPUT_BYTES": (returns("a", "x" * 101), "outputs are larger"),
    "KV_VALUE_BYTES": (task("set", "kv.Set", key="a", value="x" * 101), "is larger"),
}


@pytest.mark.parametrize("limit", LOWERED)
async def test_an_execution_fails_at_a_limit_and_says_which(workspace, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    greedy, complaint = LOWERED[limit]

    result = await workspace.run(flow(greedy))

    assert result.state is State.FAILED and any(complaint in line for line in result.log())


async def test_retrying_without_a_pause_can_be_killed(workspace):
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(flow(ENDLESS_RETRY)))
        await eventually(lambda: run.task_runs)
        run.stop(State.KILLED)

    assert run.execution.state is State.KILLED


@pytest.mark.parametrize("to_file", [False, True])
@pytest.mark.parametrize("flood", ["yes", "tr -c a b < /dev/zero"], ids=["lines", "one line"])
async def test_a_flood_of_log_is_cut_and_says_so(workspace, monkeypatch, flood, to_file):
    monkeypatch.setattr(limits, "LOG_BYTES", limits.MIB)

    result = await workspace.run(flow(shell("flood", f"{flood} | head -c 20000000", "exit 3", logToFile=to_file)))

    assert result.state is State.FAILED and "3" in result.error
    assert "the log has reached 1 MiB, so further lines are dropped" in result.log(level="WARN")
    assert sum(path.stat().st_size for path in workspace.state.rglob("*")) < 5 * limits.MIB


def test_the_search_for_flows_ends_in_a_huge_folder(workspace, monkeypatch):
    monkeypatch.setattr(limits, "WORKSPACE_ENTRIES", 10)
    for number in range(30):
        workspace.write(f"deep/{number}.yaml", flow(id=f"deep{number}", namespace="demo"))
    workspace.save_flow(flow(returns("a")))

    found = [file.id for file in workspace.flows.scan()]

    assert "test" in found and len(found) <= 11
