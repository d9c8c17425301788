"""What the plugins of single providers share."""

from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Formerly, Model
from engine.model.plugin import Task
from engine.plugins.ai.endpoints import ApiKey, record_usage
from engine.plugins.common.clients import REQUEST_CHECK

_USAGE_METRICS = {f"{part}_tokens": f"usage.{part}.tokens" for part in ("prompt", "completion", "total")}


class Turn(Model):
    """One message of a chat."""

    type: Annotated[Literal["SYSTEM", "ASSISTANT", "USER"], "Who speaks.", Formerly("role", portable=False)]
    content: Annotated[str, "The text."] = ""

    @property
    def sent(self) -> dict[str, str]:
        return {"role": self.type.lower(), "content": self.content}


Turns = Annotated[list[Turn], "The chat so far.", NOT_EMPTY]


class ProviderTask(Task):
    """A task that calls one provider's API."""

    tested_with = REQUEST_CHECK

    api_key: ApiKey


def note_completion(context: RunContext, reply: Any) -> None:
    """Count the tokens of a chat completion in OpenAI's form, and tell if it ran out of them."""
    record_usage(context, reply.get("usage"), _USAGE_METRICS)
    if any(choice.get("finish_reason") == "length" for choice in reply["choices"]):
        warn_of_cut(context)


def warn_of_cut(context: RunContext) -> None:
    context.log.warn("the answer is cut short, since the model reached its limit of tokens")
