"""Running a test's cases, each in a throwaway store and on a virtual clock."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Launch, Refusal
from engine.execution.run import Run
from engine.expressions import map_texts
from engine.model.data import new_id
from engine.model.document import Document
from engine.model.kv_values import type_of
from engine.model.problems import Source
from engine.model.records import Level, Mock, RunOptions, State, mock_key
from engine.testing.assertions import differences
from engine.testing.suite import Case, Fixtures, read_suite
from engine.testing.virtual_clock import VirtualClock
from engine.workspace import Workspace

DEFAULT_SECONDS = 300.0
_LOG_LINES, _LOG_WIDTH = 10, 300


class Outcome(Struct):
    """One case's result. A file that cannot be read has a single one, with no `case`."""

    path: Path
    suite: str
    case: str
    failures: list[str] = []
    is_skipped: bool = False
    seconds: float = 0.0

    @property
    def state(self) -> State:
        return State.SKIPPED if self.is_skipped else State.FAILED if self.failures else State.SUCCESS

    @property
    def name(self) -> str:
        return f"{self.suite}: {self.case}" if self.case else self.path.name


def tally(outcomes: Sequence[Outcome]) -> str:
    """`3 passed, 1 failed`."""
    failed, skipped = sum(bool(each.failures) for each in outcomes), sum(each.is_skipped for each in outcomes)
    return f"{len(outcomes) - failed - skipped} passed, {failed} failed" + (f", {skipped} skipped" if skipped else "")


def run_file(workspace: Workspace, path: Path, only: str = "", seconds: float = DEFAULT_SECONDS) -> Iterator[Outcome]:
    """Run the cases whose id holds `only`, each for at most `seconds`. It blocks, and has an event loop of its own."""
    try:
        source = Source.read(path)
        suite, problems = read_suite(source)
        if suite is None:
            errors = ((each.start, FlowdeckError(each.message, hint=each.hint)) for each in problems)
            yield Outcome(path, path.stem, "", [f"{_place(source, start)}: {error}" for start, error in errors])
            return
        document = workspace.flows.find(suite.namespace, suite.flow_id)
    except FlowdeckError as error:
        yield Outcome(path, path.stem, "", [str(error)])
        return
    for case in (case for case in suite.test_cases if only in case.id):
        if suite.disabled or case.disabled:
            yield Outcome(path, suite.id, case.id, is_skipped=True)
            continue
        started = time.monotonic()
        with TemporaryDirectory(prefix="flowdeck-test-") as folder:
            environment = workspace.environment | {"FLOWDECK_KEY": new_id()}
            throwaway = Workspace(workspace.root, environment, Path(folder).resolve() / "state")
            try:
                failures = asyncio.run(_run_case(throwaway, document, source, case, seconds))
            except Refusal as refusal:
                failures = [_explained(refusal)]
            except FlowdeckError as error:
                failures = [str(error)]
            finally:
                throwaway.close()
        yield Outcome(path, suite.id, case.id, failures, seconds=time.monotonic() - started)


def _place(source: Source, offset: int) -> str:
    assert source.path is not None
    return "{}:{}:{}".format(source.path.name, *source.position(offset))


def _explained(refusal: Refusal) -> str:
    """The engine's advice is for `flowdeck run`, whose options a test has as fixtures."""
    first = refusal.problems[0]
    hint = first.hint
    if first.is_gap:
        hint = "mock that task under fixtures.tasks"
    elif " -i " in (hint or ""):
        hint = None
    place = "fixtures.inputs" if first.code.endswith("-input") else _place(refusal.document.source, first.start)
    return str(FlowdeckError(f"{place}: {first.message}", hint=hint))


async def _run_case(workspace: Workspace, document: Document, source: Source, case: Case, seconds: float) -> list[str]:
    async with Engine(workspace, clock := VirtualClock()) as engine:
        files = _store_fixtures(workspace, document, case.fixtures)
        run: Run = await engine.start(document, _launch(engine, document, case.fixtures, files))
        try:
            async with asyncio.timeout(seconds):
                if not await clock.drive(engine):
                    raise FlowdeckError("the flow waits at a Pause", hint="mock that task under fixtures.tasks")
        except TimeoutError:
            raise FlowdeckError(
                f"the flow had not ended after {seconds:g} s", hint="does it retry without end?"
            ) from None
        engine.journal.commit()
        while run.successor:
            run = run.successor
        return [run.masker.mask(failure) for failure in _failures(run, source, case, files)]


def _failures(run: Run, source: Source, case: Case, files: dict[str, str]) -> Iterator[str]:
    """Each is a title above indented lines."""
    execution, unreached = run.execution, 0
    if is_derailed := execution.state is not case.expected_state:
        seen = f"{execution.state} ({execution.error})" if execution.error else execution.state
        lines = [f"expected: {case.expected_state}", f"seen:     {seen}", *_last_words(run)]
        yield "\n  ".join(["the execution's state", *lines])
    for assertion in case.assertions:
        try:
            lines = differences(assertion, run.context(), files=files)
        except FlowdeckError as error:
            # After a failure, every assertion on a later task would repeat that it has not run.
            unreached += is_derailed
            lines = [] if is_derailed else [f"cannot be evaluated: {error}"]
        if lines:
            yield "\n  ".join([f"{_place(source, assertion.start)}: {assertion.expression}", *lines])
    if unreached:
        yield f"{unreached} of the assertions cannot be evaluated on an execution that ended so"


def _last_words(run: Run) -> list[str]:
    """The end of the log of the task that failed, since the store goes with the case."""
    logs = run.engine.workspace.store.logs
    failed = {each.number for each in run.task_runs.values() if each.state is State.FAILED}
    chunks = [
        chunk for chunk in logs.chunks(run.execution.id) if chunk.task_run in failed and chunk.level >= Level.INFO
    ]
    text = b"\n".join(blob for _, blob in logs.texts(chunks[-_LOG_LINES:])).decode(errors="replace")
    lines = [line for line in text.splitlines() if line not in (run.execution.error or "")]
    return [f"log:      {line[:_LOG_WIDTH]}" for line in lines[-_LOG_LINES:]]


def _store_fixtures(workspace: Workspace, document: Document, fixtures: Fixtures) -> dict[str, str]:
    """Give the URI of each file, by name."""
    store = workspace.store
    for name, value in fixtures.kv.items():
        namespace, _, key = name.rpartition("/")
        store.kv.set(namespace or document.flow.namespace, key, value, type_of(value))
    for name, secret in fixtures.secrets.items():
        store.secrets.set(name, secret)
    files = {}
    for name, content in fixtures.files.items():
        (draft := workspace.state / "fixture").write_text(content, encoding="utf-8")
        files[name] = store.storage.put(draft, f"fixtures/{name}", move=True)
    return files


def _launch(engine: Engine, document: Document, fixtures: Fixtures, files: dict[str, str]) -> Launch:
    context = engine.prepare(document).context()

    def rendered(value: Any) -> Any:
        return map_texts(value, lambda text: context.render(text, files=files))

    trigger = fixtures.trigger
    mocks = {mock_key(each.id, each.value): Mock(State(each.state), rendered(each.outputs)) for each in fixtures.tasks}
    return Launch(
        inputs=rendered(fixtures.inputs),
        trigger_id=trigger.id if trigger else None,
        trigger=rendered(trigger.variables) if trigger else None,
        options=RunOptions(mocks=mocks),
        secrets=context.run.masker.values,
    )
