from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.model.document import Document
from engine.model.problems import Source
from engine.model.times import format_duration, parse_duration
from engine.plugins.aliases import current_name
from engine.plugins.registry import all_types, type_names
from tests.support.flows import CORE, flow, returns, task
from tests.support.workspace import flow_text


def load(text, **options):
    return Document(Source(flow_text(text)), **options)


def only_problem(text):
    document = load(text)
    (problem,) = document.problems
    return problem, document.source.position(problem.start)


@pytest.mark.parametrize("written", ["Yes", "01", "1.10", "2026-01-31", "0x1F", "1e3", "12:30"])
async def test_a_plain_scalar_stays_as_written_in_text_and_selects(workspace, written):
    execution = await workspace.run(f"""
        inputs:
          - id: pick
            type: SELECT
            values:
              - {written}
            defaults: {written}
        tasks:
          - id: text
            type: {CORE}.debug.Return
            format: {written}
    """)

    assert execution.inputs == {"pick": written}
    assert execution.outputs_of("text") == {"value": written}


def test_untyped_values_are_numbers_unless_that_would_change_their_digits():
    variables = load("variables: {a: 12, b: 1.5, c: 010, d: true, e: yes, f: ~}\ntasks: []").flow.variables

    assert variables == {"a": 12, "b": 1.5, "c": "010", "d": True, "e": "yes", "f": None}


def test_a_misspelt_property_gets_its_place_and_a_fix():
    problem, position = only_problem(f"""
        tasks:
          - id: say
            type: {CORE}.log.Log
            message: hi
            levle: INFO
    """)

    assert (problem.code, position, problem.hint) == ("unknown-property", (5, 5), 'did you mean "level"?')
    assert problem.fix.edits[0].text == "level"


def test_a_misspelt_required_property_is_not_also_reported_as_missing():
    problem, _ = only_problem(flow(task("say", "log.Log", mesage="hi")))

    assert problem.code == "unknown-property"


def test_every_fault_is_reported_at_once():
    document = load(
        flow(
            task("a", "flow.Sleep", duration="5m"),
            task("a", "log.Log"),
            task("c", "log.Log", message="x", level="LOUD", retry={"type": "constant"}),
        )
    )

    assert sorted(problem.code for problem in document.problems) == [
        "duplicate-id", "invalid-value", "invalid-value", "missing-property", "missing-property",
    ]  # fmt: skip
    assert 'did you mean "PT5M"?' in [problem.hint for problem in document.problems]


def test_a_type_that_flowdeck_lacks_is_a_gap_but_a_misspelt_one_is_an_error():
    lacking, _ = only_problem(flow(task("a", "io.kestra.plugin.acme.Launch")))
    misspelt, _ = only_problem(flow(task("a", "log.Logg")))

    assert (lacking.severity, lacking.code) == ("warning", "unsupported-type")
    assert (misspelt.severity, misspelt.hint) == ("error", f'did you mean "{CORE}.log.Log"?')


def test_anchors_and_merge_keys_expand():
    document = load(f"""
        tasks:
          - &first {{id: a, type: {CORE}.log.Log, message: hello}}
          - {{<<: *first, id: b}}
    """)

    assert not document.problems
    assert [spec.constant("message") for spec in document.tasks] == ["hello", "hello"]


@pytest.mark.parametrize(
    "text",
    [
        "a: &a0 [x, x]\n" + "".join(f"b{n}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "a: " + "[" * 100_000,
        "a: &a0 []\n" + "".join(f"b{n}: &a{n + 1} [*a{n}]\n" for n in range(500)),
    ],
    ids=["aliases", "nesting", "nested-aliases"],
)
def test_a_document_that_would_explode_is_refused(text):
    assert [problem.code for problem in Document(Source(text)).problems] == ["too-large"]


def test_a_url_in_a_flow_map_is_read_though_the_fast_parser_rejects_it():
    assert load("variables: {uri: http://example.test/x}\ntasks: []").flow.variables == {"uri": "http://example.test/x"}


def test_a_bom_and_crlf_change_nothing(tmp_path):
    text = flow_text(f"tasks:\n  - id: a\n    type: {CORE}.log.Log\n    message: |\n      one\n      two\n")
    (path := tmp_path / "flow.yaml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())

    assert Document(Source.read(path)).tasks[0].constant("message") == "one\ntwo\n"


class TestPluginDefaults:
    def message_of(self, own, flow_entries, workspace_entries=(), compat="1.3"):
        def entries(pairs):
            return [{"type": f"{CORE}.log", "forced": forced, "values": {"message": text}} for text, forced in pairs]

        written = task("say", "log.Log", **({"message": own} if own else {}))
        document = load(
            flow(written, pluginDefaults=entries(flow_entries)),
            compat=compat,
            plugin_defaults=entries(workspace_entries),
        )
        return document.tasks[0].constant("message")

    def test_precedence_in_1_3(self):
        assert self.message_of(None, [], [("workspace", False)]) == "workspace"
        assert self.message_of(None, [("first", False), ("second", False)], [("workspace", False)]) == "first"
        assert self.message_of("own", [("flow", False)]) == "own"
        assert self.message_of("own", [("flow", False)], [("workspace", True)]) == "workspace"
        assert self.message_of("own", [("flow", True)], [("workspace", True)]) == "flow"

    def test_a_flow_cannot_force_in_2_0(self):
        assert self.message_of("own", [("flow", True)], compat="2.0") == "own"
        assert self.message_of("own", [("flow", True)], [("workspace", True)], compat="2.0") == "workspace"

    def test_maps_merge_lists_join_and_unfitting_keys_are_dropped(self):
        defaults = [{"type": "io.kestra", "values": {"values": {"a": 1, "list": [1, 2]}, "bucket": "x"}}]
        document = load(
            flow(task("v", "output.OutputValues", values={"b": 2, "list": [2, 3]}), pluginDefaults=defaults)
        )

        assert not document.problems
        assert document.tasks[0].constant("values") == {"a": 1, "b": 2, "list": [1, 2, 3]}

    def test_an_old_prefix_matches_a_new_name(self):
        defaults = [{"type": "io.kestra.core.tasks.debugs", "values": {"format": "old"}}]

        assert load(flow(task("a", "debug.Return"), taskDefaults=defaults)).tasks[0].constant("format") == "old"


def test_a_name_passes_through_several_generations():
    assert current_name("io.kestra.core.tasks.storages.Purge") == f"{CORE}.execution.PurgeExecutions"
    assert current_name("io.kestra.plugin.notifications.slack.SlackExecution").endswith(
        "slack.notifications.SlackExecution"
    )


def test_every_type_is_found_by_its_name():
    assert sorted(all_types()) == type_names()


@given(st.timedeltas(min_value=timedelta(days=-9999), max_value=timedelta(days=9999)))
def test_a_printed_duration_reads_back(duration):
    assert abs(parse_duration(format_duration(duration)) - duration) <= timedelta(microseconds=1)


SOUND = flow_text(
    flow(task("if", "flow.If", condition="x", then=[returns("a", timeout="PT1S")]), inputs=[{"id": "n", "type": "INT"}])
)


@settings(max_examples=300)
@given(st.integers(0, len(SOUND)), st.integers(0, 12), st.text('{}[]:,"&*!|>-?#\n \ta1~\\%', max_size=6))
def test_a_damaged_flow_gives_only_problems_with_places(start, length, inserted):
    text = SOUND[:start] + inserted + SOUND[start + length :]

    for problem in Document(Source(text)).problems:
        assert 0 <= problem.start <= len(text)
