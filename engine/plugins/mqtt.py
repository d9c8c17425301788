"""MQTT, on paho."""

import time
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Between, Model
from engine.paths import is_file_uri
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.fetching import items_of, structured
from engine.plugins.common.payloads import as_text
from engine.plugins.common.queues import (
    Batching,
    BatchTrigger,
    ConsumeTask,
    Consuming,
    Messages,
    MessagesCounted,
    MessageTrigger,
    Published,
    Received,
)

_PORTS = {"tcp": 1883, "mqtt": 1883, "ssl": 8883, "mqtts": 8883, "ws": 80, "wss": 443}
_SLICE_SECONDS = 0.1


class Broker(Remote):
    __slots__ = ()

    server: Annotated[str, "The address: tcp://, ssl://, ws:// or wss://, a host and perhaps a port."]
    client_id: Annotated[str, "This client's name, which no other may use at the same time."] = ""
    mqtt_version: Annotated[Literal["V3", "V5"], "The protocol's version."] = "V5"
    username: Annotated[str | None, "The user to log in as."] = None
    password: Annotated[str | None, "That user's password.", CREDENTIAL] = None
    crt: Annotated[str | None, "The certificate of the authority to trust, in PEM, or its file's URI."] = None
    https_hostname_verification_enabled: Annotated[bool, "Check that the certificate is this host's."] = True
    connection_timeout: Annotated[timedelta, "The longest wait for the broker."] = timedelta(seconds=30)
    qos: Annotated[int, "0 for at most once, 1 for at least once, 2 for exactly once.", Between(0, 2)] = 1
    serde_type: Annotated[Literal["STRING", "JSON", "BYTES"], "How a message is written."] = "JSON"

    extra: ClassVar[tuple[str, str] | None] = ("mqtt", "paho")
    unsupported: ClassVar[tuple[str, ...]] = ("authMethod",)
    tested_with = "Mosquitto"

    @property
    def target(self) -> str:
        return f"MQTT broker {self.server.rpartition('@')[2]}"


class _Link:
    """A connection that works only while a method runs, so it needs no thread of its own."""

    def __init__(self, context: RunContext, broker: Broker) -> None:
        from paho.mqtt import client as paho
        from paho.mqtt.enums import CallbackAPIVersion

        self._context, self._broker = context, broker
        self.answers: list[Any] = []
        self.messages: list[Any] = []
        address = urlsplit(broker.server.strip())
        if address.scheme not in _PORTS or not address.hostname:
            raise TaskError('"server" is not a broker\'s address', hint="write it like tcp://host:1883")
        self.client: Any = paho.Client(
            CallbackAPIVersion.VERSION2,
            broker.client_id,
            protocol=paho.MQTTv5 if broker.mqtt_version == "V5" else paho.MQTTv311,
            transport="websockets" if address.scheme.startswith("ws") else "tcp",
            reconnect_on_failure=False,
        )
        client, answers, messages = self.client, self.answers, self.messages
        client.connect_timeout = broker.connection_timeout.total_seconds()
        client.username_pw_set(broker.username, broker.password)
        client.ws_set_options(address.path or "/mqtt")
        if address.scheme in ("ssl", "mqtts", "wss"):
            client.tls_set_context(self._tls())
        client.on_connect = lambda _client, _data, _flags, reason, _more: answers.append(reason)
        client.on_publish = lambda _client, _data, _id, reason, _more: answers.append(reason)
        client.on_subscribe = lambda _client, _data, _id, reasons, _more: answers.extend(reasons)
        client.on_message = lambda _client, _data, message: messages.append(message)
        client.connect(address.hostname, address.port or _PORTS[address.scheme])
        self.expect("the connection")

    def _tls(self) -> Any:
        import ssl

        authority = self._broker.crt
        if authority and is_file_uri(authority):
            authority = self._context.path_of(authority).read_text()
        tls = ssl.create_default_context(cadata=authority)
        tls.check_hostname = self._broker.https_hostname_verification_enabled
        return tls

    def turn(self, seconds: float = _SLICE_SECONDS) -> None:
        self._context.checkpoint()
        if self.client.loop(seconds) and not self.answers:
            raise TaskError(f"{self._broker.target} closed the connection")

    def expect(self, what: str) -> None:
        """Wait for the broker's answer to what was just sent."""
        due = time.monotonic() + self._broker.connection_timeout.total_seconds()
        while not self.answers:
            self.turn()
            if time.monotonic() > due:
                raise TaskError(f"{self._broker.target} did not confirm {what}")
        if refusal := next((str(answer) for answer in self.answers if answer.is_failure), None):
            raise TaskError(f"{self._broker.target} refused {what}: {refusal}")
        self.answers.clear()

    def close(self) -> None:
        self.client.disconnect()


