import pytest
from amazon.ion import simpleion

from tests.support.data import outcome_of, outcome_of_last, put_rows

PEOPLE = [
    {"name": "a", "city": "Paris"},
    {"name": "b", "city": "Rome"},
    {"name": "c", "city": "Paris"},
    {"name": "{{ d }}"},
]
WRITE = {"id": "write", "type": "core.storage.Write", "content": "é\n", "extension": ".txt"}


async def test_a_written_file_can_be_measured_and_deleted_once(workspace):
    written = await outcome_of_last(workspace, WRITE)
    uri = written.outputs["uri"]

    assert (written.text(), uri[-4:]) == ("é\n", ".txt")
    assert (await outcome_of(workspace, "core.storage.Size", uri=uri)).outputs == {"size": 3}
    assert (await outcome_of(workspace, "core.storage.Delete", uri=uri)).outputs == {"uri": uri, "deleted": True}
    assert (await outcome_of(workspace, "core.storage.Delete", uri=uri)).outputs["deleted"] is False
    assert (
        "there is no file" in (await outcome_of(workspace, "core.storage.Delete", uri=uri, errorOnMissing=True)).error
    )


async def test_delete_never_touches_the_users_own_files(workspace):
    mine = workspace.write("notes.txt", "mine")

    failed = await outcome_of(workspace, "core.storage.Delete", uri="nsfile:///notes.txt")

    assert "is not a kestra:// URI" in failed.error
    assert mine.exists()


async def test_the_parts_of_a_split_file_join_to_give_it_back(workspace):
    parts = await outcome_of(workspace, "core.storage.Split", from_=workspace.put("1\n2\n3\n", "n.csv"), rows=2)
    joined = await outcome_of(workspace, "core.storage.Concat", files=parts.outputs["uris"], separator="-")

    assert [uri[-4:] for uri in parts.outputs["uris"]] == [".csv", ".csv"]
    assert joined.text() == "1\n2\n-3\n-"


async def test_text_and_binary_ion_can_be_joined(workspace):
    files = [put_rows(workspace, [{"n": 1}]), workspace.put(simpleion.dumps({"n": 2}))]

    assert (await outcome_of(workspace, "core.storage.Concat", files=files)).rows() == [{"n": 1}, {"n": 2}]


async def test_lines_are_reversed_in_any_charset(workspace):
    source = workspace.put("é\r\nb\nc".encode("utf-16"))

    done = await outcome_of(workspace, "core.storage.Reverse", from_=source, charset="UTF-16", separator=",")

    assert done.path().read_text("utf-16") == "c,b,é,"


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"errorOrNullBehavior": "EXCLUDE"}, ["a", "c"]),
        ({"errorOrNullBehavior": "INCLUDE", "filterType": "EXCLUDE"}, ["b", "{{ d }}"]),
    ],
)
async def test_rows_are_filtered_by_their_fields(workspace, options, names):
    condition = "{{ city == 'Paris' }}"

    done = await outcome_of(
        workspace, "core.storage.FilterItems", from_=put_rows(workspace, PEOPLE), filterCondition=condition, **options
    )

    assert [row["name"] for row in done.rows()] == names
    assert (done.outputs["processedItemsTotal"], done.outputs["droppedItemsTotal"]) == (4, 2)


async def test_a_condition_that_fails_names_the_row(workspace):
    failed = await outcome_of(
        workspace, "core.storage.FilterItems", from_=put_rows(workspace, PEOPLE), filterCondition="{{ city }}"
    )

    assert failed.error.startswith("on row 4,")


async def test_the_last_row_for_each_key_is_kept(workspace):
    done = await outcome_of(
        workspace, "core.storage.DeduplicateItems", from_=put_rows(workspace, PEOPLE[:3]), expr="{{ city }}"
    )

    assert done.rows() == PEOPLE[1:3]
    assert (done.outputs["numKeys"], done.outputs["droppedItemsTotal"]) == (2, 1)


async def test_local_files_passes_files_through_a_working_directory(workspace):
    old_name = "io.kestra.core.tasks.storages.LocalFiles"
    steps = [
        {"id": "place", "type": old_name, "inputs": {"out/a.txt": "A", "b.txt": "B"}},
        {"id": "collect", "type": old_name, "outputs": ["out/*"]},
    ]

    done = await outcome_of_last(workspace, {"id": "folder", "type": "core.flow.WorkingDirectory", "tasks": steps})

    assert {name: done.text(uri) for name, uri in done.outputs["uris"].items()} == {"out/a.txt": "A"}


async def test_purging_an_executions_files_leaves_those_of_others(workspace):
    other = await outcome_of_last(workspace, WRITE)

    done = await outcome_of_last(workspace, WRITE, {"id": "purge", "type": "core.storage.PurgeCurrentExecutionFiles"})

    assert len(done.outputs["uris"]) == 1
    assert done.stored_files() == [other.path()]


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({}, (1, 1, 0)),
        ({"dryRun": False, "endDate": "2020-01-01T00:00:00Z"}, (1, 0, 0)),
        ({"dryRun": False, "namespace": "elsewhere"}, (0, 0, 0)),
        ({"dryRun": False, "namespace": "{{ flow.namespace }}", "flowId": "{{ flow.id }}"}, (1, 1, 1)),
    ],
)
async def test_purging_by_date_removes_only_what_is_in_scope_and_only_when_told_to(workspace, options, counts):
    purge = {"id": "purge", "type": "core.storage.PurgeStorage", "endDate": "{{ now() | dateAdd(1, 'DAYS') }}"}

    done = await outcome_of_last(workspace, WRITE, purge | options)

    assert tuple(done.outputs.values()) == counts
    assert len(done.stored_files()) == 1 - counts[2]
