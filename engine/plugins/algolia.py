"""Search indexes in Algolia."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.web_api import Api, base_url, reading, segment


class Index(Task, tag="io.kestra.plugin.algolia.Index"):
    """Add records to an index, replacing those with the same objectID."""

    tested_with = REQUEST_CHECK

    application_id: Annotated[str, "The application's id."]
    api_key: Annotated[str, "A key that may write.", CREDENTIAL]
    index_name: Annotated[str, "The index."]
    objects: Annotated[list[dict[str, Any]], "The records."]

    class Output(Model):
        result: Annotated[dict[str, Any], "The taskID, and the objectIDs."]

    async def run(self, context: RunContext) -> Output:
        if not (application := self.application_id.strip()).isalnum():  # it becomes part of the host that gets the key
            raise TaskError('"applicationId" may hold only letters and digits')
        login = {"X-Algolia-Application-Id": application, "X-Algolia-API-Key": self.api_key.strip()}
        api = Api(context, base_url(context, "ALGOLIA", f"https://{application}.algolia.net"), login)
        batch = {"requests": [{"action": "addObject", "body": to_data(each)} for each in self.objects]}
        with reading(await api.send("POST", f"/1/indexes/{segment(self.index_name)}/batch", json=batch)) as reply:
            return self.Output(result={"taskID": reply["taskID"], "objectIDs": reply["objectIDs"]})
