import time

import pytest

from engine.errors import FlowdeckError
from engine.store.search import Search, by_keys, holding, parse_filter


def flow(name, namespace, task):
    return f"""
        id: {name}
        namespace: {namespace}
        inputs: [{{id: city, type: STRING, defaults: Oslo}}]
        tasks: [{{id: only, {task}}}]
    """


@pytest.fixture
async def search(workspace):
    log, fail = "type: io.kestra.plugin.core.log.Log, message: ÉCOLE 100%", "type: io.kestra.plugin.core.execution.Fail"
    await workspace.run(flow("taxi", "demo.etl", log), labels={"team": "data"})
    await workspace.run(flow("big_taxi", "demo", f"{fail}, errorMessage: HTTP 503"), inputs={"city": 'São "P"'})
    await workspace.run(flow("other", "demolition", log), labels={"team": "ops"})
    return lambda text="": Search(workspace.store, parse_filter(text))


async def test_each_filter_picks_its_executions(workspace, search):
    expected = {
        "": "other big_taxi taxi",
        "flow:taxi": "taxi",
        "flow:demo.etl.taxi,OTHER": "other taxi",
        "flow:*taxi": "big_taxi taxi",
        "namespace:demo": "big_taxi taxi",
        "state:fail": "big_taxi",
        "subflow:no": "other big_taxi taxi",
        "subflow:y": "",
        "state:": "other big_taxi taxi",
        "label:team=data": "taxi",
        "label:team state:success since:1h": "other taxi",
        "until:2020-01-01": "",
        '"http 503"': "big_taxi",
        "São": "big_taxi",
        "history": "",
        "%": "",
        "';--": "",
    }
    found = {text: by_keys(workspace.store, search(text).keys()).values() for text in expected}

    assert {text: " ".join(each.flow_id for each in found[text]) for text in expected} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("stat:failed", 'did you mean "state"'), ("since:soon", "is not a time"), ('"open', "quote is not closed")],
)
def test_a_mistyped_filter_says_why(text, message):
    with pytest.raises(FlowdeckError, match=message):
        parse_filter(text)


async def test_the_summary_counts_what_the_filter_passes(search):
    summary = search("namespace:demo").summary(time.time())

    assert summary.states == {"SUCCESS": 1, "FAILED": 1}
    assert [(each.name, each.runs, each.failed) for each in summary.flows] == [
        ("demo/big_taxi", 1, 1),
        ("demo.etl/taxi", 1, 0),
    ]
    assert [sum(column) for column in zip(*summary.periods, strict=True)] == [2, 1]
    assert [each.flow_id for each in summary.failures] == ["big_taxi"]


async def test_logs_are_searched_in_any_letter_case(search):
    assert [hit.execution.flow_id for hit in search().log_hits("école 100%")] == ["other", "taxi"]
    assert list(holding(b"ab ab\n\xff\nAB\nb", "ab")) == [0, 2]
