from tests.services.harness import free_port
from tests.support.data import flow_of
from tests.support.tasks import failure, outputs


async def test_a_key_is_set_read_and_deleted(workspace, redis, redis_url):
    async def run(kind, **properties):
        return await outputs(workspace, f"redis.string.{kind}", url=redis_url, **properties)

    await run("Set", key="k", value={"n": 1}, serdeType="JSON", options={"expirationDuration": "PT1H"})
    assert await run("Set", key="k", value="new", get=True, options={"mustNotExist": True}) == {"oldValue": '{"n":1}'}
    assert await run("Get", key="k", serdeType="JSON") == {"key": "k", "data": {"n": 1}}
    assert 0 < (await run("Ttl", key="k"))["ttl"] <= 3600
    assert await run("Delete", keys=["k", "absent"]) == {"count": 1}
    assert await run("Get", key="k") == {"key": "k"}
    assert 'no key "k"' in await failure(workspace, "redis.string.Get", url=redis_url, key="k", failedOnMissing=True)


async def test_a_number_is_incremented(workspace, redis, redis_url):
    counter = {"url": redis_url.replace("://:", "://"), "key": "n", "options": {"expirationDuration": "PT1H"}}

    assert (await outputs(workspace, "redis.string.Increment", **counter))["value"] == 1
    assert (await outputs(workspace, "redis.string.Increment", amount=0.5, **counter))["value"] == 1.5
    assert redis.ttl("n") > 0


async def test_messages_reach_a_channel(workspace, redis, redis_url):
    with redis.pubsub() as listener:
        listener.subscribe("news")
        listener.get_message(timeout=30)
        assert await outputs(workspace, "redis.pubsub.Publish", url=redis_url, channel="news", from_=["a", "b"]) == {
            "count": 2
        }
        assert [listener.get_message(timeout=30)["data"] for _ in range(2)] == ["a", "b"]


async def test_faults_name_the_cause_and_no_password(workspace, redis_url):
    port = free_port()
    for url, cause in (
        (redis_url.replace("s3cret", "wr0ng"), "invalid username-password pair"),
        (f"redis://:wr0ng@127.0.0.1:{port}", f"127.0.0.1:{port}. Connection refused"),
        ("redis://127.0.0.1:1/wr0ng@127.0.0.1", "not a Redis address"),
    ):
        message = await failure(workspace, "redis.string.Get", url=url, key="k")
        assert cause in message
        assert "wr0ng" not in message


async def test_an_address_takes_the_options_of_kestras_client(workspace, redis, redis_url):
    url = redis_url.removesuffix("/0") + "?database=3&timeout=30s&clientName=me&libraryName=other"
    await outputs(workspace, "redis.string.Set", url=url, key="k", value="third")

    assert redis.get("k") is None
    assert (await outputs(workspace, "redis.string.Get", url=redis_url[:-1] + "3", key="k"))["data"] == "third"


def test_a_key_cannot_both_keep_its_expiry_and_get_a_new_one(workspace):
    options = {"keepTtl": True, "expirationDuration": "PT1H"}
    task = {"type": "redis.string.Set", "url": "redis://127.0.0.1", "key": "k", "value": "v", "options": options}

    (error,) = workspace.document(flow_of(task)).errors

    assert "not both" in error.message
