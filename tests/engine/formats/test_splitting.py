from itertools import count

import pytest
from amazon.ion import simpleion

from engine.errors import FlowdeckError, LimitError
from engine.formats import splitting


@pytest.fixture(params=[1, 1 << 20], ids=["small buffer", "large buffer"])
def split(request, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_BUFFER_BYTES", request.param)
    numbers = count()

    def split(content, **rule):
        (tmp_path / "source").write_bytes(content)
        parts = splitting.split_file(tmp_path / "source", lambda: tmp_path / str(next(numbers)), **rule)
        return [part.read_text() for part in parts]

    return split


@pytest.mark.parametrize(
    ("rule", "parts"),
    [
        ({"rows": 2}, ["a1\nb2\n", "a3\n"]),
        ({"size": 4, "separator": ";"}, ["a1;b2;", "a3;"]),
        ({"partitions": 2}, ["a1\na3\n", "b2\n"]),
        ({"partitions": 9}, ["a1\n", "b2\n", "a3\n"]),
        ({"pattern": "^(?<letter>[a-z])[12]", "rows": 9}, ["a1\n", "b2\n"]),
    ],
)
def test_each_rule_keeps_lines_whole_and_in_order(split, rule, parts):
    assert split(b"a1\r\nb2\na3", **rule) == parts


def test_binary_ion_is_split_by_value(split):
    rows = simpleion.dumps([{"a": 10}, {"a": 2}], sequence_as_stream=True)

    assert split(rows, rows=1) == ["{a:10}\n", "{a:2}\n"]


def test_a_rule_that_would_drop_everything_or_flood_the_disk_is_refused(split, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_PARTS", 2)

    with pytest.raises(FlowdeckError, match="has no group"):
        split(b"a\n", pattern="a")
    with pytest.raises(LimitError, match="more than 2 parts"):
        split(b"a\nb\nc\n", rows=1)


def test_lines_are_reversed_across_buffers(tmp_path, monkeypatch):
    (tmp_path / "source").write_bytes(b"one\r\n\ntwo\nthree")

    for size in (1, 4, 5, 100):
        monkeypatch.setattr(splitting, "_BUFFER_BYTES", size)
        assert list(splitting.reversed_lines(tmp_path / "source")) == [b"three", b"two", b"", b"one"]
