"""Saves change only what was typed, and unsaved text is never lost."""

import os

import pytest

from app.tui.flows.documents import Document
from app.tui.flows.open_files import OpenFiles
from engine.errors import FlowdeckError


def typed_into(document, text="# "):
    document.sheet.replace_range((0, 0), (0, 0), text)
    return document


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a: 1\nb: 2", b"# a: 1\nb: 2"),
        (b"a: 1\r\nb: 2\r\n", b"# a: 1\r\nb: 2\r\n"),
        (b"a: 1\nb: 2\r\nc: 3\n", b"# a: 1\nb: 2\r\nc: 3\n"),
        (b"a: 1\rb: 2\r", b"# a: 1\rb: 2\r"),
        (b"\xef\xbb\xbfa: 1\n", b"\xef\xbb\xbf# a: 1\n"),
        (b"a: caf\xe9\x0c\n", b"# a: caf\xe9\x0c\n"),
    ],
)
def test_a_save_keeps_line_ends_the_bom_and_foreign_bytes(tmp_path, before, after):
    path = tmp_path / "flow.yaml"
    path.write_bytes(before)
    typed_into(Document(path)).save()

    assert path.read_bytes() == after


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_save_keeps_the_mode_and_links(tmp_path, link):
    real, other = tmp_path / "real.yaml", tmp_path / "other.yaml"
    real.write_text("a: 1")
    real.chmod(0o750)
    link(real, other)
    typed_into(Document(other)).save()

    assert real.read_text() == "# a: 1"
    assert real.samefile(other)
    assert real.stat().st_mode & 0o777 == 0o750
    assert len(list(tmp_path.iterdir())) == 2


def test_a_save_never_overwrites_an_unseen_change(tmp_path):
    path = tmp_path / "flow.yaml"
    path.write_text("a: 1")
    document = typed_into(Document(path))
    path.write_text("theirs: 2")

    with pytest.raises(FlowdeckError, match="changed on disk"):
        document.save()
    assert path.read_text() == "theirs: 2"


def test_a_file_that_is_deleted_leaves_its_text_unsaved(tmp_path):
    path = tmp_path / "flow.yaml"
    path.write_text("a: 1")
    document = Document(path)
    path.unlink()
    document.look_at_disk()

    assert (document.text, document.unsaved) == ("a: 1", True)


def test_binary_and_utf16_files_are_refused_by_name(tmp_path):
    path = tmp_path / "flow.yaml"
    path.write_text("a: 1", "utf-16")

    with pytest.raises(FlowdeckError, match=r"flow\.yaml is not UTF-8"):
        Document(path)


def test_a_draft_comes_back_unsaved_until_it_is_saved(workspace):
    path = workspace.write("flow.yaml", "a: 1")
    crashed = OpenFiles(workspace)
    typed_into(crashed.open(path))
    crashed.write_drafts()

    files = OpenFiles(workspace)
    (document,) = files.all
    assert (document.text, document.unsaved, document.theirs) == ("# a: 1", True, None)
    document.save()
    files.write_drafts()
    assert OpenFiles(workspace).all == []


def test_a_draft_of_a_file_that_has_since_changed_is_a_conflict(workspace):
    path = workspace.write("flow.yaml", "a: 1")
    crashed = OpenFiles(workspace)
    typed_into(crashed.open(path))
    crashed.write_drafts()
    path.write_text("b: 2")

    (document,) = OpenFiles(workspace).all
    assert (document.text, document.theirs) == ("# a: 1", "b: 2")


def test_two_apps_keep_their_own_drafts_of_one_file(workspace):
    path = workspace.write("flow.yaml", "a")
    apps = [OpenFiles(workspace), OpenFiles(workspace)]
    for files, text in zip(apps, "12", strict=True):
        typed_into(files.open(path), text)
        files.write_drafts()

    texts = set()
    for _ in apps:
        files = OpenFiles(workspace)
        texts.add(files.all[0].text)
        files.close(files.all[0])
    assert texts == {"1a", "2a"}


def test_a_hard_linked_file_can_shrink(tmp_path):
    path = tmp_path / "flow.yaml"
    path.write_text("a: 1\nb: 2\n")
    os.link(path, tmp_path / "other.yaml")
    document = Document(path)
    document.sheet.replace_range((0, 0), (1, 0), "")
    document.save()

    assert (tmp_path / "other.yaml").read_text() == "b: 2\n"
