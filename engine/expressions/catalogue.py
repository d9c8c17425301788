"""Every filter, function, test and Java method. Each is described by its Python signature and docstring.

A parameter's name in camel case is its name in a template, and its annotation is checked before the call. A
keyword-only `frame` receives the rendering's frame.
"""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, Literal, NewType, TypeVar, Union, get_args, get_origin

from msgspec import Struct

from engine.errors import FlowdeckError, did_you_mean
from engine.expressions.values import LISTS, describe, is_number, java_text

Kind = Literal["filter", "function", "test", "method"]
Null = Literal["skipped", "taken", "refused"]
Printed = NewType("Printed", str)
"""Any value, which arrives as the text that Java would make of it."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_REGISTERED: dict[str, dict[str, "Builtin"]] = {kind: {} for kind in get_args(Kind)}
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", list: "a list", Mapping: "a map"}


class Parameter(Struct, frozen=True):
    """One parameter, by the name that a template uses. No `types` means any value."""

    name: str
    required: bool
    default: Any
    types: tuple[Any, ...]

    @property
    def expects(self) -> str:
        """What it takes, in words."""
        if float in self.types:
            return "a number"
        return " or ".join(_TYPE_NAMES.get(kind, "text") for kind in self.types) or "any value"

    def accept(self, value: Any, owner: str) -> Any:
        types = self.types
        if not types or type(value) in types:
            return value
        if value is not None:
            if Printed in types:
                return java_text(value)
            if int in types and is_number(value):
                return int(value)
            if list in types and isinstance(value, LISTS):
                return list(value)
            if any(kind in types and isinstance(value, kind) for kind in (Mapping, str)):
                return value
        hint = None
        if isinstance(value, str) and value[:1] in ("[", "{") and (list in types or Mapping in types):
            hint = "parse JSON text with fromJson(...)"
        elif isinstance(value, (*LISTS, Mapping)) and self.name in ("json", "yaml", "ion"):
            hint = "it is parsed already, so use it as it is"
        elif self.name == "replace_pairs":
            hint = "write replace({'old': 'new'})"
        elif is_number(value) and str in types and not self.name:
            hint = 'turn it into text with "| string"'
        elif isinstance(value, str) and int in types:
            hint = 'turn text into a number with "| number"'
        role = f' as "{self.name}"' if self.name else ""
        raise FlowdeckError(f"{owner} needs {self.expects}{role}, not {describe(value)}", hint=hint)


class Builtin:
    """A filter, function, test or method.

    `generations` are the Kestra versions that have it. `pure` means that the result depends on the arguments
    alone, and `blocks` that it waits for something outside.
    """

    def __init__(
        self,
        kind: Kind,
        name: str,
        function: Callable[..., Any],
        generations: tuple[str, ...],
        null: Null,
        pure: bool,
        blocks: bool,
    ) -> None:
        self.kind = kind
        self.name = name
        self.function = function
        self.generations = generations
        self.null = null
        self.pure = pure
        self.blocks = blocks
        code = function.__code__
        self.variadic = bool(code.co_flags & 0x04)  # inspect.CO_VARARGS, without the cost of importing inspect
        self._wants_frame = code.co_kwonlyargcount > 0

    @property
    def doc(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]

    @cached_property
    def _signature(self) -> list[Parameter]:
        code, defaults = self.function.__code__, self.function.__defaults__ or ()
        names = code.co_varnames[: code.co_argcount]
        required = len(names) - len(defaults)
        return [
            Parameter(
                "" if index == 0 and self.kind != "function" else _template_name(name),
                index < required,
                None if index < required else defaults[index - required],
                _types(self.function.__annotations__[name]),
            )
            for index, name in enumerate(names)
        ]

    @property
    def parameters(self) -> list[Parameter]:
        """What goes in the parentheses."""
        return self._signature[self.kind != "function" :]

    @property
    def usage(self) -> str:
        """How it is written, as in `split(delimiter, limit=0)`."""
        shown = [each.name if each.required else f"{each.name}={_literal(each.default)}" for each in self.parameters]
        shown += ["..."] * self.variadic
        return f"{self.name}({', '.join(shown)})" if shown or self.kind in ("function", "method") else self.name

    def suits(self, operand: object) -> bool:
        """Whether a method belongs to values of this type."""
        types = self._signature[0].types
        if Printed in types:  # these are filters too, which take any value; as methods they are those of text
            return isinstance(operand, str) or self.name == "toString"
        return not types or isinstance(operand, types)

    def arrange(self, names: list[str | None]) -> list[int | None]:
        """For each parameter, the index of its argument, given the arguments' names. Raises FlowdeckError."""
        known = [parameter.name for parameter in self.parameters]
        positional = names.count(None)
        if positional > len(known) and not self.variadic:
            count = f"at most {len(known)} argument{'s' * (len(known) > 1)}" if known else "no arguments"
            raise FlowdeckError(f"{self.name} takes {count}, not {positional}", hint=f"write {self.usage}")
        places: list[int | None] = [*range(positional), *[None] * (len(known) - positional)]
        for index, name in enumerate(names):
            if name is None:
                continue
            if name not in known:
                hint = did_you_mean(name, known) or f"write {self.usage}"
                raise FlowdeckError(f'{self.name} has no argument "{name}"', hint=hint)
            places[known.index(name)] = index
        for parameter, place in zip(self.parameters, places, strict=False):
            if place is None and parameter.required:
                raise FlowdeckError(f'{self.name} needs the argument "{parameter.name}"', hint=f"write {self.usage}")
        return places

    def call(self, frame: Any, values: list[Any]) -> Any:
        """Call with the operand, if there is one, and the arguments in the order of the parameters."""
        for index, parameter in enumerate(self._signature[: len(values)]):
            value = values[index]
            if value is None and not parameter.required:
                values[index] = parameter.default
            elif value is not None or not (self.null == "taken" and index == 0):
                values[index] = parameter.accept(value, self.name)
        return self.function(*values, frame=frame) if self._wants_frame else self.function(*values)


def _template_name(name: str) -> str:
    if name == "replace_pairs":  # the one name that Kestra spells this way
        return name
    first, *others = name.rstrip("_").split("_")
    return first + "".join(word.title() for word in others)


def _types(annotation: Any) -> tuple[Any, ...]:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return tuple(get_origin(option) or option for option in options if option not in (Any, NoneType))


def _literal(value: object) -> str:
    return f"'{value}'" if isinstance(value, str) else java_text(value)


def register(
    kind: Kind,
    name: str,
    *,
    only: str | None = None,
    null: Null = "skipped",
    pure: bool = True,
    blocks: bool = False,
) -> Callable[[_Function], _Function]:
    """Add a function to the catalogue. `only` is the one generation that has it.

    `null` says what becomes of a null operand, or first argument. Most filters are skipped, and give null.
    """

    def add(function: _Function) -> _Function:
        generations = (only,) if only else ("1.3", "2.0")
        _REGISTERED[kind][name] = Builtin(kind, name, function, generations, null, pure and not blocks, blocks)
        return function

    return add


@cache
def builtins(kind: Kind) -> Mapping[str, Builtin]:
    """All the filters, functions, tests or methods, by name."""
    import engine.expressions.builtins.everything  # noqa: F401

    return _REGISTERED[kind]
