import json

from engine.plugins.dropbox import files
from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs, stored_rows

API, CONTENT = "/dropbox/2/files", "/dropbox_content/2/files"
FILE = {".tag": "file", "name": "É.txt", "path_lower": "/é.txt", "path_display": "/É.txt", "size": 5}
ENTRY = {"name": "É.txt", "id": "/é.txt", "path": "/É.txt", "type": "file", "size": 5}


def arguments(asked):
    return json.loads(asked.headers["Dropbox-API-Arg"])


async def test_a_folder_is_listed_past_an_empty_page(workspace, apis):
    apis.reply(f"{API}/list_folder", json={"entries": [], "cursor": "c", "has_more": True})
    apis.reply(f"{API}/list_folder/continue", json={"entries": [FILE], "cursor": "d", "has_more": False})

    assert await outputs(workspace, "dropbox.files.List", accessToken="t", from_="/") == {"rows": [ENTRY], "size": 1}
    assert [asked.json for asked in apis.requests] == [{"path": "", "recursive": False, "limit": 2000}, {"cursor": "c"}]
    stored = await outputs(workspace, "dropbox.files.List", accessToken="t", fetchType="STORE")
    assert stored_rows(workspace, stored["uri"]) == [ENTRY]


async def test_an_upload_goes_in_parts(workspace, apis, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 3)
    apis.replies("*", Canned(json={"session_id": "s"}), Canned("null"), Canned(json=FILE))

    sent = await outputs(workspace, "dropbox.files.Upload", accessToken="t", from_=workspace.put("hello"), to="/É.txt")

    commit = {"path": "/É.txt", "mode": "add", "autorename": False}
    assert sent["metadata"]["pathDisplay"] == "/É.txt"
    assert [(asked.path.rpartition("/")[2], asked.body, arguments(asked)) for asked in apis.requests] == [
        ("start", b"hel", {}),
        ("append_v2", b"lo", {"cursor": {"session_id": "s", "offset": 3}}),
        ("finish", b"", {"cursor": {"session_id": "s", "offset": 5}, "commit": commit}),
    ]


async def test_a_download_must_be_whole(workspace, apis):
    headers, file = {"Dropbox-API-Result": json.dumps(FILE)}, {"accessToken": "t", "from_": "/É.txt"}
    apis.replies(f"{CONTENT}/download", Canned("hello", headers=headers), Canned("he", headers=headers))

    got = await outputs(workspace, "dropbox.files.Download", **file)

    assert (workspace.path_of(got["uri"]).read_text(), arguments(apis.requests[0])) == ("hello", {"path": "/É.txt"})
    assert "only part of" in await failure(workspace, "dropbox.files.Download", **file)


async def test_a_file_is_moved_and_deleted(workspace, apis):
    apis.reply("*", json={"metadata": FILE})

    assert await outputs(workspace, "dropbox.files.Move", accessToken="t", from_="/a", to="/b") == {"file": ENTRY}
    await outputs(workspace, "dropbox.files.Delete", accessToken="t", from_=workspace.put("/b\n"))

    move, delete = apis.requests
    assert (move.path, move.json["from_path"], move.json["to_path"]) == (f"{API}/move_v2", "/a", "/b")
    assert (delete.path, delete.json) == (f"{API}/delete_v2", {"path": "/b"})
