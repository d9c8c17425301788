"""Groups of properties that types of different kinds share, such as the login of a task and of its trigger.

    class Login(Group):
        __slots__ = ()
        url: Annotated[str, "Where the server is."]

    class Query(Login, Task, metaclass=Grouped, tag="..."): ...

A struct can inherit fields from one base only, so a group is a plain class whose fields the metaclass copies in.
"""

from typing import Any, ClassVar, get_origin

from msgspec import Struct

from engine.model.base import _ModelMeta


class Group:
    """Declare `__slots__ = ()`, then properties and methods as on a model. Groups come first among a class's bases.

    A group may set `unsupported`, `extra` and the like, annotated as the model annotates them.
    """

    __slots__ = ()
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        if not issubclass(cls, Struct):
            cls._defaults = {name: vars(cls)[name] for name in _fields(cls) if name in vars(cls)}
            for name in cls._defaults:
                delattr(cls, name)  # or the default would hide each instance's own value


def _fields(group: type) -> dict[str, Any]:
    return {name: kind for name, kind in group.__annotations__.items() if ClassVar not in (kind, get_origin(kind))}


class Grouped(_ModelMeta):
    """Gives a model the properties of the groups among its bases. Its subclasses may add more groups."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        *groups, model = bases
        new = [
            group
            for base in reversed(groups)
            for group in reversed(base.__mro__)
            if issubclass(group, Group) and not issubclass(model, group)
        ]
        if new:
            fields = {"__annotations__": {key: kind for group in new for key, kind in _fields(group).items()}}
            fields |= {key: default for group in new for key, default in group._defaults.items()}
            model = super().__new__(mcs, model.__name__, (model,), fields | {"__module__": namespace["__module__"]})
        return super().__new__(mcs, name, (*groups, model), namespace, **options)
