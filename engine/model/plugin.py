"""The kinds of type that a flow can name with `type:`. Each concrete type is one subclass, tagged with its name."""

from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from msgspec import Struct

from engine.model.base import Model

if TYPE_CHECKING:
    from engine.execution.context import RunContext
    from engine.model.flow import Flow
    from engine.model.reader import Reader
    from engine.model.shapes import Shape
    from engine.model.specs import Spec


class Plugin(Model):
    """A type found by its Kestra name. A property annotated with an untagged subclass takes any type under it."""

    extra: ClassVar[tuple[str, str] | None] = None
    """The package extra that holds its client library, and a module by which to tell that it is installed."""

    tested_with: ClassVar[str] = ""
    """For the reference: the real service, emulator or request check that its tests meet. Empty if it needs none."""

    later_variables: ClassVar[tuple[str, ...] | None] = None
    """The names that its Later properties can read besides the usual ones. None if only a run can tell."""

    waits_outside: ClassVar[bool] = False
    """True if it waits for a person or for another flow, so that a recorded test must mock it."""

    @classmethod
    def own_shape(cls, rendered: bool) -> "Shape | None":
        from engine.model.specs import PluginShape

        return None if cls.__struct_config__.tag else PluginShape(cls, rendered)

    @classmethod
    def check(cls, spec: "Spec", flow: "Flow", reader: "Reader") -> None:
        """Report the faults of a task or trigger that show only beside the rest of the flow."""


class Task(Plugin):
    """A task that does work. It is built anew for each attempt, from rendered values.

    A nested class `Output` declares what `run` returns.
    """

    has_effects: ClassVar[bool] = True
    """False if running it twice changes nothing outside the execution, so its start and end need no sync to disk."""

    syncs_own_start: ClassVar[bool] = False
    """True if it awaits `context.sync_start` itself before its first effect, and so can get ready meanwhile."""

    runs_on_owner: ClassVar[bool] = False
    """True if it uses the store, the workspace or the execution itself, so a remote worker cannot run it."""

    reattaches: ClassVar[bool] = False
    """True if it stores what it waits for, so that after a crash the same attempt can simply wait on."""

    async def run(self, context: "RunContext") -> Any:
        """Do the work and return the outputs, or raise TaskError."""
        raise NotImplementedError


class FlowableBase(Plugin):
    """A task that runs other tasks. `engine.execution.flowable.Flowable` is the class to derive from."""

    later_variables: ClassVar[tuple[str, ...] | None] = ()

    layout: ClassVar[Literal["sequence", "parallel", "choice", "graph"]] = "sequence"
    """How its children relate: in order, together, one branch of several, or by their dependencies."""

    shares_folder: ClassVar[bool] = False
    """True if its children work in one folder, and so on one machine."""

    iterates: ClassVar[Literal["each", "item", "rounds"] | None] = None
    """How its children repeat: with `taskrun.value`, with `item`, or in rounds that replace one another."""


class Condition(Plugin):
    """A test that a trigger makes before it fires."""


class Trigger(Plugin):
    """Something that starts executions. A nested class `Output` declares what the flow reads as `trigger`."""


class Event(Struct):
    """One reason to start an execution. `acknowledge` is called only once that execution is safely stored."""

    variables: Any
    acknowledge: Callable[[], Awaitable[object]] | None = None


class PollingTrigger(Trigger):
    interval: Annotated[timedelta, "The wait between two polls."] = timedelta(seconds=60)

    async def poll(self, context: "RunContext") -> Event | None:
        """Look once. What the trigger puts in `context.memory` is there at the next poll."""
        raise NotImplementedError


class RealtimeTrigger(Trigger):
    def listen(self, context: "RunContext") -> AsyncIterator[Event]:
        """Yield an event for each message, until cancelled."""
        raise NotImplementedError
