import json as standard
from datetime import date
from decimal import Decimal

import pytest

from engine.formats import FormatError, json

ROWS = [{"id": 9007199254740993, "text": 'é😀 "quoted" \\'}, {"id": -1.5e-7, "tags": [True, None]}, 12345, "x" * 100]


@pytest.mark.parametrize(
    "content",
    [
        standard.dumps(ROWS),
        "\ufeff" + standard.dumps(ROWS, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n\n".join(map(standard.dumps, ROWS)) + "\n\n",
        " ".join(standard.dumps(row, indent=1) for row in ROWS),
    ],
)
def test_rows_are_the_same_wherever_the_reading_window_ends(tmp_path, monkeypatch, content):
    (tmp_path / "rows").write_bytes(content.encode())

    for size in (*range(1, 60), 1000):
        monkeypatch.setattr(json, "_CHUNK", size)
        assert list(json.read_rows(tmp_path / "rows")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a":1}\n' * 50_000 + "{'a':1}\n", "line 50001 is not valid JSON: expecting property name"),
        ('[{"a":1},\n{"a":2},\n]', "line 3 is not valid JSON: expecting value"),
        ('[{"a":1}\n', "line 2 is not valid JSON: expecting ',' or ']'"),
        ("[" * 100_000, "nested too deeply"),
        ("1" * 10_000, "too many digits"),
    ],
    ids=range(5),
)
def test_a_fault_is_placed_on_its_line(tmp_path, content, message):
    (tmp_path / "rows").write_text(content)

    with pytest.raises(FormatError, match=message):
        list(json.read_rows(tmp_path / "rows"))


@pytest.mark.parametrize(
    ("rows", "text"),
    [([], "[]"), ([{"a": None}], '{"a":null}'), ([Decimal("0.10"), date(2024, 1, 2)], '[0.10,"2024-01-02"]')],
)
def test_a_document_is_an_array_unless_it_has_one_row(tmp_path, rows, text):
    assert json.write_document(tmp_path / "out", iter(rows)) == len(rows)
    assert (tmp_path / "out").read_text() == text
