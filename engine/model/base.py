"""The words in which a type declares its properties.

    class Get(Task, tag="io.kestra.plugin.core.kv.Get"):
        key: Annotated[str, "The key to read."]
        password: Annotated[str | None, "The user's password.", CREDENTIAL] = None

Checking, conversion, completion, hover, the JSON Schema and the reference all derive from such annotations.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, dataclass_transform

from msgspec import Struct, StructMeta, field

if TYPE_CHECKING:
    from engine.model.nodes import Node

T_co = TypeVar("T_co", covariant=True)


def camel_case(name: str) -> str:
    first, *rest = name.rstrip("_").split("_")
    return first + "".join(word[0].upper() + word[1:] for word in rest)


class _ModelMeta(StructMeta):
    """Keyword-only fields everywhere: msgspec does not pass that option on to subclasses."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        defaults: dict[str, Any] = {"kw_only": True, "frozen": True, "rename": camel_case, "tag": False}
        return super().__new__(mcs, name, bases, namespace, **defaults | options)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Model(Struct, metaclass=_ModelMeta):
    """A group of properties or outputs. `from_` and `max_rows` are written `from` and `maxRows` in YAML.

    `__post_init__` may raise ValueError when properties contradict one another.
    """

    unsupported: ClassVar[tuple[str, ...]] = ()
    """Properties that Kestra has here and flowdeck lacks. A flow that sets one is not run."""

    obsolete: ClassVar[dict[str, str]] = {}
    """Properties that have no effect in Kestra either, each with the reason."""


class Later(Generic[T_co]):
    """A property that the task renders itself, with `context.resolve`: a script, or a condition tested each round."""

    __slots__ = ("node", "value")

    def __init__(self, value: Any, node: "Node | None" = None) -> None:
        self.value = value
        self.node = node


class Marker(Struct, frozen=True):
    name: str


CREDENTIAL = Marker("credential")
"""The value is shown masked, wherever it came from."""

VERBATIM = Marker("verbatim")
"""The value is never rendered."""

SAVED_WITHOUT = Marker("saved without")
"""The property is required, but Kestra saves a flow that lacks it, so that is only a warning until the task runs."""


class Formerly(Struct, frozen=True):
    """Another spelling of a property. `portable` is false if Kestra itself refuses that spelling."""

    name: str
    portable: bool = True


class Between(Struct, frozen=True):
    """Inclusive bounds on a number, or on the length of a text, list or map."""

    low: float | None = None
    high: float | None = None


class Checked(Struct, frozen=True):
    """A test of the converted value, which raises ValueError or FlowdeckError to say what is wrong."""

    test: Callable[[Any], object]


class Lacking(Struct, frozen=True):
    """Choices that Kestra has for this property and flowdeck lacks."""

    choices: tuple[str, ...]


class Code(Struct, frozen=True):
    """The text is a program in this language, for the editor to highlight."""

    language: str


NOT_EMPTY = Between(1)
NOT_NEGATIVE = Between(0)
POSITIVE = Between(1)
