"""Reads one Pebble expression. The tags around it are read by `parser`."""

import re

from engine.expressions import limits, tree
from engine.expressions.errors import ExpressionError
from engine.expressions.tree import Argument, Expression, Literal

NAME, SYMBOL, NUMBER, STRING, OTHER = 1, 2, 3, 4, 5

# The last group always matches: a character that Pebble has no use for, or the end of the text.
# Before Python 3.11.5, which Debian 12 predates, `(...)*+` keeps what a failed branch had read; `(?>(...)*)` does not.
_TOKEN = re.compile(
    r"""\s*(?:([^\W\d]\w*)
    |(-}}|-?%}|\.\.|\?\?\??|[=!<>]=|[-+*/%~|<>()\[\]{}?:.,=])
    |([0-9]+(?:L|\.[0-9]+)?)
    |('(?:[^'\\]++|\\.)*+'|"(?>(?:[^"\\\#]++|\\.|\#(?!{))*)")
    |(.?))""",
    re.VERBOSE | re.DOTALL,
)
# These are rarely needed, so they are compiled on first use, by `re`'s own cache.
_STRING_PART = r'(?s)(?>(?:[^"\\#]++|\\.|#(?!{))*)'
_HYPHENATED = r"-\w++(?!\s*\(|\.[0-9])"
_EQUALS_SIGN = r"\s*=(?!=)"

_SHARED_LEVELS = {
    "or": 10,
    "and": 15,
    "is": 20,
    "contains": 20,
    **dict.fromkeys(("==", "equals", "!=", "<", ">", "<=", ">="), 30),
    "+": 40,
    "-": 40,
    "*": 60,
    "/": 60,
    "%": 60,
    "|": 100,
    "~": 110,
    "..": 120,
}
LEVELS = {
    "1.3": _SHARED_LEVELS | dict.fromkeys(("??", "???", "isIn"), 120),
    "2.0": _SHARED_LEVELS | dict.fromkeys(("??", "???", "isIn"), 30),
}
_UNARY_LEVEL = 500
CONSTANTS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("none", None))
    for spelling in (word, word.upper())
}


