"""MongoDB, on pymongo."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, NOT_NEGATIVE, POSITIVE, Model
from engine.model.plugin import Event, PollingTrigger
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.fetching import Fetched, FetchType, fetch_rows
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import as_text, batches, given
from engine.plugins.common.progress import Progress

Filter = Annotated[Any, "Which documents, as a map or as JSON."]
WasAcknowledged = Annotated[bool, "Whether the server confirmed the write."]

_CONNECT_MILLISECONDS = 10_000
_SHELL_TYPES = {"ObjectId": "$oid", "ISODate": "$date", "Date": "$date", "NumberLong": "$numberLong",
                "NumberInt": "$numberInt", "NumberDecimal": "$numberDecimal", "UUID": "$uuid"}  # fmt: skip
_SHELL_SYNTAX = rf"""(?sx) "(?:[^"\\]|\\.)*+"
    | '(?P<text>(?:[^'\\]|\\.)*+)'
    | (?:new\s+)?(?P<type>{"|".join(_SHELL_TYPES)})\(\s*["']?(?P<argument>[^"'()\s]*+)["']?\s*\)
    | /(?P<pattern>(?:[^/\\]|\\.)++)/(?P<flags>[a-z]*+)
    | (?P<word>[$\w.]++)(?P<colon>\s*+:)?"""


def _as_json(match: re.Match[str]) -> str:
    """One piece of the mongo shell's syntax, which Kestra reads too, as extended JSON."""
    if match["text"] is not None:
        return (
            '"' + re.sub(r"""(?s)\\.|\"""", lambda at: {"\\'": "'", '"': '\\"'}.get(at[0], at[0]), match["text"]) + '"'
        )
    if match["type"]:
        return json.dumps({_SHELL_TYPES[match["type"]]: match["argument"]})
    if match["pattern"]:
        return json.dumps({"$regularExpression": {"pattern": match["pattern"], "options": match["flags"]}})
    return f'"{match["word"]}":' if match["colon"] else match[0]


def _document(value: Any, name: str) -> dict[str, Any]:
    from bson import errors, json_util

    try:
        document = json_util.loads(re.sub(_SHELL_SYNTAX, _as_json, as_text({} if value is None else value)))
    except (ValueError, TypeError, errors.BSONError) as error:
        raise TaskError(f'"{name}" is not a document: {error}') from None
    if not isinstance(document, dict):
        raise TaskError(f'"{name}" is not a document', hint="write a map, or JSON that starts with {")
    return document


