"""Reads a template: its text, comments, `{{ }}` and tags."""

import re
from collections.abc import Callable

from engine.expressions import tree
from engine.expressions.grammar import NAME, STRING, ExpressionParser
from engine.expressions.tree import Body, Node

_OPENER = re.compile(r"{[{%#]")
_RAW_START = r"{%-*\s*raw\s*-*%}"
_RAW_END = r"{%-*\s*endraw\s*-*%}"
_VERBATIM_END = r"{%(-)?\s*endverbatim\s*(-)?%}"


def parse(template: str, compat: str = "1.3", subtractions: frozenset[int] = frozenset()) -> tree.Template:
    """The template's tree, as that Kestra generation reads it. Raises ExpressionError.

    Only data can tell `outputs.fetch-data` from `user.age-1`. A hyphen after a key is read as part of the key,
    unless its offset is in `subtractions`.
    """
    parser = _TemplateParser(template, compat, subtractions)
    return tree.Template(0, len(template), template, parser.body(), parser.macros, parser.blocks)


def is_template(text: str) -> bool:
    """Whether rendering could change the text."""
    return "{" in text and _OPENER.search(text) is not None


def strip_raw_markers(text: str) -> str:
    """Kestra takes `raw` markers out of whatever it has rendered, also when they came from a value."""
    if "endraw" not in text:
        return text
    pieces: list[str] = []
    offset = 0
    opener, closer = re.compile(_RAW_START), re.compile(_RAW_END)
    while (opening := opener.search(text, offset)) and (closing := closer.search(text, opening.end())):
        pieces += text[offset : opening.start()], text[opening.end() : closing.start()]
        offset = closing.end()
    return "".join(pieces) + text[offset:]


