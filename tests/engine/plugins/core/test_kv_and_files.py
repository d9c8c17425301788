from datetime import timedelta

from tests.support.flows import CORE, flow, returns, shell, task


async def test_a_value_keeps_its_type_and_is_inherited(workspace):
    await workspace.run(
        flow(
            task("a", "kv.Set", key="list", value="{{ [1, 2] }}"),
            task("b", "kv.Set", key="zip", value="01234"),
            task("c", "kv.Set", key="count", value="12", kvType="NUMBER"),
        )
    )

    reading = returns("read", "{{ kv('list')[1] }} {{ kv('zip') }} {{ outputs.get.value + 1 }}")
    child = await workspace.run(flow(task("get", "kv.Get", key="count"), reading, namespace="demo.child"))

    assert child.outputs_of("read") == {"value": "2 01234 13"}


async def test_an_expired_key_is_absent_and_can_be_purged(workspace):
    workspace.store.kv.set("demo", "old", 1, "NUMBER", ttl=timedelta(seconds=-1))
    workspace.store.kv.set("demo", "new", 1, "NUMBER", ttl=timedelta(hours=1))

    execution = await workspace.run(
        flow(task("get", "kv.Get", key="old"), task("purge", "kv.PurgeKV"), task("keys", "kv.GetKeys"))
    )

    assert [each.outputs for each in execution.task_runs] == [{"value": None}, {"size": 1}, {"keys": ["new"]}]


async def test_overwrite_false_and_error_on_missing_fail(workspace):
    workspace.store.kv.set("demo", "taken", 1, "NUMBER")

    assert (
        "already exists"
        in (await workspace.run(flow(task("a", "kv.Set", key="taken", value="2", overwrite=False)))).error
    )
    assert (
        'no key "cursor" in demo'
        in (await workspace.run(flow(task("a", "kv.Delete", key="cursor", errorOnMissing=True)))).error
    )


async def test_put_merges_maps_and_dotted_entries(workspace):
    workspace.store.kv.set("demo", "config", {"db": {"host": "a", "port": 1}}, "JSON")

    await workspace.run(
        flow(
            task("a", "kv.Put", key="config", value={"db": {"port": 2}}),
            task("b", "kv.Put", key="config", value=[{"key": "db.user", "value": "u"}]),
        )
    )

    assert workspace.store.kv.get("demo", "config").value == {"db": {"host": "a", "port": 2, "user": "u"}}


async def test_namespace_files_go_up_and_come_down(workspace):
    workspace.write("sql/old.sql", "old")
    execution = await workspace.run(
        flow(
            task(
                "up",
                "namespace.UploadFiles",
                namespace="demo",
                destination="sql",
                filesMap={"old.sql": workspace.put("new")},
            ),
            task("down", "namespace.DownloadFiles", namespace="demo", files="*.sql"),
            returns("read", "{{ read(outputs.down.files['/sql/old.sql']) }} {{ read('sql/old.sql') }}"),
        )
    )

    assert execution.outputs_of("read") == {"value": "new new"}
    assert [path.read_text() for path in workspace.state.glob("trash/*/sql/old.sql")] == ["old"]


async def test_deleting_namespace_files_spares_flows_and_keeps_the_rest_in_the_trash(workspace):
    saved = workspace.save_flow(flow(returns("a"), id="precious"))
    workspace.write("data/a.txt", "a")

    await workspace.run(
        flow(task("wipe", "namespace.DeleteFiles", namespace="demo", files="**", deleteParentFolder=True))
    )

    assert saved.exists()
    assert not (workspace.root / "data").exists()
    assert len(list(workspace.state.glob("trash/*/data/a.txt"))) == 1


async def test_an_upload_cannot_leave_the_namespaces_folder(workspace):
    for name in ("../outside.txt", ".flowdeck/store.db", ".git/hooks/pre-commit"):
        upload = task("up", "namespace.UploadFiles", namespace="demo", filesMap={name: workspace.put("x")})

        assert (await workspace.run(flow(upload))).state == "FAILED"


async def test_a_working_directory_keeps_its_cache_for_the_next_execution(workspace):
    count = shell("count", "echo x >> runs.txt", "echo y >> other.txt")
    folder = task(
        "folder", "flow.WorkingDirectory", cache={"patterns": ["runs.txt"]}, outputFiles=["*.txt"], tasks=[count]
    )
    await workspace.run(flow(folder))

    files = (await workspace.run(flow(folder))).outputs_of("folder")["outputFiles"]

    assert {name: workspace.path_of(uri).read_text() for name, uri in files.items()} == {
        "runs.txt": "x\nx\n",
        "other.txt": "y\n",
    }


async def test_a_templated_task_is_rendered_and_then_run(workspace):
    spec = f"type: {CORE}.debug.{{{{ vars.kind }}}}\nformat: hello"

    execution = await workspace.run(
        flow(task("made", "templating.TemplatedTask", spec=spec), variables={"kind": "Return"})
    )

    assert execution.outputs_of("made") == {"value": "hello"}


async def test_metrics_add_up_by_name(workspace):
    metrics = [{"type": "counter", "name": "rows", "value": 2}] * 2 + [
        {"type": "timer", "name": "load", "value": "PT3S"}
    ]

    execution = await workspace.run(flow(task("publish", "metric.Publish", metrics=metrics)))

    assert [(each.name, each.value) for each in execution.task_run("publish").metrics] == [("rows", 4), ("load", 3)]


async def test_count_gives_the_flows_that_meet_its_expression(workspace):
    await workspace.run(flow(returns("a"), id="busy"))
    flows = [{"namespace": "demo", "flowId": name} for name in ("busy", "idle")]
    count = task(
        "count", "execution.Count", flows=flows, startDate="2020-01-01T00:00:00Z", expression="{{ count == 0 }}"
    )

    results = (await workspace.run(flow(count))).outputs_of("count")["results"]

    assert results == [{"namespace": "demo", "flowId": "idle", "count": 0}]


async def test_one_branch_can_resume_anothers_pause(workspace):
    paused = "{{ tasks.wait.state == 'PAUSED' }}"
    watch = task(
        "watch", "flow.LoopUntil", condition=paused, checkFrequency={"interval": "PT0.01S"}, tasks=[returns("a")]
    )
    waker = task("waker", "flow.Sequential", tasks=[watch, task("wake", "execution.Resume")])

    assert (
        await workspace.run(flow(task("both", "flow.Parallel", tasks=[task("wait", "flow.Pause"), waker])))
    ).state == "SUCCESS"
