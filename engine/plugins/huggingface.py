"""Models behind Hugging Face's inference API."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import Model
from engine.plugins.ai.endpoints import model_api
from engine.plugins.ai.turns import ProviderTask
from engine.plugins.common.web_api import base_url, bearer, segment


class Inference(ProviderTask, tag="io.kestra.plugin.huggingface.Inference"):
    """Run a model on a text."""

    unsupported = ("options",)

    model: Annotated[str, "The model, such as facebook/bart-large-mnli."]
    inputs: Annotated[str, "The text."]
    parameters: Annotated[dict[str, Any], "The model's own parameters."] = {}
    endpoint: Annotated[str | None, "The address under which the models are. By default, Hugging Face's own."] = None
    use_cache: Annotated[bool, "Accept the answer to an earlier, equal request."] = True
    wait_for_model: Annotated[bool, "Wait while the model loads."] = False

    class Output(Model):
        output: Annotated[Any, "The model's answer."]

    async def run(self, context: RunContext) -> Output:
        url = self.endpoint or base_url(context, "HUGGINGFACE", "https://router.huggingface.co/hf-inference/models")
        wishes = {"x-use-cache": to_text(self.use_cache), "x-wait-for-model": to_text(self.wait_for_model)}
        path = "".join(f"/{segment(name)}" for name in self.model.split("/"))
        api = model_api(context, url, bearer(self.api_key) | wishes)
        with await api.post(path, {"inputs": self.inputs, "parameters": self.parameters}) as reply:
            return self.Output(output=reply)
