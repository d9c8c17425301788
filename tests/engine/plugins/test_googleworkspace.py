import json
from base64 import urlsafe_b64decode

import pytest

from tests.services.harness import find_module
from tests.services.http_server import Canned
from tests.support.data import put_rows
from tests.support.tasks import failure, outputs, run_task

SHEET = "/google_sheets/v4/spreadsheets/s"


@pytest.fixture(scope="module")
def private_key():
    trustme = find_module("trustme")
    return trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()


@pytest.fixture
def login(apis, private_key):
    find_module("google.cloud.bigquery")
    tokens = apis.reply("/token", json={"access_token": "t0ken", "expires_in": 3600})
    return {
        "serviceAccount": json.dumps({"client_email": "robot@p.test", "private_key": private_key, "token_uri": tokens})
    }


async def test_an_upload_goes_on_from_what_drive_has_kept(workspace, apis, login):
    apis.reply("/google_drive/upload/drive/v3/files", headers={"Location": apis.url + "/session"})
    apis.replies("/session", Canned(status=308, headers={"Range": "bytes=0-3"}), Canned(json={"id": "f"}))
    file = {"from": workspace.put("abcdef"), "contentType": "text/csv", "name": "N", "parents": ["p"]}
    assert await outputs(workspace, "googleworkspace.drive.Upload", **login, **file) == {"file": {"id": "f", "size": 6}}
    token, opening, *chunks = apis.requests
    assert b"auth/drive" in urlsafe_b64decode(token.form["assertion"][0].split(".")[1] + "==")
    assert (opening.headers["Authorization"], opening.json) == ("Bearer t0ken", {"name": "N", "parents": ["p"]})
    assert [(each.headers["Content-Range"], each.body) for each in chunks] == [
        ("bytes 0-5/6", b"abcdef"),
        ("bytes 4-5/6", b"ef"),
    ]
    apis.reply("/session", status=308)
    assert "takes no more" in await failure(workspace, "googleworkspace.drive.Upload", **login, **file)


async def test_sheets_are_read_by_title_and_lost_columns_are_told_of(workspace, apis, login):
    apis.reply(SHEET, json={"sheets": [{"properties": {"title": title}} for title in ("Ada's", "Empty")]})
    apis.reply(SHEET + "/values/%27Ada%27%27s%27", json={"values": [["a", "b"], [1], [1, 2, 3]]})
    apis.reply(SHEET + "/values/%27Empty%27", json={})
    run = await run_task(workspace, "googleworkspace.sheets.Read", **login, spreadsheetId="s", fetch=True)
    assert run.outputs_of("task") == {
        "rows": {"Ada's": [{"a": 1, "b": None}, {"a": 1, "b": 2}], "Empty": []},
        "size": 3,
    }
    assert "left out" in run.log(level="WARN")[0]


async def test_rows_are_loaded_as_raw_values_under_their_own_columns(workspace, apis, login):
    apis.reply("*", json={"spreadsheetId": "s", "spreadsheetUrl": "u", "updates": {"updatedRows": 3}})
    assert (await outputs(workspace, "googleworkspace.sheets.CreateSpreadsheet", **login, title="T"))[
        "spreadsheetId"
    ] == "s"
    sheet, rows = login | {"spreadsheetId": "s"}, put_rows(workspace, [{"a": "=1+1"}, {"b": 2, "a": None}])
    assert (
        await outputs(workspace, "googleworkspace.sheets.Load", **sheet, from_=rows, header=True, insertType="APPEND")
    )["rows"] == 3
    (appended,) = apis.asked(SHEET + "/values/Sheet1:append")
    assert (appended.json["values"], appended.query["valueInputOption"]) == (
        [["a", "b"], ["=1+1", ""], ["", 2]],
        ["RAW"],
    )
    await outputs(
        workspace, "googleworkspace.sheets.Load", **sheet, from_=workspace.put('[{"a": 1.5}, {"a": [1]}]', "a.json")
    )
    assert apis.requests[-1].json["values"] == [[1.5], ["[1]"]]


async def test_overwriting_replaces_the_old_cells_in_one_write(workspace, apis, login):
    apis.reply(SHEET + "/values/Sheet1", json={"values": [["x", "y", "z"], [], ["=A1"]]})
    loading = {"spreadsheetId": "s", "from_": workspace.put("\ufeffa,b\r\n1,2\r\n", "a.csv"), "insertType": "OVERWRITE"}

    loaded = await outputs(workspace, "googleworkspace.sheets.Load", **login, **loading)

    _token, read, written = apis.requests
    assert (read.method, written.method, written.json["values"]) == ("GET", "PUT", [["a", "b", ""], ["1", "2"], [""]])
    assert (loaded["rows"], loaded["columns"]) == (2, 2)


async def test_an_event_is_added_to_a_calendar(workspace, apis, login):
    apis.reply("/google_calendar/calendar/v3/calendars/a%40b/events", json={"id": "e"})
    at, guests = {"dateTime": "2024-03-15T09:00:00+01:00"}, [{"email": "c@d"}]
    event = {"calendarId": "a@b", "summary": "S", "startTime": at, "endTime": at, "attendees": guests}
    assert await outputs(workspace, "googleworkspace.calendar.InsertEvent", **login, **event) == {"event": {"id": "e"}}
    assert apis.requests[1].json == {"summary": "S", "start": at, "end": at, "attendees": guests}
