"""Running an execution again: restart, replay, and the retry that makes a new execution.

Each only edits the stored task runs. The executor then reads back those that are left finished, and runs the rest.
"""

from collections.abc import Iterator

from msgspec import structs

from engine.errors import FlowdeckError, did_you_mean
from engine.execution.engine import CORRELATION_LABEL, Engine
from engine.execution.launch import Launch, Refusal, admit, take_inputs
from engine.execution.run import Run
from engine.model.data import new_id
from engine.model.document import Document
from engine.model.records import PASSED, Execution, RunOptions, State, TaskRun
from engine.store.executions import Stored

RESTARTABLE = (State.FAILED, State.CANCELLED)


def restart(engine: Engine, execution_id: str) -> Run:
    """Continue a failed execution under its own id, from the tasks that did not pass."""
    store = engine.workspace.store
    engine.journal.commit()
    with store.database.transaction():
        stored = store.executions.unsealed(execution_id)
        execution = stored.execution
        if execution.owner is not None or execution.state not in RESTARTABLE:
            has_ended = execution.owner is None
            hint = f"run it again with: flowdeck replay {execution_id}" if has_ended else "wait for it, or kill it"
            raise FlowdeckError(
                f"only a failed execution can be restarted, and this one is {execution.state}", hint=hint
            )
        document = engine.find_flow(execution.namespace, execution.flow_id, execution.revision)
        admit(document, execution.options, engine.workspace.settings)
        store.executions.amend(execution_id, lambda record: setattr(record, "owner", engine.lock.id))
        store.signals.discard(execution_id)
    kept = _reopen(stored.task_runs, {each.number for each in stored.task_runs if each.state not in PASSED}, engine)
    execution.labels["system.restarted"] = "true"
    execution.error, execution.outputs, execution.not_before = None, {}, None
    execution.enter(State.RESTARTED, engine.clock.now())
    run = Run(engine, document, Stored(execution, kept, stored.secrets))
    run.skip_numbers(len(stored.task_runs) and stored.task_runs[-1].number + 1)
    run.recorder.discard({each.number for each in stored.task_runs} - {each.number for each in kept})
    return _set_going(run)


def replay(
    engine: Engine,
    execution_id: str,
    *,
    start: str | int | None = None,
    document: Document | None = None,
    options: RunOptions | None = None,
    inputs: dict[str, object] | None = None,
) -> Run:
    """A new execution that keeps what came before `start`: a task's id, or a task run's number.

    It runs `document`, or else the revision that the earlier execution ran. `inputs` replace the earlier ones.
    """
    engine.journal.commit()
    stored = engine.workspace.store.executions.unsealed(execution_id)
    earlier = stored.execution
    document = document or engine.find_flow(earlier.namespace, earlier.flow_id, earlier.revision)
    if options is None and earlier.options:
        options = RunOptions(runner=earlier.options.runner, mocks=earlier.options.mocks)
    admit(document, options, engine.workspace.settings)
    kept = [] if start is None else _before(stored.task_runs, start, document, engine)
    labels = {key: value for key, value in earlier.labels.items() if key != "system.restarted"}
    run = _follow(engine, document, stored, labels | {"system.replay": "true"}, options)
    run.foresee_secrets()
    if inputs is not None or document.source.text != engine.workspace.store.revisions.source(
        earlier.namespace, earlier.flow_id, earlier.revision
    ):
        known = {each.id.partition(".")[0] for each in document.flow.inputs}
        given = {name: value for name, value in earlier.inputs.items() if name in known}
        try:
            take_inputs(run, Launch(inputs=given | (inputs or {})))
        except Refusal as refusal:
            raise refusal.masked(run.masker) from None
    run.execution.revision = engine.revision_of(document)
    for task_run in kept:
        task_run.id = new_id()
        if task_run.state in PASSED:
            task_run.source = "reuse"
    notices, run = run.notices, Run(engine, document, Stored(run.execution, kept, run.masker.values))
    run.notices = notices
    return _set_going(run)


def retry_as_new(run: Run) -> Run:
    """The next execution under `behavior: CREATE_NEW_EXECUTION`."""
    earlier, engine = run.execution, run.engine
    successor = _follow(engine, run.document, Stored(earlier, [], run.masker.values), earlier.labels, earlier.options)
    execution = successor.execution
    execution.origin, execution.parent_id, execution.depth = earlier.origin, earlier.parent_id, earlier.depth
    execution.not_before = earlier.memory["retryAt"]
    execution.memory["attempt"] = earlier.memory.get("attempt", 1) + 1
    execution.memory["firstStarted"] = earlier.memory.get("firstStarted", earlier.started)
    earlier.successor_id = execution.id
    return _set_going(successor)