class _TemplateParser(ExpressionParser):
    """Between tags, `end` is where the text goes on; inside one, it is the end of the current token."""

    __slots__ = ("blocks", "closer", "closer_start", "macros", "trim")

    def __init__(self, source: str, compat: str, subtractions: frozenset[int]) -> None:
        super().__init__(source, compat, subtractions)
        self.macros: dict[str, tree.Macro] = {}
        self.blocks: dict[str, tree.Block] = {}
        self.trim = False
        self.closer = ""
        self.closer_start = 0

    def body(self, *closers: str, opened: int = 0) -> Body:
        """Nodes up to the end of the text, or up to one of the tags `closers`, whose name is left in `closer`."""
        source = self.source
        opened_end = self.end
        nodes: list[Node] = []
        while opener := _OPENER.search(source, self.end):
            start, inside = opener.span()
            if opener[0] == "{%" and (raw := re.compile(_RAW_START).match(source, start)):
                self._text(nodes, start, trim_end=False)
                nodes.append(self._raw(raw))
                continue
            trims = source[inside : inside + 1] == "-" and source[inside + 1 : inside + 2].isspace()
            self._text(nodes, start, trims)
            if opener[0] == "{#":
                self._comment(start)
                continue
            self.resume_at(inside + trims)
            if opener[0] == "{{":
                value = self.expression()
                self._close("}}")
                nodes.append(tree.Print(start, self.end, value))
            elif self.token in closers:
                self.closer, self.closer_start = self.token, start
                self.advance()
                return tuple(nodes)
            else:
                nodes.append(self._tag(start, closers))
        if closers:
            name = closers[-1].removeprefix("end")
            raise self.error(f'this "{name}" is never closed', opened, opened_end, f"add {{% {closers[-1]} %}}")
        self._text(nodes, len(source), trim_end=False)
        return tuple(nodes)

    def _text(self, nodes: list[Node], end: int, trim_end: bool) -> None:
        if end > self.end:
            text = self.source[self.end : end]
            text = text.lstrip() if self.trim else text
            if text := text.rstrip() if trim_end else text:
                nodes.append(tree.Text(self.end, end, text))
        self.trim = False

    def _close(self, closer: str) -> None:
        self.trim = self.token == "-" + closer
        if not self.trim:
            if not self.source.startswith(closer, self.start):
                raise self.unexpected(f'"{closer}"')
            self.end = self.start + 2

    def _comment(self, start: int) -> None:
        end = self.source.find("#}", start + 2)
        if end < 0:
            hint = "if it is not meant as one, as in the shell's ${#name}, wrap it in {% raw %}...{% endraw %}"
            raise self.error('"{#" opens a comment that no "#}" closes', start, start + 2, hint)
        self.trim = self.source[end - 1] == "-" and self.source[end - 2].isspace()
        self.end = end + 2

    def _raw(self, opening: re.Match[str]) -> tree.Raw:
        closing = re.compile(_RAW_END).search(self.source, opening.end())
        if not closing:
            raise self.error('this "raw" is never closed', *opening.span(), "add {% endraw %}")
        self.end = closing.end()
        return tree.Raw(opening.start(), self.end, self.source[opening.end() : closing.start()])

    def _tag(self, start: int, closers: tuple[str, ...]) -> Node:
        read = TAGS.get(self.token)
        if read is None:
            from engine.expressions.hints import explain_tag

            message, hint = explain_tag(self.token if self.kind == NAME else "", closers, [*TAGS, "raw"])
            raise self.error(message, start, self.end, hint)
        self.descend()
        self.advance()
        node = read(self, start)
        self.depth -= 1
        return node

    def _rest(self, start: int, *closers: str) -> Body:
        """Close the current tag and read what it holds."""
        self._close("%}")
        return self.body(*closers, opened=start)

    def _if(self, start: int) -> Node:
        branches: list[tree.Branch] = []
        while not branches or self.closer == "elseif":
            branch_start = self.closer_start if branches else start
            self.check_chain(len(branches))
            condition = self.expression()
            body = self._rest(branch_start, "elseif", "else", "endif")
            branches.append(tree.Branch(branch_start, self.closer_start, condition, body))
        otherwise = self._rest(self.closer_start, "endif") if self.closer == "else" else ()
        self._close("%}")
        return tree.If(start, self.end, tuple(branches), otherwise)

    def _for(self, start: int) -> Node:
        name = self.new_name()
        self.expect("in")
        items = self.expression()
        body = self._rest(start, "else", "endfor")
        otherwise = self._rest(self.closer_start, "endfor") if self.closer == "else" else ()
        self._close("%}")
        return tree.For(start, self.end, name, items, body, otherwise)

    def _set(self, start: int) -> Node:
        name = self.new_name()
        self.expect("=")
        value = self.expression()
        self._close("%}")
        return tree.Set(start, self.end, name, value)

    def _macro(self, start: int) -> Node:
        if self.token in self.macros:
            raise self.error(f'there is already a macro "{self.token}"', self.start, self.end)
        name = self.name("the macro's name")
        self.expect("(")
        parameters: list[tree.Argument] = []
        while self.more(")", not parameters):
            parameter_start = self.start
            parameter = self.new_name()
            default: tree.Expression = tree.Literal(self.last_end, self.last_end, None)
            if self.token == "=":
                self.advance()
                default = self.expression()
            parameters.append(tree.Argument(parameter_start, self.last_end, parameter, default))
        body = self._rest(start, "endmacro")
        self._close("%}")
        self.macros[name] = tree.Macro(start, self.end, name, tuple(parameters), body)
        return self.macros[name]

    def _block(self, start: int) -> Node:
        name = self._block_name()
        body = self._rest(start, "endblock")
        if self.kind in (NAME, STRING):
            span = self.start, self.end
            if self._block_name().lower() != name.lower():
                raise self.error(f'the block that ends here is "{name}"', *span)
        self._close("%}")
        self.blocks[name] = tree.Block(start, self.end, name, body)
        return self.blocks[name]

    def _block_name(self) -> str:
        if self.kind != STRING:
            return self.name("the block's name")
        name = self.token[1:-1]
        self.advance()
        return name

    def _filter(self, start: int) -> Node:
        captured = tree.Captured(start, start, ())
        chain = [self.filter(captured)]
        while self.token == "|":
            self.check_chain(len(chain))
            self.advance()
            chain.append(self.filter(chain[-1]))
        captured.body = self._rest(start, "endfilter")
        self._close("%}")
        for node in (captured, *chain):
            node.end = self.end
        return tree.Print(start, self.end, chain[-1])

    def _verbatim(self, start: int) -> Node:
        self._close("%}")
        closing = re.compile(_VERBATIM_END).search(self.source, self.end)
        if not closing:
            raise self.error('this "verbatim" is never closed', start, self.end, "add {% endverbatim %}")
        # Pebble trims the start whether or not the tag asks for it.
        text = self.source[self.end : closing.start()].lstrip()
        self.end, self.trim = closing.end(), bool(closing[2])
        return tree.Text(start, self.end, text.rstrip() if closing[1] else text)


TAGS: dict[str, Callable[[_TemplateParser, int], Node]] = {
    "if": _TemplateParser._if,
    "for": _TemplateParser._for,
    "set": _TemplateParser._set,
    "macro": _TemplateParser._macro,
    "block": _TemplateParser._block,
    "filter": _TemplateParser._filter,
    "verbatim": _TemplateParser._verbatim,
}
