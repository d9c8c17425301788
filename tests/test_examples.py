"""The example flows run with no network, Docker or set-up, and do what their comments say."""

import shutil
from pathlib import Path

import pytest

from app.tui.flows.templates import examples
from engine.analysis import diagnose

EXAMPLES = examples()


@pytest.fixture(autouse=True)
def copied(workspace):
    shutil.copytree(Path(__file__).parents[1] / "flows", workspace.root / "flows")


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_draws_no_error_or_warning(workspace, name):
    problems = diagnose(workspace.flows.find("examples", name), workspace)

    assert [problem.message for problem in problems if problem.severity != "hint"] == []


@pytest.mark.parametrize(
    ("name", "inputs", "state", "last_line"),
    [
        ("daily_report", {}, "SUCCESS", ""),
        ("kv_and_secrets", {}, "SUCCESS", "No token was sent."),
        ("order", {}, "SUCCESS", "48 EUR, shipped free"),
        ("order", {"quantity": 1}, "SUCCESS", "9 EUR in all"),
        ("parallel_work", {}, "SUCCESS", "4 regions surveyed"),
        ("retries", {}, "WARNING SUCCESS", "The service answered."),
        ("retries", {"failures": 5}, "FAILED", "retries gave up on the service."),
        ("sales_etl", {}, "SUCCESS", "sold the most"),
    ],
)
async def test_an_example_runs(workspace, name, inputs, state, last_line):
    execution = await workspace.run(EXAMPLES[name], inputs=inputs)

    assert execution.state in state.split(), execution
    assert any(line.endswith(last_line) for line in execution.log()), execution


async def test_the_secret_of_the_example_is_masked_and_its_count_grows(workspace):
    workspace.store.secrets.set("API_TOKEN", "s3cr3t-value")
    await workspace.run(EXAMPLES["kv_and_secrets"])
    execution = await workspace.run(EXAMPLES["kv_and_secrets"], inputs={"signed": "true"})

    assert execution.log("show") + execution.log("sign") == ["This is visit 2.", "Authorization: Bearer ******"]
