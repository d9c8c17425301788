"""Property values that hold expressions, and so are known only when their task runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.model.nodes import Scalar

if TYPE_CHECKING:
    from engine.model.shapes import Shape


class Mismatch(FlowdeckError):
    """A value does not fit its type. `likely` is the value that was probably meant."""

    def __init__(self, message: str, *, hint: str | None = None, likely: str | None = None) -> None:
        super().__init__(message, hint=hint or (f'did you mean "{likely}"?' if likely else None))
        self.likely = likely


class Renderer(Protocol):
    def fill(self, template: "Template") -> Any:
        """Render the template's text and convert it to the template's shape."""


class Pending(Struct):
    def resolve(self, renderer: Renderer) -> Any:
        raise NotImplementedError


class Template(Pending):
    """A scalar with an expression in it. `name` is the property that holds it."""

    node: Scalar
    shape: "Shape"
    name: str
    credential: bool

    def resolve(self, renderer: Renderer) -> Any:
        return renderer.fill(self)


class PendingList(Pending):
    items: list[Any]

    def resolve(self, renderer: Renderer) -> list[Any]:
        return [resolve(item, renderer) for item in self.items]


class PendingMap(Pending):
    pairs: list[tuple[Any, Any]]

    def resolve(self, renderer: Renderer) -> dict[Any, Any]:
        return {resolve(key, renderer): resolve(value, renderer) for key, value in self.pairs}


class PendingModel(Pending):
    build: Callable[[dict[str, Any]], Any]
    fields: dict[str, Any]

    def resolve(self, renderer: Renderer) -> Any:
        return self.build({name: resolve(value, renderer) for name, value in self.fields.items()})


class PendingCall(Pending):
    function: Callable[[Any], Any]
    argument: Pending

    def resolve(self, renderer: Renderer) -> Any:
        return self.function(self.argument.resolve(renderer))


class Absent(Pending):
    key: str

    def resolve(self, renderer: Renderer) -> Any:
        raise FlowdeckError(f'"{self.key}" is missing')


class _Broken(Pending):
    def resolve(self, renderer: Renderer) -> Any:
        raise FlowdeckError("this part of the flow is not valid", hint="see why with: flowdeck validate")


BROKEN = _Broken()
"""Stands for a value about which a problem was reported."""


def resolve(value: Any, renderer: Renderer) -> Any:
    return value.resolve(renderer) if isinstance(value, Pending) else value
