"""Messages through Tencent Cloud's instant messaging API."""

from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.web_api import bearer, reading
from engine.plugins.notifications.sender import PayloadWebhook


class QQIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.tencent.qq.QQIncomingWebhook"):
    """Send a message through Tencent IM."""

    token: Annotated[str | None, "A bearer token, if the address does not hold the signature.", CREDENTIAL] = None

    async def run(self, context: RunContext) -> None:
        reply = await self.post(context, self.url, self.payload, bearer(self.token) if self.token else {})
        if b'"ErrorCode"' in reply.content:  # a refusal has the status 200 too
            with reading(reply) as answer:
                if answer["ErrorCode"]:
                    raise TaskError(f"{reply.host} refused the message: {answer['ErrorCode']} {answer['ErrorInfo']}")