class ExpressionParser:
    """Recursive descent with one token of look-ahead, scanned as it is needed."""

    __slots__ = ("depth", "end", "kind", "last_end", "levels", "source", "start", "subtractions", "token", "values")

    def __init__(self, source: str, compat: str, subtractions: frozenset[int]) -> None:
        self.source = source
        self.levels = LEVELS[compat]
        self.subtractions = subtractions
        self.kind = OTHER
        self.token = ""
        self.start = self.end = self.last_end = self.depth = self.values = 0

    def advance(self) -> None:
        self.last_end = self.end
        match = _TOKEN.match(self.source, self.end)
        assert match
        self.kind = kind = match.lastindex or OTHER
        self.token = match[kind]
        self.start, self.end = match.span(kind)

    def resume_at(self, offset: int) -> None:
        self.end = offset
        self.advance()

    def error(self, message: str, start: int, end: int, hint: str | None = None) -> ExpressionError:
        return ExpressionError(message, hint=hint, template=self.source, start=start, end=end)

    def unexpected(self, wanted: str) -> ExpressionError:
        from engine.expressions.hints import explain_unexpected

        message, hint = explain_unexpected(self.source, self.start, self.token, wanted)
        start = self.start if self.token else max(self.last_end - 1, 0)
        return self.error(message, start, self.end, hint)

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(f'"{token}"')
        self.advance()

    def name(self, wanted: str) -> str:
        if self.kind != NAME:
            raise self.unexpected(wanted)
        name = self.token
        self.advance()
        return name

    def new_name(self) -> str:
        if self.token in CONSTANTS or self.token in self.levels or self.token == "not":
            raise self.unexpected("a name that is not one of Pebble's own words")
        return self.name("a name")

    def descend(self) -> None:
        self.depth += 1
        self.values += 1
        if self.depth > limits.MAX_NESTING:
            raise self.error(f"nested more deeply than the limit of {limits.MAX_NESTING}", self.start, self.end)
        if self.values > limits.MAX_VALUES:
            raise self.error(f"the template has more than {limits.MAX_VALUES:,} values", self.start, self.end)

    def expression(self, least: int = 0) -> Expression:
        """An expression whose operators bind at least as tightly as `least`."""
        self.descend()
        left = self._operand()
        operators = 0
        while (level := self.levels.get(self.token, -1)) >= least:
            operators += 1
            self.check_chain(operators)
            operator = self.token
            self.advance()
            if operator == "|":
                left = self.filter(left)
            elif operator == "is":
                left = self._test(left)
            else:
                right = self.expression(level + 1)
                left = tree.Binary(left.start, right.end, "==" if operator == "equals" else operator, left, right)
        if least == 0 and self.token == "?":
            self.advance()
            then = self.expression()
            self.expect(":")
            otherwise = self.expression()
            left = tree.Conditional(left.start, otherwise.end, left, then, otherwise)
        self.depth -= 1
        return left

    def check_chain(self, length: int) -> None:
        if length > limits.MAX_OPERATORS:
            raise self.error(f"more than {limits.MAX_OPERATORS} operators or branches in a row", self.start, self.end)

    def filter(self, target: Expression) -> tree.Filter:
        start = self.start
        name = self.name("the name of a filter")
        arguments = self._arguments() if self.token == "(" else ()
        return tree.Filter(target.start, self.last_end, name, start, arguments, target)

    def _test(self, target: Expression) -> tree.Test:
        negated = self.token == "not"
        if negated:
            self.advance()
        start = self.start
        name = self.name("the name of a test, such as defined, empty or null")
        arguments = self._arguments() if self.token == "(" else ()
        return tree.Test(target.start, self.last_end, name, start, arguments, target, negated)

    def _operand(self) -> Expression:
        kind, token, start, end = self.kind, self.token, self.start, self.end
        node: Expression
        if kind == NAME and token != "not" and token not in self.levels:
            self.advance()
            if token in CONSTANTS:
                node = Literal(start, end, CONSTANTS[token])
            elif self.token == "(":
                arguments = self._arguments()
                node = tree.Call(start, self.last_end, token, start, arguments)
            else:
                node = tree.Path(start, end, token, ())
        elif kind == STRING:
            self.advance()
            node = Literal(start, end, token[1:-1].replace("\\" + token[0], token[0]))
        elif kind == NUMBER:
            if len(token) > limits.MAX_DIGITS:
                raise self.error(f"a number may have up to {limits.MAX_DIGITS:,} digits", start, end)
            self.advance()
            node = Literal(start, end, float(token) if "." in token else int(token.rstrip("L")))
        elif token == "(":
            self.advance()
            inner = self.expression()
            self.expect(")")
            node = tree.Group(start, self.last_end, inner)
        elif token in ("not", "-", "+"):
            self.advance()
            operand = self.expression(_UNARY_LEVEL)
            return tree.Unary(start, operand.end, token, operand)
        elif token == "[":
            return self._list()
        elif token == "{":
            return self._map()
        elif token == '"':
            node = self._interpolation()
        else:
            raise self.unexpected("a value")
        return self._steps(node) if self.token in (".", "[") else node

    def _steps(self, node: Expression) -> Expression:
        steps: list[Expression] = []
        methods = 0
        end = node.end
        while True:
            if self.token == ".":
                self.advance()
                key = self._key()
                if self.token == "(":
                    methods += 1
                    self.check_chain(methods)
                    arguments = self._arguments()
                    target = _with_steps(node, steps, end)
                    node = tree.Method(node.start, self.last_end, key.name, key.start, arguments, target)
                    steps = []
                else:
                    steps.append(key)
            elif self.token == "[":
                self.advance()
                steps.append(self.expression())
                self.expect("]")
            else:
                return _with_steps(node, steps, end)
            end = self.last_end

    def _key(self) -> tree.Key:
        if self.kind != NAME:
            raise self.unexpected("a name after the dot")
        source, start, end = self.source, self.start, self.end
        while source[end : end + 1] == "-" and end not in self.subtractions:
            if not (more := re.compile(_HYPHENATED).match(source, end)):
                break
            end = more.end()
        self.resume_at(end)
        return tree.Key(start, end, source[start:end])

    def more(self, closer: str, first: bool) -> bool:
        """Whether another comma-separated item comes before `closer`, which is consumed if it has come."""
        if self.token == closer:
            self.advance()
            return False
        if not first:
            if self.token != ",":
                raise self.unexpected(f'"," or "{closer}"')
            self.advance()
        return True

    def _arguments(self) -> tuple[Argument, ...]:
        self.advance()
        arguments: list[Argument] = []
        while self.more(")", not arguments):
            start, name = self.start, None
            if self.kind == NAME and re.compile(_EQUALS_SIGN).match(self.source, self.end):
                name = self.new_name()
                self.advance()
            value = self.expression()
            if name is None and arguments and arguments[-1].name:
                raise self.error("an argument without a name cannot follow a named one", start, value.end)
            arguments.append(Argument(start, value.end, name, value))
        return tuple(arguments)

    def _list(self) -> tree.ListOf:
        start = self.start
        self.advance()
        items: list[Expression] = []
        while self.more("]", not items):
            items.append(self.expression())
        return tree.ListOf(start, self.last_end, tuple(items))

    def _map(self) -> tree.MapOf:
        start = self.start
        self.advance()
        keys: list[Expression] = []
        values: list[Expression] = []
        while self.more("}", not keys):
            keys.append(self.expression())
            self.expect(":")
            values.append(self.expression())
        return tree.MapOf(start, self.last_end, tuple(keys), tuple(values))

    def _interpolation(self) -> Expression:
        source, start, offset = self.source, self.start, self.end
        parts: list[Expression] = []
        while True:
            text = re.compile(_STRING_PART).match(source, offset)
            assert text
            if text[0]:
                parts.append(Literal(offset, text.end(), text[0].replace('\\"', '"')))
            offset = text.end()
            if source.startswith('"', offset):
                self.resume_at(offset + 1)
                return tree.Interpolation(start, offset + 1, tuple(parts))
            if not source.startswith("#{", offset):
                raise self.error("this string is never closed", start, start + 1, 'end it with "')
            self.resume_at(offset + 2)
            parts.append(self.expression())
            if self.token != "}":
                raise self.unexpected('"}" to close "#{"')
            offset = self.end


def _with_steps(node: Expression, steps: list[Expression], end: int) -> Expression:
    if not steps:
        return node
    if type(node) is tree.Path:
        return tree.Path(node.start, end, node.name, tuple(steps))
    return tree.Access(node.start, end, node, tuple(steps))
