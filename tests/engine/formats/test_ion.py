from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from amazon.ion import simpleion
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.formats import FormatError, ion

scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.decimals(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.binary()
    | st.dates()
    | st.times()
    | st.datetimes(
        datetime(2, 1, 1), datetime(9998, 1, 1), timezones=st.sampled_from([None, UTC, timezone(timedelta(hours=-5.5))])
    )
)
names = st.text() | st.sampled_from(["null", "true", "nan", "$10", "$0", "$ion", "it's", 'a\\"b', "100%"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3), max_leaves=8
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(values)
def test_any_value_is_read_back_with_its_type(value):
    text = ion.dumps(value)

    assert "\n" not in text
    assert repr(ion.loads_all(text)) == repr([value]).replace(", fold=1", "")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"id": 1, "first name": "Ada", "tags": ["x", None]}, '{id:1,\'first name\':"Ada",tags:["x",null]}'),
        (9.5, "9.5e0"),
        (Decimal("1.50"), "1.50"),
        (Decimal(7), "7."),
        (date(2024, 3, 15), "2024-03-15"),
        (datetime(2024, 3, 15, 14, 5, tzinfo=UTC), "2024-03-15T14:05:00.000Z"),
        (datetime(2024, 3, 15, 14, 5), 'LocalDateTime::"2024-03-15T14:05:00"'),
        (time(14, 5), 'LocalTime::"14:05:00"'),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
    ],
)
def test_values_are_written_as_kestra_writes_them(value, text):
    assert ion.dumps(value) == text


def test_ion_that_others_write_is_read_as_plain_values():
    text = """{a:null.int,b:sym,c:x::true,d:x::{e:x::[x::1.5]},f:null.bool,g:(1 2),h:{{"clob"}},
               i:ZonedDateTime::"2024-03-15T14:05:00+01:00[Europe/Paris]"}"""

    assert repr(ion.loads_all(text)) == repr(
        [
            {
                "a": None,
                "b": "sym",
                "c": True,
                "d": {"e": [Decimal("1.5")]},
                "f": None,
                "g": [1, 2],
                "h": b"clob",
                "i": datetime(2024, 3, 15, 14, 5, tzinfo=timezone(timedelta(hours=1))),
            }
        ]
    )


def test_binary_ion_is_read(tmp_path):
    rows = [{"id": 1, "price": Decimal("0.10")}, {"id": 2, "price": None}]
    (tmp_path / "rows").write_bytes(simpleion.dumps(rows, binary=True, sequence_as_stream=True))

    assert list(ion.read_rows(tmp_path / "rows")) == rows


def test_a_long_string_survives_and_null_rows_are_left_out(tmp_path):
    row = {"text": "é" * 1_000_000}

    assert ion.write_rows(tmp_path / "rows", [None, row]) == 1
    assert list(ion.read_rows(tmp_path / "rows")) == [row]


def test_a_table_is_written_as_its_rows_would_be(tmp_path):
    assert ion.write_table(tmp_path / "rows", ["id", "100%s"], [(1, "a"), (2, None)]) == 2
    assert (tmp_path / "rows").read_text() == "{id:1,'100%s':\"a\"}\n{id:2,'100%s':null}\n"


@pytest.mark.parametrize("broken", ["{a:2", "id,name", 'LocalDate::"soon"', "[" * 5000])
def test_a_broken_row_is_named(broken):
    with pytest.raises(FormatError, match=r"row [23] is not valid Ion"):
        ion.loads_all("{a:1}\n" + broken)