def _plain(value: Any) -> Any:
    """Ids become text, and the other types of BSON Python's own."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    match type(value).__name__:
        case "Decimal128":
            return value.to_decimal()
        case "Timestamp":
            return value.as_datetime()
        case "Regex":
            return value.pattern
        case "ObjectId" | "UUID" | "Code":
            return str(value)
        case "Int64" | "DatetimeMS":  # the second is a time outside Python's years, in milliseconds
            return int(value)
        case "Binary":
            return bytes(value)
        case "DBRef":
            return _plain(value.as_doc())
        case "MinKey":
            return {"$minKey": 1}
        case "MaxKey":
            return {"$maxKey": 1}
    return value


def _storable(value: Any) -> Any:
    """A value of Ion for which BSON has no type of the same name."""
    from bson import Decimal128

    if isinstance(value, Decimal):
        return Decimal128(value)
    return datetime.combine(value, time(), UTC) if isinstance(value, date) else str(value)


class Connection(Model):
    """Where the server is."""

    uri: Annotated[str, "The address, such as mongodb://user:password@host:27017.", NOT_EMPTY, CREDENTIAL]


class InCollection(Remote):
    __slots__ = ()

    connection: Annotated[Connection, "Where the server is."]
    database: Annotated[str, "The database."]
    collection: Annotated[str, "The collection."]

    extra: ClassVar[tuple[str, str] | None] = ("mongodb", "pymongo")
    tested_with = "MongoDB"

    @property
    def target(self) -> str:
        return f"MongoDB collection {self.database}.{self.collection}"

    def cause_of(self, error: Exception) -> str:
        from pymongo import errors

        if isinstance(error, errors.OperationFailure) and error.details:
            return str(next(iter(error.details.get("writeErrors", ())), error.details).get("errmsg", error))
        if isinstance(error, errors.PyMongoError):
            return re.split(r" \(configured timeouts|, Timeout: ", str(error))[0]
        return super().cause_of(error)

    def use(self, context: RunContext, collection: Any) -> Any:
        raise NotImplementedError

    def work(self, context: RunContext) -> Any:
        from bson.codec_options import TypeRegistry
        from pymongo import MongoClient, errors

        uri = self.connection.uri.strip()
        options: dict[str, Any] = {"tz_aware": True, "type_registry": TypeRegistry(fallback_encoder=_storable)}
        options["datetime_conversion"] = "DATETIME_AUTO"
        defaults = {"serverSelectionTimeoutMS": _CONNECT_MILLISECONDS, "uuidRepresentation": "standard"}
        options |= {name: value for name, value in defaults.items() if name.lower() not in uri.lower()}
        try:
            client: Any = MongoClient(uri, **options)
        except (errors.InvalidURI, ValueError):  # whose text may quote part of the password
            hint = "write it like mongodb://user:password@host:27017, with % escapes in the password"
            raise TaskError('"connection.uri" is not a MongoDB address', hint=hint) from None
        with client:
            return self.use(context, client[self.database][self.collection])

    def count(self, context: RunContext, name: str, value: int) -> None:
        context.metric(name, value, tags={"database": self.database, "collection": self.collection})

    def keep(self, context: RunContext, documents: Iterator[Any], fetching: FetchType) -> Fetched:
        fetched = fetch_rows(context, map(_plain, documents), fetching)
        self.count(context, "records", fetched.size or 0)
        return fetched


class Finding(InCollection):
    __slots__ = ()

    filter: Filter = None
    projection: Annotated[Any, "Which fields, as a map or as JSON."] = None
    sort: Annotated[Any, "The order: 1 or -1 for each field."] = None
    limit: Annotated[int, "The most documents to give. By default, all.", NOT_NEGATIVE] = 0
    skip: Annotated[int, "How many to pass over first.", NOT_NEGATIVE] = 0
    store: Annotated[bool, "Give an Ion file in place of rows."] = False

    def use(self, context: RunContext, collection: Any) -> Fetched:
        choice = given(
            projection=_document(self.projection, "projection"), sort=[*_document(self.sort, "sort").items()]
        )
        found = collection.find(_document(self.filter, "filter"), limit=self.limit, skip=self.skip, **choice)
        return self.keep(context, found, "STORE" if self.store else "FETCH")


class Find(Finding, RemoteTask, tag="io.kestra.plugin.mongodb.Find"):
    """Read documents."""

    Output = Fetched


class Trigger(Finding, PollingTrigger, metaclass=Grouped, tag="io.kestra.plugin.mongodb.Trigger"):
    """Fire at each poll that finds documents."""

    Output = Fetched

    async def poll(self, context: RunContext) -> Event | None:
        found = await self.attempt(context, self.work, context)
        return Event(found) if found.size else None


class Aggregate(InCollection, RemoteTask, tag="io.kestra.plugin.mongodb.Aggregate"):
    """Run an aggregation pipeline."""

    pipeline: Annotated[list[dict[str, Any]], "The stages."]
    allow_disk_use: Annotated[bool, "Let large stages spill to disk."] = True
    max_time_ms: Annotated[int, "The server gives up after this many milliseconds; 0 never.", NOT_NEGATIVE] = 60_000
    batch_size: Annotated[int, "How many documents come at a time.", NOT_NEGATIVE] = 1000
    store: Annotated[FetchType, "STORE gives an Ion file, and anything else the rows."] = "FETCH"

    Output = Fetched

    def use(self, context: RunContext, collection: Any) -> Fetched:
        stages = [_document(stage, "pipeline") for stage in self.pipeline]
        bounds = given(maxTimeMS=self.max_time_ms or None, batchSize=self.batch_size or None)
        found = collection.aggregate(stages, allowDiskUse=self.allow_disk_use, **bounds)
        return self.keep(context, found, "STORE" if self.store == "STORE" else "FETCH")


class InsertOne(InCollection, RemoteTask, tag="io.kestra.plugin.mongodb.InsertOne"):
    """Insert a document."""

    document: Annotated[Any, "The document, as a map or as JSON."]

    class Output(Model):
        inserted_id: Annotated[str, "Its id."]
        was_acknowledged: WasAcknowledged

    def use(self, context: RunContext, collection: Any) -> Output:
        result = collection.insert_one(_document(self.document, "document"))
        self.count(context, "inserted.count", 1)
        return self.Output(inserted_id=str(result.inserted_id), was_acknowledged=result.acknowledged)


class Update(InCollection, RemoteTask, tag="io.kestra.plugin.mongodb.Update"):
    """Change or replace documents."""

    filter: Filter
    document: Annotated[Any, "The changes, such as $set, or the replacement."]
    operation: Annotated[Literal["UPDATE_ONE", "UPDATE_MANY", "REPLACE_ONE"], "What to do."] = "UPDATE_ONE"

    class Output(Model):
        matched_count: Annotated[int, "How many documents matched."]
        modified_count: Annotated[int, "How many changed."]
        was_acknowledged: WasAcknowledged

    def use(self, context: RunContext, collection: Any) -> Output:
        write = getattr(collection, self.operation.lower())
        result = write(_document(self.filter, "filter"), _document(self.document, "document"))
        self.count(context, "updated.count", result.modified_count)
        counts = {"matched_count": result.matched_count, "modified_count": result.modified_count}
        return self.Output(was_acknowledged=result.acknowledged, **counts)


class Delete(InCollection, RemoteTask, tag="io.kestra.plugin.mongodb.Delete"):
    """Delete documents."""

    filter: Filter = None
    operation: Annotated[Literal["DELETE_ONE", "DELETE_MANY"], "The first that matches, or all."] = "DELETE_ONE"

    class Output(Model):
        deleted_count: Annotated[int, "How many were deleted."]
        was_acknowledged: WasAcknowledged

    def use(self, context: RunContext, collection: Any) -> Output:
        result = getattr(collection, self.operation.lower())(_document(self.filter, "filter"))
        self.count(context, "deleted.count", result.deleted_count)
        return self.Output(deleted_count=result.deleted_count, was_acknowledged=result.acknowledged)


class Load(InCollection, RemoteTask, tag="io.kestra.plugin.mongodb.Load"):
    """Insert the rows of an Ion or JSON file. If it fails, what it had inserted is deleted again."""

    from_: Annotated[str, "The file's URI."]
    chunk: Annotated[int, "How many documents to send at a time.", POSITIVE] = 1000
    id_key: Annotated[str | None, "The field that holds each document's ObjectId."] = None
    remove_id_key: Annotated[bool, "Leave that field out of the document."] = True

    class Output(Model):
        size: Annotated[int, "How many rows the file had."]
        inserted_count: Annotated[int, "How many documents were inserted."]
        matched_count: Annotated[int, "Always 0."] = 0
        modified_count: Annotated[int, "Always 0."] = 0
        deleted_count: Annotated[int, "Always 0."] = 0

    def use(self, context: RunContext, collection: Any) -> Output:
        from pymongo.errors import BulkWriteError

        inserted: list[Any] = []
        try:
            for batch in batches(Progress(context, "loaded").rows(self._documents(context)), self.chunk):
                try:
                    inserted += collection.insert_many(batch).inserted_ids
                except BulkWriteError as error:
                    inserted += [document["_id"] for document in batch[: error.details["nInserted"]]]
                    raise
        except Exception:
            for ids in batches(inserted, self.chunk):
                collection.delete_many({"_id": {"$in": ids}})
            raise
        self.count(context, "records", len(inserted))
        return self.Output(size=len(inserted), inserted_count=len(inserted))

    def _documents(self, context: RunContext) -> Iterator[dict[str, Any]]:
        from bson import ObjectId

        from engine.formats import ion

        values = ion.read_rows(context.path_of(self.from_))
        rows = (row for value in values for row in (value if isinstance(value, list) else [value]))
        for number, row in enumerate(rows, 1):
            if not isinstance(row, dict):
                raise TaskError(f"row {number} is not a map")
            if self.id_key:
                key = row.pop(self.id_key, None) if self.remove_id_key else row.get(self.id_key)
                if not ObjectId.is_valid(str(key)):
                    raise TaskError(f'row {number} has no ObjectId of 24 hexadecimal digits in "{self.id_key}"')
                row["_id"] = ObjectId(str(key))
            yield row
