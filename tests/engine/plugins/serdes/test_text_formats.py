from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from tests.support.data import outcome_of, put_rows

MOMENTS = {
    "day": date(2024, 3, 15),
    "at": datetime(2024, 3, 15, 23, 5, tzinfo=UTC),
    "local": datetime(2024, 3, 15, 1),
    "time": time(9),
}


async def test_csv_is_read_as_text_with_the_options_given(workspace):
    source = workspace.put("id|name\nunits|none\n007|'Zoë|'\nbad\n".encode("cp1252"))
    options = {"fieldSeparator": "|", "textDelimiter": "'", "charset": "windows-1252", "skipRows": 1}

    done = await outcome_of(workspace, "serdes.csv.CsvToIon", from_=source, onBadLines="WARN", **options)

    assert (done.outputs["size"], done.rows()) == (1, [{"id": "007", "name": "Zoë|"}])
    assert done.warnings == ["left out: line 4 has 1 field, but the header has 2"]


async def test_a_failed_conversion_names_the_file_and_stores_nothing(workspace):
    failed = await outcome_of(workspace, "serdes.csv.CsvToIon", from_=workspace.put("a,b\n1,2\n3\n", "sales.csv"))

    assert failed.error.startswith("sales.csv: line 3 has 1 field")
    assert failed.stored_files() == []


@pytest.mark.parametrize(
    ("formats", "line"),
    [
        ({}, "2024-03-15,2024-03-16T00:05:00.000+01:00,2024-03-15T01:00:00.000,09:00:00"),
        (
            {"dateFormat": "dd/MM/yy", "dateTimeFormat": "d MMM H:mm", "timeFormat": "h a"},
            "15/03/24,16 Mar 0:05,15 Mar 1:00,9 AM",
        ),
    ],
)
async def test_csv_dates_follow_the_patterns_and_the_zone(workspace, formats, line):
    source = put_rows(workspace, [MOMENTS])

    done = await outcome_of(workspace, "serdes.csv.CsvWriter", from_=source, timeZoneId="Europe/Paris", **formats)

    assert done.text() == f"day,at,local,time\n{line}\n"


async def test_csv_values_are_exact_and_nested_ones_are_json(workspace):
    source = put_rows(workspace, [{"d": Decimal("1.10"), "f": 2.0, "ok": True, "none": None, "tags": ["a"]}])

    done = await outcome_of(workspace, "serdes.csv.IonToCsv", from_=source, header=False)

    assert done.text() == '1.10,2.0,true,,"[""a""]"\n'


async def test_a_json_array_gives_a_row_for_each_item_or_says_how_to(workspace):
    source = workspace.put('[\n {"id": 9007199254740993},\n {"id": null}\n]')

    rows = await outcome_of(workspace, "serdes.json.JsonToIon", from_=source, newLine=False)
    whole = await outcome_of(workspace, "serdes.json.JsonToIon", from_=source)
    lines = await outcome_of(workspace, "serdes.json.JsonToJsonl", from_=source)

    assert rows.rows() == [{"id": 9007199254740993}, {"id": None}]
    assert whole.outputs["size"] == 1 and "set newLine: false" in whole.warnings[0]
    assert lines.text() == '{"id":9007199254740993}\n{"id":null}\n'


async def test_ion_becomes_json_with_exact_numbers_and_iso_dates(workspace):
    source = put_rows(workspace, [{"d": Decimal("0.10"), "at": [MOMENTS["at"]]}, {"raw": b"hi"}])

    done = await outcome_of(workspace, "serdes.json.IonToJson", from_=source, newLine=False, timeZoneId="Asia/Tokyo")

    assert done.text() == '[{"d":0.10,"at":["2024-03-16T08:05:00+09:00"]},{"raw":"aGk="}]'
    assert done.outputs["uri"].endswith(".json")


async def test_xml_goes_out_and_comes_back(workspace):
    source = put_rows(workspace, [{"day": MOMENTS["day"], "ok": True, "tag": ["a"]}])

    written = await outcome_of(workspace, "serdes.xml.IonToXml", from_=source, rootName="days")
    options = {"from_": written.outputs["uri"], "parserConfiguration": {"forceList": ["tag"]}}
    read = await outcome_of(workspace, "serdes.xml.XmlToIon", query="/days/item", **options)
    missed = await outcome_of(workspace, "serdes.xml.XmlToIon", query="/item", **options)

    assert read.rows() == [{"day": "2024-03-15", "ok": True, "tag": ["a"]}]
    assert "no element is at /item" in missed.warnings[0]


async def test_yaml_text_that_looks_like_something_else_stays_text(workspace):
    rows = [{"zip": "007", "answer": "no", "day": "2024-03-15", "n": 1, "text": "a\n---\nb"}, {"b": [None], "a": 1.5}]

    written = await outcome_of(workspace, "serdes.yaml.IonToYaml", from_=put_rows(workspace, rows))
    read = await outcome_of(workspace, "serdes.yaml.YamlToIon", from_=written.outputs["uri"])

    assert 'answer: "no"' in written.text()
    assert repr(read.rows()) == repr(rows)


async def test_yaml_and_json_convert_to_each_other(workspace):
    as_yaml = await outcome_of(workspace, "serdes.yaml.JsonToYaml", from_=workspace.put('[{"a": 1}, {"a": 2}]'))
    as_json = await outcome_of(workspace, "serdes.yaml.YamlToJson", from_=workspace.put("- a: 1\n- a: 2\n"), jsonl=True)

    assert (as_yaml.text(), as_json.text()) == ("a: 1\n---\na: 2\n", '{"a":1}\n{"a":2}\n')


async def test_yaml_aliases_cannot_expand_without_bound(workspace):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))

    failed = await outcome_of(workspace, "serdes.yaml.YamlToIon", from_=workspace.put("ok: 1\n---\n" + bomb))

    assert "starts on line 2" in failed.error and "with its aliases expanded" in failed.error
