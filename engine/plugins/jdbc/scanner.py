"""Reading just enough SQL to find where statements end and where parameters stand, past strings and comments."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import Struct

from engine.errors import TaskError, did_you_mean


class Dialect(Struct, frozen=True, kw_only=True):
    """How a database's SQL quotes and comments, and how its client library marks a parameter."""

    marker: str = "?"  # "{}" in it stands for the parameter's number
    name_quote: str = '"'
    quotes: tuple[str, ...] = (r"'[^']*+'?", r'"[^"]*+"?')  # a doubled quote reads as two strings, to the same effect
    line_comment: str = "--"
    dollar_quotes: bool = False
    nested_comments: bool = False
    bare_blocks: bool = False  # BEGIN ... END can be a statement by itself
    bracket_names: bool = False  # [a name] is quoted
    in_batches: bool = False  # a script is sent whole, since its variables last no longer than one request


def with_backslashes(quote: str) -> str:
    """The pattern of a string in which a backslash escapes the next character."""
    return rf"{quote}(?:[^{quote}\\]++|\\.|{quote}{quote})*+{quote}?"


POSTGRES_QUOTES = ("[eE]" + with_backslashes("'"), *Dialect().quotes)


class Statement(Struct, frozen=True):
    """`line` counts from 1 in the whole script, and `verb` is the first word, in upper case."""

    text: str
    line: int
    verb: str


class _Token(Struct):
    kind: str
    text: str
    start: int


