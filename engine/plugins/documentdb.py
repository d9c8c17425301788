"""DocumentDB, through a gateway that serves the Data API."""

from contextlib import AbstractContextManager
from typing import Annotated, Any

from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, NOT_NEGATIVE, Between, Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.web_api import Api, basic

Filter = Annotated[dict[str, Any], "Which documents, as a MongoDB query."]


class CollectionTask(Task):
    tested_with = REQUEST_CHECK

    host: Annotated[str, "The gateway's address."]
    database: Annotated[str, "The database."]
    collection: Annotated[str, "The collection."]
    username: Annotated[str, "The user to log in as."]
    password: Annotated[str, "The user's password.", CREDENTIAL]

    async def act(self, context: RunContext, action: str, **request: Any) -> AbstractContextManager[Any]:
        api = Api(context, self.host, basic(self.username, self.password) | {"Accept": "application/json"})
        place = {"database": self.database, "collection": self.collection}
        return await api.post(f"/data/v1/action/{action}", place | to_data(request))


class Read(CollectionTask, tag="io.kestra.plugin.documentdb.Read"):
    """Find documents, or run an aggregation."""

    filter: Filter = {}
    aggregation_pipeline: Annotated[list[dict[str, Any]], "Stages to run, in place of filter, limit and skip."] = []
    limit: Annotated[int | None, "The most documents to find.", NOT_NEGATIVE] = None
    skip: Annotated[int | None, "How many to pass over.", NOT_NEGATIVE] = None
    fetch_type: Annotated[FetchType, FETCH_DOC] = "FETCH"

    Output = Fetched

    async def run(self, context: RunContext) -> Fetched:
        if self.aggregation_pipeline:
            answer = await self.act(context, "aggregate", pipeline=self.aggregation_pipeline)
        else:
            answer = await self.act(context, "find", filter=self.filter, limit=self.limit, skip=self.skip)
        with answer as reply:
            rows = list(reply["documents"])
        fetched = await context.blocking(fetch_rows, context, rows, self.fetch_type)
        return replace(fetched, size=len(rows)) if self.fetch_type == "NONE" else fetched


class Insert(CollectionTask, tag="io.kestra.plugin.documentdb.Insert"):
    """Insert one document, or up to ten."""

    document: Annotated[dict[str, Any], "One document."] = {}
    documents: Annotated[list[dict[str, Any]], "Several, instead.", Between(0, 10)] = []

    class Output(Model):
        inserted_id: Annotated[str, "The first one's id."]
        inserted_ids: Annotated[list[str], "The id of each."]
        inserted_count: Annotated[int, "How many there were."]

    async def run(self, context: RunContext) -> Output:
        if bool(self.document) == bool(self.documents):
            raise TaskError('give either "document" or "documents"')
        action = "insertOne" if self.document else "insertMany"
        with await self.act(context, action, document=self.document, documents=self.documents) as reply:
            ids = [reply["insertedId"]] if self.document else reply["insertedIds"]
            return self.Output(inserted_id=ids[0], inserted_ids=ids, inserted_count=len(ids))


class Update(CollectionTask, tag="io.kestra.plugin.documentdb.Update"):
    """Change the first document that matches, or all of them."""

    update: Annotated[dict[str, Any], "The change, such as $set.", NOT_EMPTY]
    filter: Filter = {}
    update_many: Annotated[bool, "Change all that match."] = False

    class Output(Model):
        matched_count: Annotated[int, "How many matched."]
        modified_count: Annotated[int, "How many were changed."]
        upserted_id: Annotated[str | None, "The id of a document that was made."] = None

    async def run(self, context: RunContext) -> Output:
        action = "updateMany" if self.update_many else "updateOne"
        with await self.act(context, action, filter=self.filter, update=self.update) as reply:
            matched, modified = reply["matchedCount"], reply["modifiedCount"]
            return self.Output(matched_count=matched, modified_count=modified, upserted_id=reply.get("upsertedId"))


class Delete(CollectionTask, tag="io.kestra.plugin.documentdb.Delete"):
    """Delete the first document that matches, or all of them."""

    filter: Filter = {}
    delete_many: Annotated[bool, "Delete all that match."] = False

    class Output(Model):
        deleted_count: Annotated[int, "How many were deleted."]

    async def run(self, context: RunContext) -> Output:
        with await self.act(context, "deleteMany" if self.delete_many else "deleteOne", filter=self.filter) as reply:
            return self.Output(deleted_count=reply["deletedCount"])
