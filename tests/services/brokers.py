"""Redis, Mosquitto, and the mock Kafka cluster inside librdkafka."""

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, prepare, running, service_folder


@pytest.fixture(scope="session")
def redis_url():
    find_module("redis")
    port = free_port()
    command = [
        find_program("redis-server"),
        "--bind",
        HOST,
        "--port",
        port,
        "--save",
        "",
        "--requirepass",
        "redis-s3cret",
    ]
    with service_folder("redis") as folder, running(command, folder, ready=port):
        yield f"redis://:redis-s3cret@{HOST}:{port}/0"


@pytest.fixture
def redis(redis_url):
    """A client of an empty database."""
    with find_module("redis").Redis.from_url(redis_url, decode_responses=True) as client:
        client.flushall()
        yield client


@pytest.fixture(scope="session")
def mqtt():
    """The properties of a task that logs in to the broker."""
    find_module("paho.mqtt")
    mosquitto, port, login = find_program("mosquitto"), free_port(), {"username": "test", "password": "mqtt-s3cret"}
    with service_folder("mqtt", user="nobody") as folder:
        prepare([find_program("mosquitto_passwd"), "-c", "-b", "passwords", *login.values()], folder, user="nobody")
        (folder / "settings").write_text(f"listener {port} {HOST}\npassword_file passwords\n")
        (folder / "settings").chmod(0o644)
        with running([mosquitto, "-c", "settings"], folder, ready=port, user="nobody"):
            yield {"server": f"tcp://{HOST}:{port}", **login}


@pytest.fixture(scope="session")
def kafka_address():
    """Topics appear at first use, with four partitions."""
    holder = find_module("confluent_kafka").Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = holder.list_topics(timeout=30).brokers.values()
    yield f"{broker.host}:{broker.port}"  # the cluster lasts as long as its holder
