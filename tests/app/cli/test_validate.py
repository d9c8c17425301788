"""`validate`, `graph` and `schema`, as a script or a CI job meets them."""

import json

from tests.support.analysis import flow

SOUND = flow("tasks:\n  - id: a\n    type: $Log\n    message: hi\n")
WARNED = SOUND.replace("hi", '"{{ inputs.day }}"')


def test_it_checks_the_flows_of_the_workspace_and_leaves_no_state(workspace):
    workspace.write("flows/a.yaml", SOUND.replace("message", "mesage"))
    workspace.write("compose.yaml", "services: [")

    done = workspace.cli("validate")

    assert done.returncode == 1
    assert done.stdout.startswith('flows/a.yaml:6:5: error: Log has no property "mesage"\n')
    assert done.stdout.endswith("1 file: 1 error\n")
    assert not workspace.has_store


def test_warnings_fail_only_under_strict(workspace):
    workspace.write("a.yaml", WARNED)

    lenient, strict = workspace.cli("validate", "--json"), workspace.cli("validate", "--strict")

    (entry,) = json.loads(lenient.stdout)
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert entry.items() >= {"file": "a.yaml", "line": 6, "column": 25, "code": "unknown-input"}.items()


def test_github_gets_one_escaped_annotation_for_each_problem(workspace):
    workspace.write("a,b.yaml", WARNED)

    line = workspace.cli("validate", "--format", "github").stdout.splitlines()[0]

    assert line == (
        "::warning file=a%2Cb.yaml,line=6,endLine=6,title=unknown-input,col=25,endColumn=28"
        '::there is no input "day"%0Athere are none'
    )


def test_fix_keeps_line_ends_the_bom_and_permissions_and_guesses_nothing(workspace):
    def saved(text):
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()

    path = workspace.root / "a.yaml"
    path.write_bytes(saved(SOUND.replace("hi", "“{{ inputs.dya }}”  # note")))
    path.chmod(0o640)

    done = workspace.cli("validate", "--fix", "--json", path)

    assert path.read_bytes() == saved(SOUND.replace("hi", '"{{ inputs.dya }}"  # note'))
    assert path.stat().st_mode & 0o777 == 0o640
    assert [entry["code"] for entry in json.loads(done.stdout)] == ["unknown-input"]


def test_a_named_file_must_be_a_readable_flow_unless_only_flows_are_asked_for(workspace):
    other = workspace.write("compose.yaml", "services: {}")
    (latin := workspace.root / "latin.yaml").write_bytes(SOUND.replace("hi", "é").encode("latin-1"))

    assert workspace.cli("validate", "--only-flows", other).returncode == 0
    assert {entry["file"] for entry in json.loads(workspace.cli("validate", "--json", other, latin).stdout)} == {
        "compose.yaml",
        "latin.yaml",
    }
    assert "no file or folder" in workspace.cli("validate", "absent.yaml").stderr


def test_a_flow_saved_as_utf_16_is_found_in_its_folder_and_told_so(workspace):
    (workspace.root / "wide.yaml").write_text(SOUND, encoding="utf-16")
    result = workspace.cli("validate")

    assert result.returncode == 1 and "not UTF-8" in result.stdout


def test_portable_lists_what_the_other_version_lacks(workspace):
    workspace.write("a.yaml", SOUND + "pluginDefaults: []\n")

    assert 'Kestra 2.0 has no "pluginDefaults"' in workspace.cli("validate", "--portable", "2.0").stdout


def test_graph_prints_a_flow_by_name_and_schema_prints_json(workspace):
    workspace.write("a.yaml", SOUND)

    assert workspace.cli("graph", "demo.test").stdout == "demo.test\n└─ a  Log\n"
    assert workspace.cli("graph", "a.yaml", "--format", "mermaid").stdout.startswith("flowchart TD\n")
    assert "tasks" in json.loads(workspace.cli("schema").stdout)["properties"]
