"""The same promises, on every file system."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from engine.plugins.fs import operations
from tests.services.harness import free_port
from tests.support.tasks import as_data, failure, outputs, run_task, trigger


class Site(NamedTuple):
    """`folder` is where the site's relative paths are on this disk."""

    workspace: object
    protocol: str
    login: dict
    folder: Path

    def fill(self, *names):
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(name)

    def names(self):
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        return sorted(str(path) for path in paths if path.parts[0] != ".flowdeck")

    def do(self, kind, how=outputs, **properties):
        if kind == "Delete" and self.protocol != "local":
            properties["uri"] = properties.pop("from_")
        return how(self.workspace, f"fs.{self.protocol}.{kind}", **self.login | properties)

    def text_of(self, file):
        return self.workspace.path_of(file.get("uri") or file["path"]).read_text()


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(operations, "STEADY_SECONDS", 0)


def site_of(request, workspace, kind):
    if kind == "local":
        return Site(workspace, "local", {}, workspace.root)
    if kind == "sftp":
        sshd = request.getfixturevalue("sshd")
        return Site(workspace, "sftp", sshd.address | {"keyfile": sshd.key()}, sshd.files.resolve())
    if kind == "ftps":
        server = request.getfixturevalue("ftp_server")(tls="EXPLICIT")
        return Site(workspace, "ftps", server.login, server.files)
    server = request.getfixturevalue("ftp_server")(without=["MLSD"] if kind == "old ftp" else [])
    return Site(workspace, "ftp", server.login, server.files)


@pytest.fixture(params=["local", "sftp", "ftp", "old ftp", "ftps"])
def site(request, workspace):
    return site_of(request, workspace, request.param)


@pytest.fixture
def local(request, workspace):
    return site_of(request, workspace, "local")


async def test_a_file_goes_there_and_back_unchanged(workspace, site):
    content = os.urandom(300_000)
    await site.do("Upload", from_=workspace.put(content), to="new/dir/é #1.bin")
    assert site.names() == ["new/dir/é #1.bin"]
    checksum = hashlib.sha256(content).hexdigest()
    got = await site.do("Download", from_="new/dir/é #1.bin", validateChecksum=True, checksumExpected=checksum.upper())
    assert workspace.path_of(got.get("to") or got["uri"]).read_bytes() == content
    assert "does not exist" in await site.do("Download", failure, from_="gone")


async def test_nothing_is_replaced_unless_the_flow_allows_it(workspace, site):
    site.fill("a", "dir/b")
    assert "already exists" in await site.do("Upload", failure, from_=workspace.put("x"), to="a", overwrite=False)
    assert "already exists" in await site.do("Move", failure, from_="a", to="dir/b")
    await site.do("Move", from_="a", to="dir/b", overwrite=True)
    await site.do("Uploads", from_={"c": workspace.put("x")}, to="dir")
    assert (site.names(), (site.folder / "dir/b").read_text()) == (["dir/b", "dir/c"], "a")


async def test_a_listing_is_filtered_sorted_and_says_when_it_is_cut(site):
    site.fill("in/a.csv", "in/b.txt", "in/c.csv", "in/deep/d.csv")
    run = await site.do("List", run_task, from_="in", regExp=r".*\.csv", recursive=True, sort="NAME_DESC", maxFiles=2)
    assert [(file["name"], file["size"]) for file in run.outputs_of("task")["files"]] == [("d.csv", 13), ("c.csv", 8)]
    assert "more files than the 2" in run.log(level="WARN")[0]


async def test_downloads_moves_files_of_the_same_name_without_losing_one(site):
    site.fill("in/a", "in/x/b", "in/y/b", "in/done/old")
    got = await site.do("Downloads", from_="in", recursive=True, action="MOVE", moveDirectory="in/done")
    assert [site.text_of(file) for file in got["files"]] == ["in/a", "in/x/b", "in/y/b"]
    assert len(got["outputFiles"]) == 3
    assert site.names() == ["in/done/a", "in/done/old", "in/done/x/b", "in/done/y/b"]


async def test_delete_takes_only_what_it_is_asked_to(site):
    site.fill("in/a.csv", "in/b.txt", "in/deep/c.csv", "kept/d")
    (site.folder / "in/link").symlink_to(site.folder / "kept")
    assert len((await site.do("Delete", from_="in", regExp=r".*\.csv"))["uris"]) == 1
    assert "not empty" in await site.do("Delete", failure, from_="in", recursive=False)
    assert (await site.do("Delete", from_="in", recursive=True))["deleted"]
    assert not (await site.do("Delete", from_="in"))["deleted"]
    assert site.names() == ["kept/d"]


