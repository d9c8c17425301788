"""Secrets that are easy to find, a flow that takes one everywhere, and the search for them."""

import re
from base64 import b64encode
from urllib.parse import quote

from tests.support.flows import calls, fails, flow, returns, shell, task

# Each has "~Zq" or "zqx" in every part that could be shown alone, which no id or encrypted byte spells by chance.
CANARIES = {
    "SHORT": "~Zq7",
    "LINES": "-----BEGIN zqxkey-----\nMIIzqxfirst+line/0\nMIIzqxsecond+line=\n",
    "JSON": '{"user": "zqxloader", "password": "zqxpass\\"word"}',
    "WIDE": "zqxmöt de passe 'zqx秘密' \\zqxend",
    "LONG": "zqxlong-" + "0123456789" * 12,
}
SECRET = "{{ secret('CANARY') }}"


def assert_hidden(canary, shown, where="output"):
    data = shown if isinstance(shown, bytes) else str(shown).encode(errors="replace")
    leak = re.search(rb"(?i)zqx(key|first|second|load|pass|m\xc3|m\\|m%|end|long)|~Zq7", data)
    assert not leak, f"{where} shows {data[max(leak.start() - 150, 0) : leak.end() + 60]}"
    assert b64encode(canary.encode()) not in data and quote(canary, safe="").encode() + b'"' not in data, where


def assert_not_stored(workspace, canary):
    """The store is open, so its write-ahead log still holds every version of every page."""
    assert (workspace.state / "store.db-wal").stat().st_size
    for path in workspace.state.rglob("*"):
        if path.is_file():
            assert_hidden(canary, path.read_bytes(), path)


def journey(workspace):
    """A flow that takes the secret through all that can keep a value, and writes what arrives to `arrived`."""
    answer = {"id": "answer", "type": "STRING", "value": "{{ inputs.given }}"}
    said = task("said", "log.Log", message="{{ inputs.given }}")
    workspace.save_flow(flow(said, id="child", inputs=[{"id": "given", "type": "STRING"}], outputs=[answer]))
    inner = [returns("inner", "{{ taskrun.value }}")]
    split = 'printf %s "$S" | head -c 2; sleep 0.05; printf %s "$S" | tail -c +3; echo; set -x; : "$S"'
    encoded = 'printf %s "$S" | base64'
    data = '::{"outputs": {"o": %s}, "metrics": [{"name": %s, "type": "counter", "value": 1}]}::'
    env = {"S": SECRET, "J": "{{ secret('CANARY') | toJson }}"}
    return flow(
        returns("before", "{{ inputs.plain }}"),
        shell("script", split, encoded, env=env),
        shell("data", f"""printf '{data}\\n' "$J" "$J\"""", env=env, logToFile=True),
        task("values", "output.OutputValues", values={SECRET: "{{ outputs.data.vars.o }}"}),
        task("label", "execution.Labels", labels={"held": SECRET}),
        task("variable", "execution.SetVariables", variables={"held": SECRET}),
        task("set", "kv.Set", key="held", value="{{ vars.held }}", kvDescription=SECRET),
        task("each", "flow.ForEach", values="{{ [secret('CANARY')] | toJson }}", tasks=inner),
        task("switch", "flow.Switch", value=SECRET, cases={"a": [returns("a")]}, defaults=[returns("b")]),
        returns("cached", "{{ kv('held') }}", taskCache={"enabled": True}),
        calls("call", "child", inputs={"given": "{{ outputs.cached.value }}"}, inheritLabels=True),
        fails(errorMessage=f"because {SECRET}", allowFailure=True),
        shell(
            "arrive",
            f'printf %s "$S" > {workspace.root.parent}/arrived',
            env={"S": "{{ outputs.call.outputs.answer }}"},
        ),
        inputs=[{"id": "plain", "type": "STRING", "defaults": "nothing"}],
        outputs=[answer | {"value": SECRET}],
    )
