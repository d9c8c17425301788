"""Workers and owners as real processes that share no folder, with files passing through a bucket."""

import asyncio
import json

import pytest

from tests.services.aws import S3Bucket
from tests.services.gcp import GcsBucket
from tests.services.harness import HOST
from tests.support.flows import flow, returns, shell
from tests.support.workspace import wait_until

MEGABYTES = 100


def newest(workspace):
    found = workspace.store.executions.newest(1)
    return found and workspace.result(found[0].id)


def test_a_large_file_passes_between_workers_though_a_worker_and_the_owner_are_killed(team, workspace, seaweedfs):
    bucket = S3Bucket(seaweedfs.serve(workspace))
    workspace.environment |= {"FLOWDECK_BUCKET": f"s3://{bucket.name}/team", "FLOWDECK_WORKER_TIMEOUT": "PT3S"}
    makers, checkers = team.group, team.group + "-checkers"
    team.start_worker(makers)
    doomed = team.start_worker(checkers)
    # The worker's own folder holds the gate, and a count of the script's starts.
    wait_at_gate = ["echo x >> $TMPDIR/starts", "echo waiting", "until test -e $TMPDIR/gate; do sleep 0.1; done"]
    make = shell(
        "make",
        f"head -c {MEGABYTES}000000 /dev/urandom > big.bin",
        "cksum < big.bin",
        outputFiles=["big.bin"],
        workerGroup={"key": makers},
    )
    files = {"big.bin": "{{ outputs.make.outputFiles['big.bin'] }}"}
    check = shell("check", *wait_at_gate, "cksum < big.bin", inputFiles=files, workerGroup={"key": checkers})
    owner = workspace.spawn("run", workspace.save_flow(flow(make, check)))
    wait_until(lambda: (execution := newest(workspace)) and "waiting" in execution.log("check"))

    doomed.kill()
    team.start_worker(checkers)
    wait_until(lambda: newest(workspace).log("check").count("waiting") == 2)
    owner.kill()
    owner.communicate()
    wait_until(lambda: "interrupted" in workspace.cli("executions").stdout)
    restarted = workspace.spawn("restart", "last")
    (team.home_of(2) / "gate").touch()

    assert "SUCCESS" in restarted.communicate()[0]
    execution = newest(workspace)
    (checksum,) = execution.log("make", "INFO")
    assert checksum.endswith(f" {MEGABYTES}000000")
    assert execution.log("check", "INFO") == ["waiting", "waiting", checksum]
    assert "was lost" in execution.task_run("check").attempts[0].error
    assert (team.home_of(2) / "starts").read_text() == "x\n"
    assert not list(workspace.state.rglob("big.bin"))


@pytest.fixture(params=["s3", "gs"])
def bucket(request, workspace):
    if request.param == "s3":
        bucket = S3Bucket(request.getfixturevalue("seaweedfs").serve(workspace))
    else:
        bucket = GcsBucket(request.getfixturevalue("gcs"))
    workspace.environment["FLOWDECK_BUCKET"] = f"{request.param}://{bucket.name}"
    return bucket


def test_files_large_values_and_long_logs_go_through_the_bucket_encrypted(team, workspace, bucket):
    workspace.environment["FLOWDECK_DISPATCH"] = "all"
    workspace.store.secrets.set("TOKEN", "tide-pool")
    team.start_worker()
    large = """printf '::{"outputs":{"noise":"%s"}}::\\n' "$(head -c 2000000 /dev/urandom | base64 | tr -d '\\n')\""""
    text = flow(
        shell("write", "echo {{ secret('TOKEN') }} > token.txt", "seq 200000", large, outputFiles=["token.txt"]),
        returns(
            "read",
            "{{ outputs.write.vars.noise | length }} {{ read(outputs.write.outputFiles['token.txt']) | length }}",
        ),
    )

    execution = workspace.result(json.loads(workspace.cli("run", workspace.save_flow(text), "--json").stdout)["id"])

    assert execution.outputs_of("read") == {"value": "2666668 10"}
    assert execution.log("write", "INFO") == [str(number) for number in range(1, 200001)]
    assert any(key.endswith("/token.txt") for key in bucket.contents())
    assert not any(b"tide-pool" in content for content in bucket.contents().values())
    assert "can be written" in workspace.cli("doctor").stdout


async def test_tls_and_an_api_key_reach_the_server(team, workspace, temporal, certificate):
    sent = bytearray()

    async def relay(reader, writer, copy):
        while data := await reader.read(65536):
            copy += data
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        server_reader, server_writer = await asyncio.open_connection(*temporal.split(":"))
        await asyncio.gather(relay(reader, server_writer, sent), relay(server_reader, writer, bytearray()))

    (tls := certificate.server_context()).set_alpn_protocols(["h2"])
    proxy = await asyncio.start_server(serve, HOST, ssl=tls)
    await asyncio.to_thread(team.start_worker)
    workspace.environment |= {
        "FLOWDECK_TEMPORAL": f"{HOST}:{proxy.sockets[0].getsockname()[1]}",
        "FLOWDECK_TEMPORAL_API_KEY": "the-api-key",
    }
    path = workspace.save_flow(flow(returns("a", workerGroup={"key": team.group})))

    untrusted = await asyncio.to_thread(workspace.cli, "run", path)
    workspace.environment["FLOWDECK_TEMPORAL_CA"] = str(certificate.authority)
    trusted = await asyncio.to_thread(workspace.cli, "run", path)

    proxy.close()
    assert (untrusted.returncode, trusted.returncode) == (1, 0), trusted.stdout
    assert "cannot reach Temporal" in untrusted.stdout
    assert ("authorization", "Bearer the-api-key") in first_headers(sent)


def first_headers(stream):
    """Of an HTTP/2 client's first request."""
    from hpack import Decoder

    offset = 24  # the preface
    while stream[offset + 3] != 1:  # up to the first HEADERS frame
        offset += 9 + int.from_bytes(stream[offset : offset + 3])
    return Decoder().decode(bytes(stream[offset + 9 : offset + 9 + int.from_bytes(stream[offset : offset + 3])]))