def _follow(
    engine: Engine, document: Document, stored: Stored, labels: dict[str, str], options: RunOptions | None
) -> Run:
    earlier = stored.execution
    labels = {CORRELATION_LABEL: earlier.id} | labels
    launch = Launch(
        labels=labels, trigger_id=earlier.trigger_id, trigger=earlier.trigger, options=options, secrets=stored.secrets
    )
    run = engine.prepare(document, launch)
    execution: Execution = run.execution
    execution.inputs, execution.original_id = earlier.inputs, earlier.original_id or earlier.id
    return run


def _set_going(run: Run) -> Run:
    for task_run in run.task_runs.values():
        run.save(task_run)
    run.engine.set_going(run)
    return run


def _reopen(task_runs: list[TaskRun], again: set[int], engine: Engine) -> list[TaskRun]:
    """Reopen the task runs in `again`, and drop the handlers that followed them. What is under a passed one stays."""
    now = engine.clock.now()
    kept: list[TaskRun] = []
    reopened: set[int | None] = {None}
    dropped: set[int | None] = set()
    failed_items = {(each.parent, each.iteration) for each in task_runs if each.number in again and not each.is_handler}
    for task_run in task_runs:
        is_exposed = task_run.parent in reopened
        # A Loop's handlers belong to one iteration each.
        follows_failure = task_run.iteration is None or (task_run.parent, task_run.iteration) in failed_items
        if task_run.parent in dropped or (is_exposed and task_run.is_handler and follows_failure):
            dropped.add(task_run.number)
            continue
        if is_exposed and task_run.number in again:
            reopened.add(task_run.number)
            if task_run.attempts and task_run.attempts[-1].ended is None:
                task_run.attempts[-1].enter(State.KILLED, now)
            task_run.memory.pop("retryAt", None)
            task_run.memory["restartedAfter"] = len(task_run.attempts)
            task_run.error = task_run.source = task_run.folder = None
            task_run.enter(State.RESTARTED, now)
        kept.append(task_run)
    return kept


def _before(task_runs: list[TaskRun], start: str | int, document: Document, engine: Engine) -> list[TaskRun]:
    """The task runs that do not follow from `start`, with the flowables around it reopened."""
    by_number = {each.number: each for each in task_runs}
    first = (
        by_number.get(start)
        if isinstance(start, int)
        else next((each for each in task_runs if each.task_id == start), None)
    )
    if first:
        chain = [first]
        while (parent := chain[-1].parent) is not None:
            chain.append(by_number[parent])
        dropped = {first.number} | {
            each.number
            for link in chain
            for each in task_runs
            if each.parent == link.parent and _follows(each, link, document)
        }
        around = {link.number for link in chain[1:]}
    elif spec := document.tasks_by_id.get(str(start)):
        # It never ran, so only the text can tell what comes after it.
        later = {each.id for each in document.tasks[document.tasks.index(spec) :]}
        ancestors = {each.id for each in spec.ancestors()}
        dropped = {each.number for each in task_runs if each.task_id in later}
        around = {each.number for each in task_runs if each.task_id in ancestors}
    else:
        raise FlowdeckError(f'the flow has no task "{start}"', hint=did_you_mean(str(start), document.tasks_by_id))
    kept = list(_without(task_runs, dropped, document))
    if first and first.is_handler:  # the failure that led to the handler must stand, or it would not be reached
        kept = [structs.replace(each, is_handler=False) for each in kept]
        return _reopen(kept, around, engine)
    return _reopen(kept, around | {each.number for each in kept if each.state not in PASSED}, engine)


def _follows(task_run: TaskRun, sibling: TaskRun, document: Document) -> bool:
    """The times decide only among tasks that may run together, since the clock may have been set back."""
    spec = document.tasks_by_id.get(sibling.task_id)
    layout = getattr(spec and spec.parent and spec.parent.kind, "layout", "sequence")
    in_order = layout in ("sequence", "choice") and task_run.iteration == sibling.iteration
    return task_run.number > sibling.number and (in_order or task_run.started >= (sibling.ended or sibling.started))


def _without(task_runs: list[TaskRun], dropped: set[int], document: Document) -> Iterator[TaskRun]:
    """Also leaves out those of top-level tasks that the flow no longer has."""
    for task_run in task_runs:
        is_gone = task_run.parent is None and task_run.task_id not in document.tasks_by_id
        if is_gone or task_run.number in dropped or task_run.parent in dropped:
            dropped.add(task_run.number)
        else:
            yield task_run
