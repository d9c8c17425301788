"""A stand-in for Google's Pub/Sub."""

from itertools import count

import pytest

from tests.services.gcp import PROJECT
from tests.services.harness import HOST, find_module
from tests.services.http_server import Canned, http_server_running


class PubSub:
    """Answers the few calls of the REST API that flowdeck makes. Every topic exists."""

    def __init__(self):
        self.subscriptions, self.waiting, self.leased = {}, {}, {}
        self._ids = count(1)

    def answer(self, asked):
        name, _, verb = asked.path.removeprefix("/v1/").partition(":")
        if asked.method == "PUT":
            self.subscriptions[name], self.waiting[name] = asked.json["topic"], []
        elif verb == "publish":
            assert len({each.get("orderingKey") for each in asked.json["messages"]}) == 1
            for subscription in (each for each, topic in self.subscriptions.items() if topic == name):
                self.waiting[subscription] += [
                    each | {"messageId": str(next(self._ids))} for each in asked.json["messages"]
                ]
        elif name not in self.subscriptions:
            return Canned(
                status=404, json={"error": {"code": 404, "message": f"Resource not found (resource={name})."}}
            )
        elif verb == "pull":
            most = asked.json["maxMessages"]
            pulled, self.waiting[name] = self.waiting[name][:most], self.waiting[name][most:]
            self.leased |= {each["messageId"]: each for each in pulled}
            return Canned(json={"receivedMessages": [{"ackId": each["messageId"], "message": each} for each in pulled]})
        elif verb and not asked.json.get("ackDeadlineSeconds"):
            released = [self.leased.pop(each) for each in asked.json["ackIds"]]
            self.waiting[name] += released if verb == "modifyAckDeadline" else []
        return Canned(json={})


@pytest.fixture
def pubsub(workspace):
    find_module("google.cloud.bigquery")
    with http_server_running() as server:
        server.handle("*", (service := PubSub()).answer)
        workspace.environment |= {"PUBSUB_EMULATOR_HOST": f"{HOST}:{server.port}", "GOOGLE_CLOUD_PROJECT": PROJECT}
        yield service
