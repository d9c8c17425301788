"""What running a flow leaves behind. Times are seconds since the epoch; values are data (see `data.py`).

These are stored by field name: add fields with defaults, and rename one only with a migration of the store.
"""

from enum import IntEnum, StrEnum
from typing import Any, Literal

from msgspec import Struct


class State(StrEnum):
    CREATED = "CREATED"
    SUBMITTED = "SUBMITTED"
    QUEUED = "QUEUED"
    RESTARTED = "RESTARTED"
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    BREAKPOINT = "BREAKPOINT"
    RETRYING = "RETRYING"
    KILLING = "KILLING"
    SUCCESS = "SUCCESS"
    WARNING = "WARNING"
    FAILED = "FAILED"
    KILLED = "KILLED"
    CANCELLED = "CANCELLED"
    SKIPPED = "SKIPPED"
    RETRIED = "RETRIED"
    RESUBMITTED = "RESUBMITTED"

    @property
    def is_terminal(self) -> bool:
        return self in TERMINAL


PASSED = frozenset((State.SUCCESS, State.WARNING, State.SKIPPED))
"""The ends after which a flow goes on."""

TERMINAL = PASSED | {State.FAILED, State.KILLED, State.CANCELLED, State.RETRIED, State.RESUBMITTED}


class Level(IntEnum):
    TRACE = 0
    DEBUG = 1
    INFO = 2
    WARN = 3
    ERROR = 4


class Stateful(Struct, kw_only=True, omit_defaults=True):
    """`history` holds each state with the time at which it was entered."""

    history: list[tuple[State, float]]

    @property
    def state(self) -> State:
        return self.history[-1][0]

    @property
    def started(self) -> float:
        return self.history[0][1]

    @property
    def ended(self) -> float | None:
        state, time = self.history[-1]
        return time if state in TERMINAL else None

    def duration(self, now: float) -> float:
        return max((self.ended or now) - self.started, 0.0)

    def enter(self, state: State, time: float) -> None:
        if state is not self.history[-1][0]:
            self.history.append((state, time))


class Attempt(Stateful, kw_only=True):
    """One try of a task run. On a remote `worker`, it is SUBMITTED while it waits in the queue."""

    error: str | None = None
    log_file: str | None = None
    worker: str | None = None


class Metric(Struct, omit_defaults=True):
    """A timer's value is in seconds."""

    name: str
    type: Literal["counter", "timer", "gauge"]
    value: float
    tags: dict[str, str] = {}


class TaskRun(Stateful, kw_only=True):
    id: str
    number: int  # its place in the order of creation
    task_id: str
    address: str  # the task's id and its iteration in each enclosing loop: the same in every replay
    parent: int | None = None  # the number of the enclosing flowable's run
    value: str | None = None  # on the direct children of a loop
    iteration: int | None = None
    in_loop: bool = False  # inside an iteration of 2.0's Loop, whose outputs are its own
    is_handler: bool = False  # under `errors`, `finally` or `afterExecution`
    attempts: list[Attempt] = []
    outputs: dict[str, Any] = {}
    error: str | None = None
    rendered: dict[str, str] = {}  # each template of the last attempt, and what it rendered to
    metrics: list[Metric] = []
    memory: dict[str, Any] = {}  # decisions that are never made twice: a branch, a loop's values, a deadline
    variables: dict[str, Any] = {}  # the changes that it made to `vars`; None unsets one
    source: Literal["mock", "cache", "reuse"] | None = None  # where its result came from, if it did not run
    folder: str | None = None  # its working folder, while the debugger holds it

    def cut_short(self, state: State, time: float, error: str | None = None) -> None:
        """End a task run that nothing is running any more."""
        self.error, self.folder = error or self.error, None
        self.enter(state, time)
        if self.attempts and self.attempts[-1].ended is None:
            self.attempts[-1].enter(state, time)


class Mock(Struct, omit_defaults=True):
    """What a task ends with, instead of running."""

    state: State = State.SUCCESS
    outputs: dict[str, Any] = {}


def mock_key(task_id: str, value: str | None) -> str:
    """A mock is for every run of a task or, as `load[02]`, for one value of its nearest loop."""
    return task_id if value is None else f"{task_id}[{value}]"


class Breakpoint(Struct, omit_defaults=True):
    """Stop before a task: always, for one loop value, or when an expression is true."""

    value: str | None = None
    condition: str | None = None


class RunOptions(Struct, omit_defaults=True):
    """How an execution was asked to run, beyond its inputs. Mocks and breakpoints are by task id."""

    runner: Literal["process", "docker"] | None = None
    mocks: dict[str, Mock] = {}
    breakpoints: dict[str, Breakpoint] = {}
    stop_on_failure: bool = False
    stop_after: str | None = None  # hold before whatever follows this task
    only: str | None = None  # end once this task has run


Origin = Literal["hand", "trigger", "api"]


class Execution(Stateful, kw_only=True):
    id: str
    namespace: str
    flow_id: str
    revision: int
    origin: Origin = "hand"  # a subflow has its parent's; only what nobody attends is resumed after a crash
    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    labels: dict[str, str] = {}
    trigger_id: str | None = None
    trigger_type: str | None = None
    trigger: dict[str, Any] | None = None  # what the flow reads as `trigger`
    parent_id: str | None = None  # the execution that started it as a subflow
    original_id: str | None = None  # the first of the executions that it replays or retries
    successor_id: str | None = None  # the execution that retries it
    depth: int = 0  # how many subflow calls lead to it
    not_before: float | None = None
    error: str | None = None  # why it did not succeed, in one line
    options: RunOptions | None = None
    memory: dict[str, Any] = {}
    generation: int = 0  # grows whenever task runs are discarded, so that readers start afresh
    owner: str | None = None  # the engine at work on it; None once nothing more will run

    @property
    def flow_name(self) -> str:
        return f"{self.namespace}.{self.flow_id}"