class Publish(Broker, RemoteTask, tag="io.kestra.plugin.mqtt.Publish"):
    """Publish messages, and wait until the broker has each."""

    topic: Annotated[str, "The topic."]
    from_: Messages
    retain: Annotated[bool, "Have the broker keep the last one for later subscribers."] = False
    response_topic: Annotated[str | None, "Where answers should go, in V5."] = None
    correlation_data: Annotated[str | None, "What ties an answer to this message, in base64, in V5."] = None

    Output = Published

    def __post_init__(self) -> None:
        if self.mqtt_version == "V3" and (self.response_topic or self.correlation_data):
            raise ValueError('"responseTopic" and "correlationData" need "mqttVersion: V5"')

    def work(self, context: RunContext) -> Published:
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        more: Any = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if self.response_topic:
            more.ResponseTopic = self.response_topic
        if self.correlation_data:
            more.CorrelationData = a2b_base64(self.correlation_data)
        is_one_text = self.serde_type == "STRING" and isinstance(self.from_, str) and not is_file_uri(self.from_)
        link, count = _Link(context, self), 0
        try:
            for item in [self.from_] if is_one_text else items_of(context, self.from_):
                payload = item if isinstance(item, bytes) else as_text(item).encode()
                link.client.publish(
                    self.topic, payload, self.qos, self.retain, more if self.mqtt_version == "V5" else None
                )
                link.expect("a message")
                count += 1
        finally:
            link.close()
        context.metric("records", count, tags={"topic": self.topic})
        return Published(messages_count=count)


class Message(Model):
    """One message."""

    id: Annotated[int, "Its number on this connection."]
    topic: Annotated[str, "Its topic."]
    qos: Annotated[int, "Its quality of service."]
    payload: Annotated[Any, "Its content."]
    retain: Annotated[bool, "Whether the broker had kept it."]
    response_topic: Annotated[str | None, "Where answers should go."] = None
    correlation_data: Annotated[str | None, "What ties an answer to it, in base64."] = None


class _Subscription(_Link):
    """As in Kestra, a session ends with its connection. The broker keeps nothing for later, so there is no receipt."""

    def __init__(self, context: RunContext, source: "Subscribing", read: Callable[[Any], Message]) -> None:
        super().__init__(context, source)
        self._read, topics = read, structured(source.topic)
        self.client.subscribe([(topic, source.qos) for topic in (topics if isinstance(topics, list) else [topics])])
        self.expect("the subscription")

    def receive(self, most: int) -> list[Received]:
        if not self.messages:
            self.turn()
        taken, self.messages[:most] = self.messages[:most], []
        return [Received(self._read(message)) for message in taken]

    def acknowledge(self, receipts: list[Any]) -> None:
        pass


class Subscribing(Broker, Consuming):
    __slots__ = ()

    topic: Annotated[str | list[str], "One topic or several, with + and # as wildcards."]

    def subscribe(self, context: RunContext) -> _Subscription:
        def read(message: Any) -> Message:
            payload, correlation = message.payload, getattr(message.properties, "CorrelationData", None)
            return Message(
                id=message.mid,
                topic=message.topic,
                qos=message.qos,
                payload=payload if self.serde_type == "BYTES" else self.decode(context, payload, self.serde_type),
                retain=bool(message.retain),
                response_topic=getattr(message.properties, "ResponseTopic", None),
                correlation_data=correlation and b2a_base64(correlation, newline=False).decode(),
            )

        return _Subscription(context, self, read)


class Gathering(Subscribing, Batching):
    __slots__ = ()
    counted_as = "messagesCount"

    def waits_for_more(self, count: int) -> bool:
        return True


class Subscribe(Gathering, ConsumeTask, tag="io.kestra.plugin.mqtt.Subscribe"):
    """Listen for a while, or for some messages, and give an Ion file of them."""

    Output = MessagesCounted


class Trigger(Gathering, BatchTrigger, tag="io.kestra.plugin.mqtt.Trigger"):
    """Listen at each poll, and fire with an Ion file of what came. Messages between polls are missed."""

    Output = MessagesCounted


class RealtimeTrigger(Subscribing, MessageTrigger, tag="io.kestra.plugin.mqtt.RealtimeTrigger"):
    """Fire for each message."""

    Output = Message
