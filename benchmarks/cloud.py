"""What HTTP requests cost, and the memory that a large file takes on its way to S3 and back."""

import sys
import tempfile
from itertools import repeat
from pathlib import Path

from benchmarks.data import measure
from tests.services.aws import S3Bucket, seaweedfs_running
from tests.services.http_server import Canned, http_server_running
from tests.support.data import flow_of

MEGABYTES = 1000
REQUESTS = 200


def run(folder: Path, title: str, *tasks: dict[str, object]) -> None:
    (folder / "flow.yaml").write_text(flow_of(*({"id": f"t{number}"} | task for number, task in enumerate(tasks))))
    flowdeck = str(Path(sys.executable).with_name("flowdeck"))
    wall, cpu, peak, _ = min(
        (measure([flowdeck, "run", "flow.yaml"], folder) for _ in range(2)), key=lambda use: use[1]
    )
    print(f"| {title} | {wall:.2f} | {cpu:.2f} | {peak:.0f} |", flush=True)


def main() -> None:
    print("| flowdeck run | Wall, s | CPU, s | Peak memory, MB |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name, http_server_running() as web, seaweedfs_running() as s3:
        folder, request = Path(name), {"type": "core.http.Request", "uri": web.reply("/", "ok")}
        run(folder, "one Request", request)
        run(folder, f"{REQUESTS} Requests in turn", *[request] * REQUESTS)
        web.handle("/large", lambda _: Canned(repeat(bytes(1_000_000), MEGABYTES)))
        place = {"bucket": S3Bucket(s3).name, "key": "large", "endpointOverride": s3.url, **s3.login}
        run(
            folder,
            f"{MEGABYTES} MB through Download, S3 Upload and S3 Download",
            {"type": "core.http.Download", "uri": f"{web.url}/large"},
            {"type": "aws.s3.Upload", "from": "{{ outputs.t0.uri }}", **place},
            {"type": "aws.s3.Download", **place},
            {"type": "core.storage.PurgeCurrentExecutionFiles"},
        )


if __name__ == "__main__":
    main()
