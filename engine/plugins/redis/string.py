"""Keys that hold text."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Model
from engine.plugins.common.queues import Consuming, SerdeType
from engine.plugins.redis.connection import Key, RedisTask, serialize

FailedOnMissing = Annotated[bool, "Fail if a key is absent."]


class Expiry(Model):
    """When the key lapses."""

    expiration_duration: Annotated[timedelta | None, "After this long."] = None
    expiration_date: Annotated[datetime | None, "At this time."] = None

    def __post_init__(self) -> None:
        if self.expiration_duration and self.expiration_date:
            raise ValueError('set "expirationDuration" or "expirationDate", not both')


class SetOptions(Expiry):
    """When to set the key, and when it lapses."""

    must_not_exist: Annotated[bool, "Only if it is absent."] = False
    must_exist: Annotated[bool, "Only if it is there."] = False
    keep_ttl: Annotated[bool, "Keep the time at which it lapses."] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep_ttl and (self.expiration_duration or self.expiration_date):
            raise ValueError('set "keepTtl" or a new expiration, not both')


class Set(RedisTask, tag="io.kestra.plugin.redis.string.Set"):
    """Set a key."""

    key: Key
    value: Annotated[Any, "The value."]
    serde_type: SerdeType = "STRING"
    options: Annotated[SetOptions, "When to set the key, and when it lapses."] = SetOptions()
    get: Annotated[bool, "Give the value that it had."] = False

    class Output(Model):
        old_value: Annotated[str | None, "The value that it had, with get."] = None

    def use(self, context: RunContext, client: Any) -> Output:
        options = self.options
        old = client.set(
            self.key,
            serialize(self.value, self.serde_type),
            px=options.expiration_duration,
            pxat=options.expiration_date,
            nx=options.must_not_exist,
            xx=options.must_exist,
            keepttl=options.keep_ttl,
            get=self.get,
        )
        return self.Output(old_value=old.decode(errors="replace") if isinstance(old, bytes) else None)


class Get(Consuming, RedisTask, tag="io.kestra.plugin.redis.string.Get"):
    """Read a key."""

    key: Key
    serde_type: SerdeType = "STRING"
    failed_on_missing: FailedOnMissing = False

    class Output(Model):
        key: Key
        data: Annotated[Any, "The value, if there is one."] = None

    def use(self, context: RunContext, client: Any) -> Output:
        if (content := client.get(self.key)) is not None:
            return self.Output(key=self.key, data=self.decode(context, content, self.serde_type))
        if self.failed_on_missing:
            raise TaskError(f'Redis has no key "{self.key}"')
        return self.Output(key=self.key)


class Delete(RedisTask, tag="io.kestra.plugin.redis.string.Delete"):
    """Delete keys."""

    keys: Annotated[list[str], "The keys.", NOT_EMPTY]
    failed_on_missing: FailedOnMissing = False

    class Output(Model):
        count: Annotated[int, "How many were deleted."]

    def use(self, context: RunContext, client: Any) -> Output:
        count = client.delete(*self.keys)
        if self.failed_on_missing and count < len(set(self.keys)):
            raise TaskError(f"Redis had only {count} of the {len(set(self.keys))} keys")
        context.metric("deleted.records.count", count)
        return self.Output(count=count)


class Increment(RedisTask, tag="io.kestra.plugin.redis.string.Increment"):
    """Add to a number, which starts at 0."""

    key: Key
    amount: Annotated[int | float, "How much to add."] = 1
    options: Annotated[Expiry, "When the key lapses."] = Expiry()

    class Output(Model):
        key: Key
        value: Annotated[int | float, "The sum."]

    def use(self, context: RunContext, client: Any) -> Output:
        steps = client.pipeline()
        (steps.incrby if isinstance(self.amount, int) else steps.incrbyfloat)(self.key, self.amount)
        if self.options.expiration_duration:
            steps.pexpire(self.key, self.options.expiration_duration)
        if self.options.expiration_date:
            steps.pexpireat(self.key, self.options.expiration_date)
        return self.Output(key=self.key, value=steps.execute()[0])


class Ttl(RedisTask, tag="io.kestra.plugin.redis.string.Ttl"):
    """Tell how long a key has left."""

    key: Key

    class Output(Model):
        key: Key
        ttl: Annotated[int, "Seconds; -1 if it never lapses, and -2 if it is absent."]

    def use(self, context: RunContext, client: Any) -> Output:
        return self.Output(key=self.key, ttl=client.ttl(self.key))
