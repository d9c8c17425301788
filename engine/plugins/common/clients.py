"""Types that reach a service through a blocking client."""

from collections.abc import Callable
from typing import Any, TypeVar

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import Interrupted, RunContext, explain
from engine.masking import MASK
from engine.model.models import model_shape
from engine.model.plugin import Task
from engine.plugins.common.groups import Group, Grouped

T = TypeVar("T")

REQUEST_CHECK = "a local server that checks the request"
"""The `tested_with` of a type whose service has neither a local server nor an emulator."""

_SHORTEST_HIDDEN = 6  # hiding a shorter credential would blot out ordinary words


class Remote(Group):
    """Turns whatever a client raises into one message, with the target and the cause and no credential."""

    __slots__ = ()

    @property
    def target(self) -> str:
        """What the work is aimed at, such as `s3://bucket/key`."""
        raise NotImplementedError

    def cause_of(self, error: Exception) -> str:
        return explain(error)

    def guarded(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return work(*arguments)
        except (FlowdeckError, Interrupted):
            raise
        except Exception as error:
            cause = self.cause_of(error)
            model: Any = type(self)
            for field in model_shape(model).fields.values():
                value = getattr(self, field.name)
                if field.credential and isinstance(value, str) and len(value.strip()) >= _SHORTEST_HIDDEN:
                    cause = cause.replace(value.strip(), MASK)
            raise TaskError(f"{self.target}: {cause}") from None

    async def attempt(self, context: RunContext, work: Callable[..., T], *arguments: Any) -> T:
        """Run blocking work in a thread."""
        return await context.blocking(self.guarded, work, *arguments)


class RemoteTask(Remote, Task, metaclass=Grouped):
    """A task whose `work` blocks."""

    def work(self, context: RunContext) -> Any:
        raise NotImplementedError

    async def run(self, context: RunContext) -> Any:
        return await self.attempt(context, self.work, context)


def root_cause(error: BaseException) -> str:
    """The system's own words for a network failure, which clients wrap in several layers."""
    while (inner := error.__cause__ or error.__context__) and not (isinstance(error, OSError) and error.strerror):
        error = inner
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error) or type(error).__name__
