import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.formats import FormatError, csv

PEOPLE = [{"name": "Zoë", "city": "Paris, TX"}, {"name": "Ann", "city": None}]


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        (tmp_path / "in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return list(csv.read_rows(tmp_path / "in.csv", csv.Layout(**layout)))

    return read


@pytest.fixture
def write(tmp_path):
    def write(rows, **style):
        assert csv.write_rows(tmp_path / "out.csv", lambda: iter(rows), csv.Style(cell_text=str, **style)) == len(rows)
        return (tmp_path / "out.csv").read_bytes().decode()

    return write


@pytest.mark.parametrize(
    "content",
    [
        'name,city\nZoë,"Paris, TX"\nAnn,\\N\n',
        '\ufeff"name","city"\r\nZoë,"Paris, TX"\r\nAnn,\\N',
        'name,city\rZoë,"Paris, TX"\rAnn,\\N\r',
        '\n\nname,city\n\nZoë,"Paris, TX"\nAnn,\\N\n\n\n',
        'name,city\n  \nZoë,"Paris, TX"\nAnn,\\N\n,\n,\n',
        'name, city\nZoë, "Paris, TX"\nAnn, \\N\n',
        "name;city\nZoë;Paris, TX\nAnn;\\N\n",
        "name\tcity\nZoë\tParis, TX\nAnn\t\\N\n",
        "sep=;\nname;city\nZoë;Paris, TX\nAnn;\\N\n",
        'name,city,,\nZoë,"Paris, TX",,\nAnn,\\N,,\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, content):
    assert read(content) == PEOPLE


def test_space_around_a_columns_name_is_kept_and_announced(read):
    warnings = []

    assert read("id ,name\n1,a\n", warn=warnings.append) == [{"id ": "1", "name": "a"}]
    assert warnings[0].endswith('"id "')


def test_a_separator_that_kestra_would_miss_is_announced_and_a_given_one_is_obeyed(read):
    warnings = []

    assert read("a;b\n1;2\n", warn=warnings.append) == [{"a": "1", "b": "2"}]
    assert 'fieldSeparator: ";"' in warnings[0]
    assert read("a;b\n1;2\n", separator=",") == [{"a;b": "1;2"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"x\ny",2\n3\n', "line 4 has 1 field, but the header has 2"),
        ("Sales report\na,b\n1,2\n", 'if "Sales report" is a title'),
        ("Sales report,\na,b\n1,2\n", "line 2 has a value in a column that the header does not name"),
        ('a,b\n1,"open\n2,3\n', "line 2 opens a quote that is never closed"),
        ('a,b\n1,"x"y\n', "line 2 has text after a closing quote"),
        ("a,b\né,2\n".encode("cp1252"), "not UTF-8 text; set charset"),
        ("a,b\n1,2\n".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_be_read_rightly_is_refused_with_its_cause(read, content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_bad_lines_can_be_passed_over_without_losing_the_good_ones_after_them(read):
    bad = []

    assert read('a,b\n1\n"x"y,2\n3,4\n', on_bad_line=bad.append) == [{"a": "3", "b": "4"}]
    assert [problem.message[:6] for problem in bad] == ["line 2", "line 3"]


def test_no_column_is_lost_to_a_repeated_or_missing_name(read):
    assert read("a,a,\n1,2,3\n", unnamed_columns="RENAME") == [{"a_1": "1", "a": "2", "col_2": "3"}]


def test_a_field_may_be_long_but_not_past_the_limit(read):
    assert len(read("a\n" + "x" * 200_000)[0]["a"]) == 200_000
    with pytest.raises(FormatError, match="line 2 has a field of over 10 characters"):
        read("a\n" + "x" * 11, max_field_size=10)


def test_values_are_written_under_their_own_columns_whatever_their_order(write):
    assert write([{"a": 1, "b": 2}, {"b": 3, "a": 4}, {"c": 5}]) == "a,b,c\n1,2,\n4,3,\n,,5\n"


def test_quoting_follows_the_mode(write):
    row = [{"n": -1.5, "t": "x", "e": None}]

    assert write(row, header=False, quoting="ALWAYS") == '"-1.5","x",""\n'
    assert write(row, header=False, quoting="NON_NUMERIC", separator=";", line_end="\r\n") == '-1.5;"x";\r\n'


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys("ab", st.text(',"\r\n; x'))), min_size=1, max_size=3))
def test_any_text_survives_being_written_and_read(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round.csv"

    csv.write_rows(path, lambda: iter(rows), csv.Style(cell_text=str))

    assert list(csv.read_rows(path, csv.Layout(skip_empty_rows=False))) == rows
