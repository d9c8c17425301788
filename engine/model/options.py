"""The properties that every task and every trigger has, whatever its type."""

import re
from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from engine.model.base import NOT_NEGATIVE, POSITIVE, VERBATIM, Checked, Formerly, Later, Model
from engine.model.pending import Mismatch
from engine.model.plugin import Condition
from engine.model.records import Level, State


def id_rule(pattern: str, allowed: str) -> Checked:
    """A check that an id matches `pattern`, whose characters `allowed` puts into words."""

    def test(text: str) -> None:
        if not re.fullmatch(pattern, text):
            raise Mismatch(f'"{text}" is not a valid name', hint=f"start with a letter or digit, and use {allowed}")

    return Checked(test)


TASK_ID = id_rule(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,255}", 'only letters, digits, "_" and "-"')
DOTTED_ID = id_rule(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,149}", 'only letters, digits, ".", "_" and "-"')
NAMESPACE = id_rule(r"[a-z0-9][a-z0-9._-]{0,149}", 'only lower-case letters, digits, ".", "_" and "-"')


class Label(Model):
    key: Annotated[str, "The label's name."]
    value: Annotated[str, "The label's value."]


Labels = dict[str, str] | list[Label]


def label_map(labels: Labels | None) -> dict[str, str]:
    return {label.key: label.value for label in labels} if isinstance(labels, list) else dict(labels or {})


def _refuse_system_labels(labels: Labels) -> None:
    if reserved := [key for key in label_map(labels) if key.startswith("system.") and key != "system.readOnly"]:
        raise Mismatch(f"only the engine sets {', '.join(reserved)}", hint='choose a key without "system."')


USER_LABELS = Checked(_refuse_system_labels)


class RetryPolicy(Model):
    max_attempts: Annotated[
        int | None, "How many attempts in all, the first included.", POSITIVE, Formerly("maxAttempt")
    ] = None
    max_duration: Annotated[timedelta | None, "No attempt starts later than this long after the first."] = None
    warning_on_retry: Annotated[bool, "End as WARNING if a retry was needed."] = False
    behavior: Annotated[
        Literal["RETRY_FAILED_TASK", "CREATE_NEW_EXECUTION"], "Retry the task alone, or the whole flow."
    ] = "RETRY_FAILED_TASK"

    def wait_after(self, failures: int) -> timedelta:
        raise NotImplementedError

    def next_attempt(self, failures: int, first_started: float, now: float) -> float | None:
        """When to try again, or None if the policy is spent."""
        due = now + self.wait_after(failures).total_seconds()
        too_many = self.max_attempts is not None and failures >= self.max_attempts
        too_late = self.max_duration is not None and due > first_started + self.max_duration.total_seconds()
        return None if too_many or too_late else due


class ConstantRetry(RetryPolicy, tag="constant"):
    """Wait the same time before each retry."""

    interval: Annotated[timedelta, "The wait between attempts.", NOT_NEGATIVE]

    def wait_after(self, failures: int) -> timedelta:
        return self.interval


class ExponentialRetry(RetryPolicy, tag="exponential"):
    """Wait longer before each retry."""

    interval: Annotated[timedelta, "The first wait.", NOT_NEGATIVE]
    max_interval: Annotated[timedelta, "The longest wait.", NOT_NEGATIVE]
    delay_factor: Annotated[float, "What each wait is multiplied by.", NOT_NEGATIVE] = 2.0

    def wait_after(self, failures: int) -> timedelta:
        try:
            return min(self.interval * self.delay_factor ** (failures - 1), self.max_interval)
        except OverflowError:
            return self.max_interval


class RandomRetry(RetryPolicy, tag="random"):
    """Wait a random time before each retry."""

    min_interval: Annotated[timedelta, "The shortest wait.", NOT_NEGATIVE]
    max_interval: Annotated[timedelta, "The longest wait.", NOT_NEGATIVE]

    def __post_init__(self) -> None:
        if self.min_interval > self.max_interval:
            raise ValueError("minInterval is longer than maxInterval")

    def wait_after(self, failures: int) -> timedelta:
        from random import random

        return self.min_interval + (self.max_interval - self.min_interval) * random()


Retry = ConstantRetry | ExponentialRetry | RandomRetry


Fallback = Annotated[Literal["WAIT", "FAIL", "CANCEL"], "What to do while the group has no worker."]


class WorkerGroup(Model):
    key: Annotated[Later[str] | None, "The name of the group of workers."] = None
    fallback: Fallback = "WAIT"


class WorkerSelector(Model):
    tags: Annotated[list[str], "The tags that name the group of workers.", VERBATIM] = []
    match: Annotated[
        Literal["ALL", "ANY"], "The group is named by all the tags, sorted and joined by +, or by the first.", VERBATIM
    ] = "ALL"
    fallback: Annotated[Fallback, VERBATIM] = "FAIL"

    def group(self) -> WorkerGroup | None:
        tags = sorted(self.tags) if self.match == "ALL" else self.tags[:1]
        return WorkerGroup(key=Later("+".join(tags)), fallback=self.fallback) if tags else None


class TaskCache(Model):
    enabled: Annotated[bool, "Reuse the outputs of an earlier run that had the same properties."]
    ttl: Annotated[timedelta | None, "How long a result may be reused."] = None


class CommonOptions(Model):
    unsupported: ClassVar[tuple[str, ...]] = ("version",)
    obsolete = {"assets": "only Kestra's Enterprise Edition keeps a catalogue of assets"}

    id: Annotated[str, "A name that is unique in the flow.", TASK_ID]
    type: Annotated[str, "What to run, by its full name."]
    description: Annotated[str | None, "A note for readers, in Markdown."] = None
    disabled: Annotated[bool, "Leave this out, as if it were not written."] = False
    log_level: Annotated[Level, "Drop log lines under this level.", Formerly("minLogLevel")] = Level.TRACE


class TaskOptions(CommonOptions):
    log_to_file: Annotated[bool, "Send the log to a stored file instead."] = False
    worker_group: Annotated[WorkerGroup | None, "Run on a remote worker of this group."] = None
    worker_selector: Annotated[WorkerSelector | None, "Kestra 2.0's way to name a worker group."] = None
    retry: Annotated[Retry | None, "Try again after a failure. On a flowable, it applies to each child."] = None
    timeout: Annotated[Later[timedelta] | None, "Fail an attempt that takes longer than this."] = None
    run_if: Annotated[Later[str] | None, "Skip the task unless this is true.", Formerly("when")] = None
    allow_failure: Annotated[bool, "End as WARNING instead of FAILED, and go on."] = False
    allow_warning: Annotated[bool, "End as SUCCESS instead of WARNING."] = False
    task_cache: Annotated[TaskCache | None, "Reuse an earlier result instead of running."] = None


class TriggerOptions(CommonOptions):
    unsupported = ("logToFile", "workerGroup", "workerSelector")

    fail_on_trigger_error: Annotated[bool, "Record a FAILED execution when a poll fails."] = False
    labels: Annotated[Later[Labels] | None, "Labels for the executions that it starts.", USER_LABELS] = None
    conditions: Annotated[
        Later[list[Condition]] | None, "Fire only if all of these hold.", Formerly("scheduleConditions")
    ] = None
    when: Annotated[Later[str] | None, "Fire only if this expression is true."] = None
    stop_after: Annotated[list[State], "Switch the trigger off after an execution ends in one of these states."] = []
    allow_concurrent: Annotated[bool, "Fire even while its last execution is under way."] = False