async def test_a_trigger_moves_a_file_only_once_its_event_is_acknowledged(site):
    async with site.do("Trigger", trigger, from_="in", action="MOVE", moveDirectory="done") as (watcher, context):
        assert await watcher.poll(context) is None
        site.fill("in/a", "in/growing")
        event = as_data(await watcher.poll(context))
        assert [site.text_of(file) for file in event.variables["files"]] == site.names() == ["in/a", "in/growing"]
        (site.folder / "in/growing").write_text("more than before")
        await event.acknowledge()
        assert site.names() == ["done/a", "in/growing"]
        assert site.text_of(as_data(await watcher.poll(context)).variables["files"][0]) == "more than before"
        # That event was stored but never acknowledged, as after a crash.
        assert await watcher.poll(context) is None
        assert site.names() == ["done/a", "done/growing"]


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("CREATE_OR_UPDATE", ["CREATE a", "CREATE b", None, "UPDATE a"]),
        ("CREATE", ["CREATE a", "CREATE b", None, None]),
        ("UPDATE", [None, None, None, "UPDATE a"]),
    ],
)
async def test_a_trigger_that_leaves_files_fires_once_for_each_change(local, on, expected):
    local.fill("in/a", "in/b")
    async with local.do("Trigger", trigger, from_="in", on=on, maxFiles=1) as (watcher, context):
        events = [await watcher.poll(context) for _ in range(3)]
        (local.folder / "in/a").write_text("changed")
        events.append(await watcher.poll(context))
    assert [event and "{changeType} {name}".format(**event.variables.files[0]) for event in events] == expected


async def test_local_tasks_stay_within_the_workspace(workspace, local, tmp_path):
    (tmp_path / "outside").write_text("private")
    (local.folder / "link").symlink_to(tmp_path / "outside")
    for path in ("../outside", "link", str(tmp_path / "outside"), ".flowdeck/.gitignore"):
        assert "may not use" in await local.do("Download", failure, from_=path)
        assert "may not use" in await local.do("Upload", failure, from_=workspace.put("x"), to=path)
    assert (await local.do("List", from_=".", recursive=True))["count"] == 0
    assert "holds the workspace" in await local.do("Delete", failure, from_=".")
    assert "leads outside" in await local.do("Uploads", failure, from_={"../a": workspace.put("x")}, to="dir")


async def test_the_files_to_upload_may_come_from_an_expression(workspace, local):
    first, second = workspace.put("1", "a"), workspace.put("2", "b")
    await local.do("Uploads", from_=f"{{{{ ['{first}', '{second}'] }}}}", to="listed")
    await local.do("Uploads", from_=f"{{{{ {{'c': '{first}'}} }}}}", to="named")
    assert local.names() == ["listed/a", "listed/b", "named/c"]


async def test_a_copy_and_a_replaced_file_stay_private(workspace, local):
    local.fill("in/deep/a")
    (local.folder / "in/deep/a").chmod(0o600)
    await local.do("Copy", from_="in", to="out")
    await local.do("Upload", from_=workspace.put("new", "a"), to="in/deep")
    assert [(local.folder / name).stat().st_mode & 0o777 for name in local.names()] == [0o600, 0o600]
    assert [(local.folder / name).read_text() for name in local.names()] == ["new", "in/deep/a"]


@pytest.mark.parametrize("mode", ["EXPLICIT", "IMPLICIT"])
async def test_ftps_checks_the_certificate(workspace, ftp_server, monkeypatch, mode):
    server = ftp_server(tls=mode)
    site = Site(workspace, "ftps", server.login | {"mode": mode}, server.files)
    await site.do("Upload", from_=workspace.put("x"), to="a")
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate" in await site.do("List", failure, from_="/")
    assert site.text_of((await site.do("Downloads", from_="/", insecureTrustAllCertificates=True))["files"][0]) == "x"


async def test_an_ftp_server_that_allows_no_renaming_still_gets_the_file(workspace, ftp_server):
    server = ftp_server(rights="elrdw")
    site = Site(workspace, "ftp", server.login | {"passiveMode": False}, server.files)
    await site.do("Upload", from_=workspace.put("x"), to="a")
    assert site.names() == ["a"]


async def test_ftp_failures_name_the_server_and_no_password(workspace, ftp_server):
    login = ftp_server().login
    for change, cause in (
        ({"password": "wrong-one"}, "530"),
        ({"port": free_port()}, "refused"),
        ({"from": "a\r\nDELE b"}, "line break"),
    ):
        error = await failure(workspace, "fs.ftp.List", **login | {"from": "/"} | change)
        assert cause in error and "wrong-one" not in error


async def test_without_a_limit_every_file_is_taken(workspace, local):
    local.fill(*(f"in/{number}" for number in range(26)))
    files = (await local.do("Downloads", from_="in"))["outputFiles"]

    assert len((await local.do("Uploads", from_=files, to="out"))["files"]) == 26


async def test_a_trigger_leaves_a_file_that_is_still_growing_for_its_next_poll(local, monkeypatch):
    local.fill("in/done", "in/growing")
    monkeypatch.setattr(operations, "pause", lambda *_: (local.folder / "in/growing").write_text("more than before"))
    async with local.do("Trigger", trigger, from_="in") as (watcher, context):
        early = await watcher.poll(context)
        monkeypatch.setattr(operations, "pause", lambda *_: None)
        late = await watcher.poll(context)

    assert [[file["name"] for file in event.variables.files] for event in (early, late)] == [["done"], ["growing"]]
