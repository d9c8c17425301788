import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from tests.services.harness import find_module
from tests.support.data import outcome_of, put_rows


def record(**fields):
    return json.dumps({"type": "record", "name": "Row", "fields": [{"name": n, "type": t} for n, t in fields.items()]})


def logical(name, base, **more):
    return {"type": base, "logicalType": name, **more}


@pytest.fixture(params=["Avro", "Parquet"])
def kind(request):
    find_module({"Avro": "fastavro", "Parquet": "pyarrow"}[request.param])
    return request.param


@pytest.fixture
def through(workspace, kind):
    """Write rows in the format, and read them back."""

    async def through(rows, **options):
        written = await outcome_of(
            workspace, f"serdes.{kind.lower()}.IonTo{kind}", from_=put_rows(workspace, rows), **options
        )
        if written.error:
            return written.error
        return (await outcome_of(workspace, f"serdes.{kind.lower()}.{kind}ToIon", from_=written.outputs["uri"])).rows()

    return through


async def test_an_inferred_schema_loses_nothing_however_late_a_field_appears(through):
    full = {
        "id": 2**40,
        "price": Decimal("12345678901234567890.123"),
        "day": date(2024, 3, 15),
        "at": datetime(2024, 3, 15, 14, 5, 9, 123456, tzinfo=UTC),
        "local": datetime(2024, 3, 15, 14, 5),
        "opens": time(9),
        "raw": b"\xff",
        "ok": False,
        "nested": {"tags": ["a", None], "nested": {"x": 1.5}},
    }

    rows = await through([{"id": 1}] * 200 + [full])

    assert rows == [dict.fromkeys(full) | {"id": 1}] * 200 + [full]


async def test_text_is_fitted_to_the_schema_given(through):
    schema = record(
        n="int",
        price=logical("decimal", "bytes", precision=5, scale=2),
        ok="boolean",
        gap=["null", "double"],
        at=logical("timestamp-millis", "long"),
        day=logical("date", "int"),
        opens=logical("time-millis", "int"),
        size={"type": "enum", "name": "Size", "symbols": ["S"]},
        counts={"type": "map", "values": "long"},
    )
    row = ["7", "1,5", "YES", "N/A", "15/03/2024 09:00", "2024-03-15", "9h30", "S", {"a": "1"}]
    options = {"datetimeFormat": "dd/MM/yyyy HH:mm", "timeFormat": "H'h'mm", "decimalSeparator": ","}

    (read,) = await through([row], schema=schema, timeZoneId="Europe/Paris", **options)

    at = datetime(2024, 3, 15, 8, tzinfo=UTC)
    assert list(read.values()) == [7, Decimal("1.50"), True, None, at, date(2024, 3, 15), time(9, 30), "S", {"a": 1}]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"n": "1.5"}, 'row 2: field "n" is "1.5", which is no int'),
        ({"n": 2**31}, 'row 2: field "n" is 2147483648, which is no int'),
        ({}, 'row 2: field "n" is null, which is no int'),
        ({"n": 2, "m": 0}, "row 2: the schema has no field m"),
    ],
)
async def test_a_row_that_misfits_is_named_or_left_out(through, row, message):
    options = {"schema": record(n="int"), "strictSchema": True}

    assert message in await through([{"n": 1}, row], **options)
    assert await through([{"n": 1}, row], onBadLines="SKIP", **options) == [{"n": 1}]


async def test_a_file_of_another_format_is_refused(workspace, kind):
    failed = await outcome_of(
        workspace, f"serdes.{kind.lower()}.{kind}ToIon", from_=workspace.put("a,b\n1,2\n" * 9, "x.csv")
    )

    assert failed.error.startswith("x.csv: the file") and kind in failed.error


async def test_an_inferred_schema_can_be_stored_and_used(workspace, through):
    rows = [{"n": 1}, {"n": 1.5}]

    inferred = await outcome_of(workspace, "serdes.avro.InferAvroSchemaFromIon", from_=put_rows(workspace, rows))

    assert json.loads(inferred.text())["fields"] == [{"name": "n", "type": ["null", "double"], "default": None}]
    assert await through(rows, schema=inferred.text()) == rows


async def test_parquet_from_other_tools_is_read(workspace, tmp_path):
    pa, pq = find_module("pyarrow"), find_module("pyarrow.parquet")
    columns = {"at": pa.array([1_000_001_999], pa.timestamp("ns", "UTC")), "kind": pa.array(["a"]).dictionary_encode()}
    pq.write_table(pa.table(columns), tmp_path / "t")

    done = await outcome_of(
        workspace, "serdes.parquet.ParquetToIon", from_=workspace.put((tmp_path / "t").read_bytes())
    )

    assert done.rows() == [{"at": datetime(1970, 1, 1, 0, 0, 1, 1, tzinfo=UTC), "kind": "a"}]


async def test_a_workbook_has_a_sheet_for_each_file(workspace):
    openpyxl = find_module("openpyxl")
    sheets = {"Days": put_rows(workspace, [{"day": date(2024, 3, 15), "n": 1}]), "Notes": '[{"note": "=A1"}]'}

    written = await outcome_of(workspace, "serdes.excel.IonToExcel", from_=sheets, dateFormat="EEE dd/MM/yyyy")
    read = await outcome_of(workspace, "serdes.excel.ExcelToIon", from_=written.outputs["uri"])
    missed = await outcome_of(workspace, "serdes.excel.ExcelToIon", from_=written.outputs["uri"], sheetsTitle=["days"])

    assert (written.outputs["size"], read.outputs["size"]) == (2, 2)
    assert openpyxl.load_workbook(written.path())["Days"]["A2"].number_format == "ddd dd/mm/yyyy"
    assert {title: read.rows(uri) for title, uri in read.outputs["uris"].items()} == {
        "Days": [{"day": "2024-03-15", "n": 1.0}],
        "Notes": [{"note": "=A1"}],
    }
    assert missed.error.endswith('has no sheet "days"; did you mean "Days"?')


async def test_numbered_columns_fill_a_schema_in_order(workspace):
    find_module("fastavro")
    fields = '[{"name": "id", "type": ["null", "int"]}, {"name": "name", "type": ["null", "string"]}]'
    source = put_rows(workspace, [{"col1": "Ada", "col0": "7"}])
    schema = f'{{"type": "record", "name": "Row", "fields": {fields}}}'

    written = await outcome_of(workspace, "serdes.avro.IonToAvro", from_=source, schema=schema)
    read = await outcome_of(workspace, "serdes.avro.AvroToIon", from_=written.outputs["uri"])

    assert read.rows() == [{"id": 7, "name": "Ada"}]
