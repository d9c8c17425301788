"""Reaching a cluster with the settings of Kafka's Java client, and that client's ways to write keys and values."""

import re
import struct
import time
from binascii import a2b_base64
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions.values import describe, to_json
from engine.model.base import Lacking
from engine.model.data import to_data
from engine.plugins.common.clients import Remote
from engine.plugins.common.payloads import as_text

Serde = Annotated[
    Literal[
        "STRING", "JSON", "INTEGER", "LONG", "SHORT", "FLOAT", "DOUBLE", "UUID", "VOID",
        "BYTE_ARRAY", "BYTE_BUFFER", "BYTES",
    ],
    "How it is written.",
    Lacking(("AVRO", "PROTOBUF")),
]  # fmt: skip

NUMBER_FORMATS = {"SHORT": ">h", "INTEGER": ">i", "LONG": ">q", "FLOAT": ">f", "DOUBLE": ">d"}
REQUEST_SECONDS = 60

_RENAMED = {
    "max.request.size": "message.max.bytes",
    "fetch.max.wait.ms": "fetch.wait.max.ms",
    "send.buffer.bytes": "socket.send.buffer.bytes",
    "receive.buffer.bytes": "socket.receive.buffer.bytes",
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}
# These tune the Java client's own workings, or repeat what the task's properties and the files' contents say.
# It ignores the last three itself, but they are part of the settings that Confluent Cloud hands out.
_JAVA_ONLY = (
    "max.poll.records", "buffer.memory", "max.block.ms", "default.api.timeout.ms",
    "ssl.truststore.type", "ssl.keystore.type", "ssl.truststore.password",
    "key.serializer", "value.serializer", "key.deserializer", "value.deserializer",
    "schema.registry.url", "basic.auth.credentials.source", "basic.auth.user.info",
)  # fmt: skip


def serialize(value: Any, serde: str) -> bytes | None:
    if value is None or serde == "VOID":
        return None
    if serde == "JSON":
        return to_json(to_data(value), keep_nulls=True).encode()
    if layout := NUMBER_FORMATS.get(serde):
        try:
            return struct.pack(layout, float(value) if serde in ("FLOAT", "DOUBLE") else int(as_text(value)))
        except (ValueError, TypeError, OverflowError, struct.error):
            raise TaskError(f"{describe(value)} cannot be written as {serde}") from None
    return value if isinstance(value, bytes) else as_text(value).encode()


class Cluster(Remote):
    __slots__ = ()

    properties: Annotated[dict[str, str], "The client's settings, of which bootstrap.servers is required."]

    extra: ClassVar[tuple[str, str] | None] = ("kafka", "confluent_kafka")
    unsupported: ClassVar[tuple[str, ...]] = ("schemaRegistryVendor",)
    obsolete: ClassVar[dict[str, str]] = {"serdeProperties": "they configure AVRO and PROTOBUF, which flowdeck lacks"}
    tested_with = "librdkafka's mock cluster"

    @property
    def target(self) -> str:
        return f"Kafka at {self.properties.get('bootstrap.servers')}"

    def cause_of(self, error: Exception) -> str:
        from confluent_kafka import KafkaException

        return str(error.args[0].str()) if isinstance(error, KafkaException) else super().cause_of(error)

    def connect(self, context: RunContext, kind: Any, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        """A producer or a consumer that has reached a broker. Left alone, the library would go on trying in silence."""
        from confluent_kafka import KafkaError, KafkaException

        errors: list[Any] = []

        def note(error: Any) -> None:
            errors[:] = [*errors[-9:], error]
            if is_connected:
                context.log.warn(f"{self.target}: {error.str()}")

        is_connected = False
        client = kind({"log_level": 0, "error_cb": note, **defaults, **self._settings(context), **fixed})
        due = time.monotonic() + REQUEST_SECONDS
        while not is_connected:
            context.checkpoint()
            try:
                client.list_topics(timeout=0.5)
                is_connected = True
            except KafkaException:
                client.poll(0)
                if time.monotonic() > due or any(error.code() == KafkaError._ALL_BROKERS_DOWN for error in errors):
                    causes = [error.str() for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
                    raise TaskError(f"{self.target}: {causes[-1] if causes else 'no broker answers'}") from None
        return client

    def _settings(self, context: RunContext) -> dict[str, str]:
        if not self.properties.get("bootstrap.servers"):
            raise TaskError('"properties" needs "bootstrap.servers"')
        settings = {
            _RENAMED.get(name, name): value for name, value in self.properties.items() if name not in _JAVA_ONLY
        }
        for name, value in re.findall(
            r'(username|password)\s*=\s*("(?:[^"\\]|\\.)*"|\'[^\']*\')', settings.pop("sasl.jaas.config", "")
        ):
            settings[f"sasl.{name}"] = re.sub(r"\\(.)", r"\1", value[1:-1])
        if settings.get("ssl.endpoint.identification.algorithm") == "":
            settings["ssl.endpoint.identification.algorithm"] = "none"
        if stored := settings.pop("ssl.truststore.location", None):  # in Kestra, a store's content in base64
            if b"-----BEGIN" not in (content := a2b_base64(stored)):
                raise TaskError("flowdeck reads only a trust store in PEM", hint="export it with: keytool -list -rfc")
            settings["ssl.ca.pem"] = content.decode()
        if stored := settings.get("ssl.keystore.location"):
            (path := context.temporary(".p12")).write_bytes(a2b_base64(stored))
            settings["ssl.keystore.location"] = str(path)
        return settings
