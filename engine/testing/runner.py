"""Running a test's cases, each in a throwaway store and on a virtual clock."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.expressions import map_texts
from engine.model.data import new_id
from engine.model.document import Document
from engine.model.kv_values import type_of
from engine.model.problems import Source
from engine.model.records import Mock, RunOptions, State, mock_key
from engine.testing.assertions import failures_of
from engine.testing.suite import Case, Fixtures, read_suite
from engine.testing.virtual_clock import VirtualClock
from engine.workspace import Workspace

DEFAULT_SECONDS = 300.0


class Outcome(Struct):
    """One case's result. A file that cannot be read has a single one, with no `case`."""

    path: Path
    suite: str
    case: str
    failures: list[str] = []
    is_skipped: bool = False
    seconds: float = 0.0


def run_file(workspace: Workspace, path: Path, only: str = "", seconds: float = DEFAULT_SECONDS) -> Iterator[Outcome]:
    """Run the cases whose id holds `only`, each for at most `seconds`. It blocks, and has an event loop of its own."""
    try:
        source = Source.read(path)
        suite, problems = read_suite(source)
        if suite is None:
            places = ((source.position(each.start), FlowdeckError(each.message, hint=each.hint)) for each in problems)
            yield Outcome(
                path, path.stem, "", [f"{path.name}:{line}:{column}: {why}" for (line, column), why in places]
            )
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
                failures = asyncio.run(_run_case(throwaway, document, case, seconds))
            except FlowdeckError as error:
                failures = [str(error)]
            finally:
                throwaway.close()
        yield Outcome(path, suite.id, case.id, failures, seconds=time.monotonic() - started)


async def _run_case(workspace: Workspace, document: Document, case: Case, seconds: float) -> list[str]:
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
        while run.successor:
            run = run.successor
        failures = []
        if (state := run.execution.state) is not case.expected_state:
            cause = f" ({run.execution.error})" if run.execution.error else ""
            failures.append(f"the execution's state\n  expected: {case.expected_state}\n  seen:     {state}{cause}")
        for assertion in case.assertions:
            failures += failures_of(assertion, run.context(), files=files)
        return [run.masker.mask(failure) for failure in failures]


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