_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ROUTINES = frozenset({"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "TASK"})
_NOT_ROUTINES = frozenset({"TABLE", "VIEW", "INDEX", "(", "AS"})
_TRANSACTION_WORDS = frozenset({";", "", "TRANSACTION", "WORK", "NAME"})
_UNCOUNTED_ENDS = frozenset({"IF", "LOOP", "WHILE", "REPEAT", "FOR"})
_BRACKETED = r"\[(?:[^\]]|\]\]){1,128}+\]"


@cache
def _token_pattern(dialect: Dialect) -> re.Pattern[str]:
    dollars = r"(?P<dollars>\$(?:[^\W\d]\w*)?\$)|" if dialect.dollar_quotes else ""
    quotes = "|".join((*dialect.quotes, _BRACKETED) if dialect.bracket_names else dialect.quotes)
    return re.compile(
        rf"(?P<comment>(?:{dialect.line_comment})[^\r\n]*)|(?P<block>/\*)|{dollars}(?P<quoted>{quotes})"
        r"""|(?P<parameter>(?<![\w'"`)\]]):\w+)|(?P<word>\.?\w[\w$]*)|(?P<sign>::+|\?\??|\S)""",
        re.DOTALL,
    )


def _tokens(sql: str, dialect: Dialect) -> Iterator[_Token]:
    """All but space and comments."""
    search = _token_pattern(dialect).search
    position = 0
    while found := search(sql, position):
        kind, position = found.lastgroup or "", found.end()
        if kind == "block":
            position = _end_of_comment(sql, position, dialect)
            if not sql.startswith("!", found.end()):  # MySQL runs what stands in /*! ... */
                continue
        elif kind == "dollars":
            closing = sql.find(found[0], position)
            position = len(sql) if closing < 0 else closing + len(found[0])
        if kind != "comment":
            yield _Token(kind, sql[found.start() : position], found.start())


def _end_of_comment(sql: str, position: int, dialect: Dialect) -> int:
    if not dialect.nested_comments:
        closing = sql.find("*/", position)
        return len(sql) if closing < 0 else closing + 2
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)


def split(sql: str, dialect: Dialect) -> list[Statement]:
    """The statements of a script. A semicolon in parentheses, or in the body of a routine, ends nothing."""
    tokens = list(_tokens(sql, dialect))
    words = [token.text.upper() if token.kind in ("word", "sign") else "'" for token in tokens] + [""]
    statements = []
    first, line, counted = 0, 1, 0
    while first < len(tokens):
        end = _end_of_statement(words, first, dialect)
        if end > first:
            start, last = tokens[first].start, tokens[end - 1]
            line, counted = line + sql.count("\n", counted, start), start
            statements.append(Statement(sql[start : last.start + len(last.text)], line, words[first]))
        first = end + 1
    return statements


def _end_of_statement(words: list[str], first: int, dialect: Dialect) -> int:
    """The index of the semicolon, or of the empty word after the last."""
    if dialect.in_batches:
        return len(words) - 1
    declaring = dialect.bare_blocks and words[first] == "DECLARE"
    has_body = declaring or (
        dialect.bare_blocks and words[first] == "BEGIN" and words[first + 1] not in _TRANSACTION_WORDS
    )
    may_be_routine = words[first] == "CREATE"
    parentheses = blocks = 0
    for index in range(first, len(words) - 1):
        word, following = words[index], words[index + 1]
        if word == ";" and parentheses <= 0 and blocks <= 0 and not declaring:
            return index
        parentheses += (word == "(") - (word == ")")
        if may_be_routine and (word in _ROUTINES or word in _NOT_ROUTINES):
            has_body, may_be_routine = word in _ROUTINES, False
        elif has_body and not parentheses:
            if word == "BEGIN" and following not in _TRANSACTION_WORDS:
                blocks, declaring = blocks + 1, False
            elif word == "CASE" and words[index - 1] != "END":
                blocks += 1
            elif word == "END" and following not in _UNCOUNTED_ENDS:
                blocks -= 1
            elif word == "DECLARE" and words[index - 1] == "AS":
                declaring = True
    return len(words) - 1


def bind_names(sql: str, parameters: Mapping[str, Any], dialect: Dialect) -> tuple[str, list[Any]]:
    """`sql` with a marker for each `:name`, and the values to bind. No value ever enters the text."""
    values: list[Any] = []
    brackets = 0

    def is_parameter(token: _Token) -> bool:
        nonlocal brackets
        brackets += (token.text in ("[", "{")) - (token.text in ("]", "}"))
        if token.kind != "parameter" or not parameters:
            return False
        name = token.text[1:]
        if name in parameters:
            values.append(parameters[name])
        elif not brackets:  # where it may be half of a slice, or of a struct's field
            hint = did_you_mean(name, parameters) or f"parameters has {', '.join(parameters)}"
            raise TaskError(f'the SQL uses ":{name}", but no parameter has that name', hint=hint)
        return name in parameters

    return _mark(sql, dialect, is_parameter)[0], values


def bind_positions(sql: str, dialect: Dialect) -> tuple[str, int]:
    """`sql` with a marker for each `?`, and how many there are."""
    return _mark(sql, dialect, lambda token: token.text == "?")


def _mark(sql: str, dialect: Dialect, is_parameter: Callable[[_Token], bool]) -> tuple[str, int]:
    def literally(text: str) -> str:
        return text.replace("%", "%%") if "%" in dialect.marker else text

    pieces = []
    count = copied = 0
    for token in _tokens(sql, dialect):
        if is_parameter(token):
            count += 1
            replacement = dialect.marker.format(count)
        elif token.text == "??":  # JDBC's way to write PostgreSQL's ? operator
            replacement = "?"
        else:
            continue
        pieces += [literally(sql[copied : token.start]), replacement]
        copied = token.start + len(token.text)
    return "".join(pieces) + literally(sql[copied:]), count


def quoted(name: str, dialect: Dialect) -> str:
    """A name exactly as it is spelt."""
    return dialect.name_quote + name.replace(dialect.name_quote, dialect.name_quote * 2) + dialect.name_quote


def identifier(name: str, dialect: Dialect) -> str:
    """A table or column as a flow names it. A valid name stays bare, so its case folds; all else is quoted."""
    name, quote = name.strip(), dialect.name_quote
    part = rf"[^\W\d][\w$]*|{quote}(?:[^{quote}]|{quote}{quote})+{quote}"
    part += f"|{_BRACKETED}" if dialect.bracket_names else ""
    return name if re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name) else quoted(name, dialect)
