"""The trigger that an HTTP request fires."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.model.base import CREDENTIAL, VERBATIM, Between, Later, Model
from engine.plugins.core.trigger.base import TriggerWithInputs, refuse_multiple_conditions

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader
    from engine.model.specs import Spec


class Webhook(TriggerWithInputs, tag="io.kestra.plugin.core.trigger.Webhook"):
    """Start the flow on a GET, POST or PUT to /api/v1/main/executions/webhook/NAMESPACE/FLOW/KEY."""

    key: Annotated[Later[str], "The end of the address, and all that guards it.", Between(1, 256), CREDENTIAL]
    wait: Annotated[bool, "Answer only once the execution has ended.", VERBATIM] = False
    return_outputs: Annotated[bool, "With `wait`, answer with the flow's outputs alone.", VERBATIM] = False
    response_content_type: Annotated[
        Literal["application/json", "text/plain"], "The content type of those outputs.", VERBATIM
    ] = "application/json"
    response_code: Annotated[
        Later[int] | None,
        "With `wait`, the answer's status. By default 200, or 500 after a failure.",
        Between(200, 599),
    ] = None

    class Output(Model):
        body: Annotated[Any, "The request's body: data if it is a JSON object or array, else text."]
        headers: Annotated[dict[str, list[str]], "The values of each header, by its name in lower case."]
        parameters: Annotated[dict[str, list[str]], "The values of each parameter in the address."]

    @classmethod
    def check(cls, spec: "Spec", flow: "Flow", reader: "Reader") -> None:
        refuse_multiple_conditions(spec, reader)
