from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from engine.formats import FormatError, excel


@pytest.fixture
def read(tmp_path):
    def read(*rows, **layout):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(tmp_path / "in")
        with excel.read_sheets(tmp_path / "in", excel.Layout(**layout)) as sheets:
            return list(sheets["Sheet"])

    return read


def test_cells_are_read_by_their_kind_and_times_of_day_are_kept(read):
    cells = ["007", 2, True, None, date(2024, 3, 15), datetime(2024, 3, 15, 14, 5), time(9), "#DIV/0!"]

    assert read(cells, header=False) == [["007", 2.0, True, None, "2024-03-15", "2024-03-15T14:05:00", "09:00:00"]]
    assert read([date(2024, 3, 15)], header=False, dates_as_numbers=True) == [[45366.0]]


def test_a_cell_with_an_error_is_announced(read):
    warnings = []

    assert read(["a", "b"], ["#REF!", 1], warn=warnings.append) == [{"a": None, "b": 1}]
    assert warnings == ['cells with an error are read as null; the first is #REF!, in A2 of sheet "Sheet"']


def test_a_table_may_start_anywhere_and_have_gaps(read):
    rows = read([], [None, "a", None, "c"], [None, 1, 2, 3], [], [None, 4])

    assert rows == [{"a": 1, "Column2": 2, "c": 3}, {"a": 4, "Column2": None, "c": None}]


def test_a_title_is_not_taken_for_the_header(read):
    sheet = ["Sales report"], ["a", "b"], [1, 2]

    with pytest.raises(FormatError, match=r'row 2 of sheet "Sheet" has a value outside the header.*skipRows'):
        read(*sheet)
    assert read(*sheet, skip_rows=1) == [{"a": 1, "b": 2}]


def test_a_file_that_is_no_workbook_is_refused(tmp_path):
    (tmp_path / "in").write_text("a,b\n")

    with (
        pytest.raises(FormatError, match="cannot be read as an Excel workbook"),
        excel.read_sheets(tmp_path / "in", excel.Layout()),
    ):
        pass


def test_a_spaced_name_and_a_cell_with_an_error_are_announced(read):
    warnings = []

    assert read(["id ", "share"], [1, "#DIV/0!"], warn=warnings.append) == [{"id ": 1.0, "share": None}]
    assert warnings[0].endswith('"id "') and "#DIV/0!, in B2" in warnings[1]


def test_a_formula_without_a_saved_result_is_refused_instead_of_read_as_null(read):
    with pytest.raises(FormatError, match='B4 of sheet "Sheet" has a formula'):
        read(["a", "b"], [1, 2], [], [3, "=A4*2"])


def test_written_text_is_never_a_formula_and_long_numbers_keep_their_digits(tmp_path):
    row = {
        "f": "=1+1",
        "id": 9007199254740993,
        "n": Decimal("1.5"),
        "at": datetime(2024, 1, 1, 23, tzinfo=UTC),
        "ok": True,
    }

    excel.write_sheets(tmp_path / "out.xlsx", {"S": lambda: [row]}, excel.Style(zone=ZoneInfo("Europe/Paris")))

    cells = openpyxl.load_workbook(tmp_path / "out.xlsx")["S"][2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        ("=1+1", "s"),
        ("9007199254740993", "s"),
        (1.5, "n"),
        (datetime(2024, 1, 2), "d"),
        (True, "b"),
    ]


@pytest.mark.parametrize(
    ("title", "text", "message"), [("a/b", "x", "sheet title"), ("S", "x" * 40_000, "row 2 has a text")], ids=range(2)
)
def test_what_excel_cannot_hold_is_refused_instead_of_cut(tmp_path, title, text, message):
    with pytest.raises(FormatError, match=message):
        excel.write_sheets(tmp_path / "out.xlsx", {title: lambda: [{"a": text}]}, excel.Style())
