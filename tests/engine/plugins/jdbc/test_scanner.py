import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import TaskError
from engine.plugins.jdbc.drivers.postgresql import PostgresSession
from engine.plugins.jdbc.drivers.sqlite import SqliteSession
from engine.plugins.jdbc.scanner import Dialect, bind_names, bind_positions, identifier, split, with_backslashes

POSTGRES, SQLITE = PostgresSession.dialect, SqliteSession.dialect
PERCENT = Dialect(marker="%s", quotes=(with_backslashes("'"),), line_comment=r"#|--(?=\s|\Z)", bare_blocks=True)

seeded = settings(derandomize=True, deadline=None, max_examples=150)
tricky = st.lists(
    st.sampled_from([":a", ":b", "::", ";", "'", '"', "--", "/*", "*/", "$$", "\\", "?", "%", " ", "\n", "é"])
).map("".join)


def string(text):
    return "'" + text.replace("'", "''") + "'"


hiding_places = st.one_of(
    tricky.map(string),
    tricky.map(lambda text: '"' + text.replace('"', '""') + '"'),
    tricky.map(lambda text: "E" + string(text.replace("\\", "\\\\"))),
    tricky.map(lambda text: "E'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"),
    tricky.map(lambda text: f"$tag${text}$tag$"),
    tricky.map(lambda text: f"x --{text.replace(chr(10), '')}\n x"),
    tricky.map(lambda text: f"x /* /* {text.replace('*', '')} */ :a ; */ x"),
    st.sampled_from(["x::a", "x :: b", "(x)::a[]", "x[1:a]", "x[f():b]", "y := 1", "(1 ; 2)"]),
)
pieces = st.lists(hiding_places | st.sampled_from([":a", ":b"]), min_size=1, max_size=6)


@seeded
@given(pieces)
def test_exactly_the_parameters_outside_strings_comments_and_casts_are_bound(pieces):
    names = [piece[1:] for piece in pieces if piece in (":a", ":b")]
    numbers = iter(range(1, 99))

    sql, values = bind_names(" ".join(pieces), {"a": "A", "b": "B"}, POSTGRES)

    assert values == [name.upper() for name in names]
    assert sql == " ".join(f"${next(numbers)}" if piece in (":a", ":b") else piece for piece in pieces)


@seeded
@given(st.lists(pieces.map(" ".join), max_size=4))
def test_a_script_splits_into_the_statements_that_it_was_joined_from(statements):
    assert [statement.text for statement in split(" ;\n".join(statements), POSTGRES)] == statements


@seeded
@given(tricky, tricky, tricky)
def test_a_database_gets_back_both_literals_and_values_unchanged(literal, comment, value):
    text = f"SELECT {string(literal)}, /* {comment.replace('*', '')} */ :a"

    (statement,) = split(text, SQLITE)

    assert sqlite3.connect(":memory:").execute(*bind_names(statement.text, {"a": value}, SQLITE)).fetchall() == [
        (literal, value)
    ]


@seeded
@given(tricky)
def test_any_text_is_scanned_and_without_parameters_is_left_alone(text):
    assert all(statement.text in text for statement in split(text, POSTGRES))
    assert "??" in text or bind_names(text, {}, POSTGRES) == (text, [])


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        (POSTGRES, ["BEGIN", "SELECT CASE WHEN a THEN 1 END", "END"]),
        (POSTGRES, ["DO $$ BEGIN PERFORM 1; END $$", "DECLARE c CURSOR FOR SELECT 1", "FETCH c"]),
        (POSTGRES, ["CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE 1 WHEN 1 THEN 2 END; END", "SELECT f()"]),
        (POSTGRES, ["CREATE TABLE event (begin date)", "CREATE VIEW v AS SELECT begin FROM event", "SELECT 1"]),
        (
            SQLITE,
            ["CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET [x;] = new.end; DELETE FROM c; END", "SELECT 1"],
        ),
        (
            PERCENT,
            [
                "CREATE PROCEDURE p() BEGIN IF a THEN SELECT 1; END IF; CASE b WHEN 1 THEN DO 1; END CASE; END",
                "CALL p()",
            ],
        ),
        (PERCENT, ["BEGIN", "SELECT 'it\\'s;', 1--1", "/*!40101 SET NAMES utf8 */", "BEGIN SELECT 1; END"]),
        (PERCENT, ["DECLARE n INT; BEGIN RETURN n; END", "SELECT 1"]),
    ],
)
def test_the_bodies_of_routines_are_kept_whole(dialect, statements):
    assert [statement.text for statement in split(";".join(statements) + ";; -- the end", dialect)] == statements


def test_a_statement_knows_its_line():
    assert [statement.line for statement in split("-- one\nSELECT 1;\n\n/* \n */ SELECT\n2; SELECT 3", POSTGRES)] == [
        2,
        5,
        6,
    ]


def test_a_misspelt_parameter_is_refused_instead_of_bound_as_null():
    with pytest.raises(TaskError, match='did you mean "price"'):
        bind_names("SELECT :prise, tags[:2]", {"price": 1}, POSTGRES)


def test_percent_signs_and_question_marks_keep_their_meaning():
    assert bind_names("SELECT '5%' , 7 % :n", {"n": 2}, PERCENT) == ("SELECT '5%%' , 7 %% %s", [2])
    assert bind_positions("SELECT ?, '?', tags ?? 'x', ?", POSTGRES) == ("SELECT $1, '?', tags ? 'x', $2", 2)


def test_a_name_stays_a_name():
    names = ["public.Trips", '"Order"', "unit price", 'x"); DROP TABLE t; --', "`a`"]

    assert [identifier(name, POSTGRES) for name in names] == [
        "public.Trips",
        '"Order"',
        '"unit price"',
        '"x""); DROP TABLE t; --"',
        '"`a`"',
    ]
