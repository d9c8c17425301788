"""Each workload fills a folder, for a size, with the flow `bench.flow` and what it reads."""

import json
import random
from pathlib import Path
from typing import Any

from engine.workspace import Workspace

CORE = "io.kestra.plugin.core"
JQ_FILTER = "map(select(.price > 450)) | length"


def task(task_id: str, kind: str, **properties: Any) -> dict[str, Any]:
    return {"id": task_id, "type": kind if kind.startswith("io.") else f"{CORE}.{kind}"} | properties


def write_flow(folder: Path, *tasks: dict[str, Any], name: str = "flow", **more: Any) -> None:
    """One task to a line."""
    head = {"id": name, "namespace": "bench"} | more
    lines = [*(f"{key}: {json.dumps(value)}" for key, value in head.items()), "tasks:"]
    (folder / f"{name}.yaml").write_text("\n".join([*lines, *(f"  - {json.dumps(each)}" for each in tasks), ""]))


def loop(size: int, *tasks: dict[str, Any], name: str = "each", **more: Any) -> dict[str, Any]:
    return task(name, "flow.ForEach", values=f"{{{{ range(1, {size}) }}}}", tasks=tasks, **more)


def returns(text: str, name: str = "item") -> dict[str, Any]:
    return task(name, "debug.Return", format=text)


def shell(name: str, command: str, **more: Any) -> dict[str, Any]:
    runner = {"type": f"{CORE}.runner.Process"}
    return task(name, "io.kestra.plugin.scripts.shell.Commands", taskRunner=runner, commands=[command], **more)


def rows(size: int) -> list[dict[str, Any]]:
    chance = random.Random(size)
    cities = ("Oslo", "São Paulo", "東京", "Cape Town")
    return [{"id": n, "city": chance.choice(cities), "price": round(chance.uniform(1, 900), 2)} for n in range(size)]


def iterations(folder: Path, size: int) -> None:
    write_flow(folder, loop(size, returns("{{ taskrun.value }}")))


def nested_loops(folder: Path, size: int) -> None:
    branch = task("if", "flow.If", condition="{{ taskrun.iteration is even }}", then=[returns("{{ parents }}")])
    write_flow(folder, loop(size // 100, loop(100, branch, name="inner"), concurrencyLimit=4))


def items_with_outputs(folder: Path, size: int) -> None:
    outputs = [{"id": "n", "type": "INT", "value": "{{ outputs.item.value }}"}]
    each = loop(size, returns("{{ item.value }}"), outputs=outputs) | {"type": f"{CORE}.flow.Loop"}
    write_flow(folder, each, returns("{{ loopOutputs(outputs.each.outputs, 'n') | length }}", "count"))


def subflows_in_a_queue(folder: Path, size: int) -> None:
    write_flow(folder, task("nap", "flow.Sleep", duration="PT0.001S"), name="child", concurrency={"limit": 2})
    write_flow(folder, loop(size, task("call", "flow.Subflow", namespace="bench", flowId="child"), concurrencyLimit=0))


def dates(folder: Path, size: int) -> None:
    later = "'2026-01-31T09:00:00Z' | dateAdd(taskrun.iteration, 'DAYS')"
    text = f"{{{{ {later} | date('EEE d MMM yyyy', timeZone='Asia/Tokyo') }}}}"
    write_flow(folder, loop(size, returns(text)))


def jq_filter(folder: Path, size: int) -> None:
    (folder / "rows.json").write_text(json.dumps(rows(size)))
    write_flow(folder, returns(f"{{{{ read('rows.json') | jq('{JQ_FILTER}') | first }}}}"))


def large_output(folder: Path, size: int) -> None:
    (folder / "rows.json").write_text(json.dumps(rows(size)))
    write_flow(folder, returns("{{ read('rows.json') }}"), returns("{{ fromJson(outputs.item.value) | length }}", "n"))


def csv_round_trip(folder: Path, size: int) -> None:
    lines = (f"{row['id']},{row['city']},{row['price']}\n" for row in rows(size))
    (folder / "rows.csv").write_text("id,city,price\n" + "".join(lines))
    to_ion = task("ion", "io.kestra.plugin.serdes.csv.CsvToIon", **{"from": "nsfile:///rows.csv"})
    write_flow(folder, to_ion, task("csv", "io.kestra.plugin.serdes.csv.IonToCsv", **{"from": "{{ outputs.ion.uri }}"}))


def small_files(folder: Path, size: int) -> None:
    make = shell("make", f"for n in $(seq {size}); do echo $n > $n.txt; done", outputFiles=["*.txt"])
    write_flow(folder, make, shell("use", "cat *.txt | wc -l", inputFiles="{{ outputs.make.outputFiles }}"))


def kv_writes(folder: Path, size: int) -> None:
    write_flow(folder, loop(size, task("set", "kv.Set", key="key{{ taskrun.value }}", value="{{ taskrun.id }}")))


def masked_log(folder: Path, size: int) -> None:
    workspace = Workspace(folder)
    workspace.store.secrets.set("TOKEN", "tide-pool-7f3k9")
    workspace.close()
    write_flow(folder, shell("print", f"seq {size}", env={"TOKEN": "{{ secret('TOKEN') }}"}))


def failed_at_its_end(folder: Path, size: int) -> None:
    write_flow(folder, loop(size, returns("{{ taskrun.value }}")), returns("{{ kv('missing') }}", "last"))


def many_executions(folder: Path, size: int) -> None:
    write_flow(folder, returns("done"), name="child")
    write_flow(folder, loop(size, task("call", "flow.Subflow", namespace="bench", flowId="child")))


def one_of_many_flows(folder: Path, size: int) -> None:
    for number in range(size):
        write_flow(folder, returns("done"), name=f"flow{number}")
    write_flow(folder, returns("done"))


def long_flow(folder: Path, size: int) -> None:
    chain = (returns(f"{{{{ outputs.t{number}.value | upper }}}}", f"t{number + 1}") for number in range(size))
    write_flow(folder, returns("first", "t0"), *chain, returns("{{ outputs.misspelt }}", "last"))
