"""The flows of the two introductory articles."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tests.services.http_server import Canned
from tests.support.flows import HastyClock
from tests.support.shared_flows import set_secrets, shared_flow


def warnings_of(workspace, name):
    problems = workspace.document(shared_flow(f"tutorials/{name}")).problems
    return " ".join(f"{each.message} {each.hint}" for each in problems if each.severity == "warning")


async def test_the_first_flow_logs_one_line(tutorial):
    execution = await tutorial("getting-started/first_flow_example")

    assert execution.log() == execution.log(level="INFO") == ["Successfully executed a kestra flow with log"]


async def test_inputs_with_a_misspelt_default_work_with_a_warning(workspace, tutorial):
    execution = await tutorial("getting-started/flow-with-inputs")

    assert execution.log("logging_task") == ["My name is: Ronak and age is 20"]
    assert '"defaults"' in warnings_of(workspace, "getting-started/flow-with-inputs")


async def test_a_hyphenated_output_works_with_a_warning(workspace, tutorial, http_server):
    execution = await tutorial(
        "getting-started/flow-with-outputs", inputs={"api_url": http_server.reply("/", "<p>page</p>")}
    )

    assert execution.log("log-fetched-data") == ["Fetch data body: <p>page</p>"]
    workspace.write("flow.yaml", shared_flow("tutorials/getting-started/flow-with-outputs"))
    assert "outputs['fetch-data']" in workspace.cli("validate", "flow.yaml").stdout


async def test_a_scheduled_flow_also_runs_by_hand(tutorial):
    assert (await tutorial("getting-started/flow_with_triggers")).log() == ["This is my first trigger flow"]


async def test_a_failure_is_posted_to_slack_without_logging_the_address(workspace, tutorial, http_server):
    set_secrets(workspace, SLACK_WEBHOOK=http_server.reply("/services/T0/B0/hush", "ok"))
    execution = await tutorial("getting-started/flow_with_error", expect="FAILED")

    (posted,) = http_server.requests
    assert posted.method == "POST"
    assert posted.json["text"] == f"Failure alert for flow ronak.blog.flow_with_error with ID {execution.id}"
    assert "hush" not in str(execution.log())


async def test_a_request_is_tried_ten_times_twenty_seconds_apart(tutorial, http_server):
    address, clock = {"https://example.com/products": http_server.reply("/", status=503)}, HastyClock()
    await tutorial("getting-started/flow_with_retry", address, clock=clock, expect="FAILED")

    assert (len(http_server.requests), clock.waits) == (10, [20] * 9)


async def test_a_request_that_passes_on_a_later_attempt_warns(tutorial, http_server):
    address = {"https://example.com/products": http_server.replies("/", Canned(status=404), Canned("fine"))}
    execution = await tutorial("getting-started/flow_with_retry", address, clock=HastyClock(), expect="WARNING")

    assert execution.outputs_of("api_request")["body"] == "fine"


async def test_the_bitcoin_price_goes_through_docker_into_postgres(tutorial, http_server, docker, postgres):
    postgres.query("CREATE TABLE exchange_rates (currency text, last_price decimal, timestamp timestamp)")
    addresses = {
        "https://blockchain.info/ticker": http_server.reply(
            "/", json.dumps({"USD": {"last": 97123.45}, "EUR": {"last": 1}})
        ),
        "jdbc:postgresql://localhost:5432/exchange": postgres.url,
        '"user"': postgres.username,
        '"password"': postgres.password,
    }
    execution = await tutorial("introduction/bitcoin-price-scaper", addresses)

    made = execution.outputs_of("parse_response")["vars"]
    moment = datetime.fromisoformat(made["timestamp"])
    assert postgres.query("SELECT * FROM exchange_rates") == [("USD", Decimal("97123.45"), moment)]
    assert abs(moment.replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(minutes=30)
    assert "Docker" in " ".join(execution.log("parse_response"))
