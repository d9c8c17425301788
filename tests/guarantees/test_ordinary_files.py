"""Files as editors save them, and values as people type them: the clean result, or a message that names the cause."""

import pytest

from engine.errors import FlowdeckError
from engine.model.document import Document
from engine.model.problems import Source
from engine.workspace.settings import read_settings
from tests.support.flows import flow, returns

FLOW = """\
id: test
namespace: demo
tasks:
  - id: say
    type: io.kestra.plugin.core.debug.Return
    format: |
      café
      "\\ud83c\\udf89"
"""
SAVED_AS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: f"\n\n{text}\n\n",
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_flow_and_the_settings_read_the_same_however_they_are_saved(workspace, saved):
    (workspace.root / "test.yaml").write_bytes(saved(FLOW).encode())
    (settings := workspace.root / "flowdeck.toml").write_bytes(saved('max-tasks = 4\nRunner = "process"\n').encode())

    (say,) = workspace.flows.find("demo", "test").tasks

    assert say.node.text("format") == 'café\n"\\ud83c\\udf89"\n'
    assert (read_settings(settings, {}).max_tasks, read_settings(settings, {}).runner) == (4, "process")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FLOW.replace("  - id", "\t- id"), "tabs"),
        (f"```yaml\n{FLOW}```\n", "```"),
        (FLOW.replace("id: test", "id:\u00a0test"), "no-break space"),
    ],
)
def test_what_pasting_leaves_behind_is_named(text, cause):
    assert cause in Document(Source(text)).errors[0].hint


@pytest.mark.parametrize(
    ("text", "cause"), [("```toml\n```", "```"), ("port =\u00a01", "no-break space"), ("host = “a”", "curly quotes")]
)
def test_what_pasting_leaves_in_the_settings_is_named(workspace, text, cause):
    with pytest.raises(FlowdeckError) as caught:
        read_settings(workspace.write("flowdeck.toml", text), {})

    assert cause in caught.value.hint


@pytest.mark.parametrize("charset", ["cp1252", "utf-16"])
def test_a_flow_in_another_charset_is_found_and_the_cause_is_named(workspace, charset):
    (workspace.root / "test.yaml").write_bytes(FLOW.encode(charset))

    done = workspace.cli("run", "demo.test")

    assert done.returncode == 2 and "UTF-8" in done.stderr


def test_an_emoji_that_json_wrote_in_halves_is_whole():
    assert Document(Source('description: "\\ud83c\\udf89"')).flow.description == "🎉"


def test_values_are_taken_as_people_type_them(workspace):
    workspace.environment["HOME"] = str(workspace.root)
    workspace.write("my rows.csv", "rows")
    typed = {"DATE": " 2026-01-31 ", "BOOL": " Yes", "INT": "7 ", "DURATION": " pt5m", "FILE": " ~/my rows.csv "}
    said = returns(
        "say", "{{ inputs.DATE }} {{ inputs.BOOL }} {{ inputs.INT }} {{ inputs.DURATION }} {{ read(inputs.FILE) }}"
    )
    workspace.save_flow(flow(said, inputs=[{"id": kind, "type": kind} for kind in typed]))

    done = workspace.cli("run", "test.yaml", "--json", *(f"--input={kind}={text}" for kind, text in typed.items()))

    assert '"2026-01-31 true 7 PT5M rows"' in done.stdout, done


@pytest.mark.parametrize("charset", ["cp1252", "utf-16"])
async def test_a_file_in_another_charset_is_not_read_as_other_text(workspace, charset):
    uri = workspace.put("café".encode(charset))

    assert "is not UTF-8 text" in (await workspace.run(flow(returns("a", f"{{{{ read('{uri}') }}}}")))).error
