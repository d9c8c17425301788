from uuid import uuid4

import pytest

from tests.services.harness import free_port
from tests.support.tasks import failure, listening, outputs, poll, stored_rows


@pytest.fixture
def topic(mqtt):
    return {"topic": uuid4().hex, **mqtt}


@pytest.mark.parametrize(("version", "qos"), [("V3", 0), ("V5", 2)])
async def test_a_retained_message_is_read_by_a_task_and_by_a_poll(workspace, topic, version, qos):
    topic |= {"mqttVersion": version, "qos": qos}
    sent = await outputs(workspace, "mqtt.Publish", from_={"degrees": 21.5}, retain=True, **topic)
    got = await outputs(workspace, "mqtt.Subscribe", maxRecords=1, **topic)
    event = await poll(workspace, "mqtt.Trigger", maxRecords=1, **topic)
    await event.acknowledge()

    assert (sent["messagesCount"], got["messagesCount"], event.variables["messagesCount"]) == (1, 1, 1)
    assert stored_rows(workspace, got["uri"])[0]["payload"] == {"degrees": 21.5}


async def test_a_poll_of_a_quiet_topic_does_not_fire(workspace, topic):
    assert await poll(workspace, "mqtt.Trigger", maxDuration="PT0.1S", **topic) is None


async def test_a_realtime_trigger_fires_for_each_message(workspace, topic):
    topic |= {"serdeType": "STRING"}
    await outputs(workspace, "mqtt.Publish", from_="[first]", retain=True, **topic)
    async with listening(workspace, "mqtt.RealtimeTrigger", **topic) as next_event:
        events = [await next_event()]
        await outputs(
            workspace, "mqtt.Publish", from_=["a", "b"], responseTopic="back", correlationData="aWQ=", **topic
        )
        events += [await next_event(), await next_event()]

    assert [event.variables["payload"] for event in events] == ["[first]", "a", "b"]
    assert (events[2].variables["responseTopic"], events[2].variables["correlationData"]) == ("back", "aWQ=")


async def test_faults_name_the_broker_and_the_cause(workspace, topic):
    nowhere = f"tcp://127.0.0.1:{free_port()}"

    assert await failure(workspace, "mqtt.Publish", from_="1", **topic | {"password": "wrong"}) == (
        f"MQTT broker {topic['server']} refused the connection: Not authorized"
    )
    assert await failure(workspace, "mqtt.Publish", from_="1", **topic | {"server": nowhere}) == (
        f"MQTT broker {nowhere}: Connection refused"
    )
