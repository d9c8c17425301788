"""Asking for an execution, and the reasons for which one is refused before it exists."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from engine.errors import FlowdeckError, LimitError, did_you_mean
from engine.execution.inputs import Resolved, accept_inputs, resolve_inputs
from engine.execution.placement import is_remote
from engine.extras import require_extra
from engine.masking import Masker
from engine.model.document import Document, maps_under
from engine.model.problems import Problem
from engine.model.reader import anchor_of
from engine.model.records import Origin, RunOptions
from engine.model.specs import Spec, TaskSpec
from engine.workspace.settings import Settings

if TYPE_CHECKING:
    from engine.execution.run import Run

_CALL_DEPTH = 3  # Kestra's limit, which is low because each input of a flow may multiply the calls


class Launch(Struct, kw_only=True):
    """Inputs are text or data; see `resolve_inputs` for files. A subflow takes its origin from its `parent`."""

    inputs: dict[str, Any] = {}
    labels: dict[str, str] = {}
    origin: Origin = "hand"
    trigger_id: str | None = None
    trigger: dict[str, Any] | None = None
    options: RunOptions | None = None
    id: str | None = None  # chosen ahead, by a caller that must know it or has already stored files under it
    not_before: float | None = None
    secrets: list[str] = []  # values in the inputs or the trigger that must be masked
    parent: "Run | None" = None


class Refusal(FlowdeckError):
    """The flow or its inputs are not fit to run. No execution was made."""

    def __init__(self, document: Document, problems: Sequence[Problem]) -> None:
        first = problems[0]
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        super().__init__(f"{document.place(first.start)}: {first.message}{more}", hint=first.hint)
        self.document, self.problems = document, problems

    def masked(self, masker: Masker) -> "Refusal":
        mask = masker.mask_error
        problems = [
            structs.replace(it, message=mask(it.message), hint=it.hint and mask(it.hint)) for it in self.problems
        ]
        return Refusal(self.document, problems)


def admit(document: Document, options: RunOptions | None, settings: Settings) -> None:
    """Refuse a flow that is invalid, or that needs what flowdeck lacks for a task which is not mocked."""
    if errors := document.errors:
        raise Refusal(document, errors)
    if document.flow.disabled:
        raise Refusal(document, [_problem(document, "disabled", "flow-disabled", "the flow is disabled", "enable it")])
    mocks = {key.partition("[")[0] for key in options.mocks} if options else set()
    for name in mocks - document.tasks_by_id.keys():
        raise FlowdeckError(f'there is no task "{name}" to mock', hint=did_you_mean(name, document.tasks_by_id))
    owned = {gap for spec in (*document.tasks, *document.flow.triggers) for gap in spec.gaps}
    blocking = [_as_error(problem, None) for problem in document.problems if problem.is_gap and problem not in owned]
    for spec in document.tasks:
        if (
            needs := spec.gaps or (() if is_remote(spec, document.flow, settings) else missing_extras(spec))
        ) and not _is_left_out(spec, mocks):
            blocking += [_as_error(problem, f"run without it: --mock {spec.id}") for problem in needs]
    if blocking:
        raise Refusal(document, blocking)


def missing_extras(spec: Spec) -> list[Problem]:
    problems = []
    for kind in spec.plugins:
        try:
            if kind.extra:
                require_extra(*kind.extra, kind.__name__)
        except FlowdeckError as error:
            place = spec.node.entries["type"]
            problems.append(Problem("error", "missing-extra", error.message, place.start, place.end, error.hint))
    return problems


def take_inputs(run: "Run", launch: Launch) -> None:
    """Resolve the inputs of a run that hasn't started, and make its flow's checks."""
    context, document = run.context(), run.document
    by_hand = launch.origin == "hand" and launch.parent is None
    is_called = launch.parent is not None and launch.parent.is_taking_inputs  # by subflow() in an input
    if launch.parent and is_called:
        _count_call(run, launch.parent)
    resolved = resolve_inputs(context, run.flow.inputs, launch.inputs, by_hand=by_hand)
    for each in resolved.values() if is_called else ():
        if limit := _limit_behind(each.error):
            raise limit  # as it is, or each level of a circle of subflow() calls would add its own place
    problems = [_input_problem(document, each, each.error, by_hand) for each in resolved.values() if each.error]
    for name in launch.inputs:
        if name not in resolved and not any(known.startswith(name + ".") for known in resolved):
            message, likely = f'the flow has no input "{name}"', did_you_mean(name, resolved)
            if by_hand:
                hint = likely or f"its inputs are: {', '.join(resolved) or 'none'}"
                problems.append(_problem(document, "inputs", "unknown-input", message, hint))
            else:
                run.notices.append(f"{message}, so its value is dropped" + (f"; {likely}" if likely else ""))
    if problems:
        raise Refusal(document, problems)
    run.execution.inputs = accept_inputs(context, resolved)
    if run.flow.checks and launch.origin != "trigger" and launch.parent is None:
        _make_checks(run)


def _count_call(run: "Run", caller: "Run") -> None:
    depth = run.execution.memory["callDepth"] = caller.execution.memory.get("callDepth", 0) + 1
    if depth > _CALL_DEPTH:
        hint = f"do the inputs of {run.flow.name} lead back to it?"
        raise LimitError(f"calls of subflow() in inputs are nested more than {_CALL_DEPTH} deep", hint=hint)


def _limit_behind(error: BaseException | None) -> LimitError | None:
    while error is not None and not isinstance(error, LimitError):
        error = error.__context__
    return error


def _make_checks(run: "Run") -> None:
    blocking = []
    for check in run.flow.checks:
        message, behavior = check.message, check.behavior
        try:
            if run.context().resolve_typed(check.condition) in (True, "true"):
                continue
        except FlowdeckError as error:
            message, behavior = f"a check cannot be made: {error}", "BLOCK_EXECUTION"
        if behavior == "BLOCK_EXECUTION":
            place = check.condition.node or run.document.root
            assert place is not None
            blocking.append(Problem("error", "failed-check", message, place.start, place.end))
        elif behavior == "FAIL_EXECUTION":
            run.execution.memory.setdefault("failedCheck", message)
        else:
            run.notices.append(message)
    if blocking:
        raise Refusal(run.document, blocking)


def _input_problem(document: Document, resolved: Resolved, error: FlowdeckError, by_hand: bool) -> Problem:
    assert document.root is not None
    names = (resolved.id, resolved.id.removesuffix(f".{resolved.declared.id}"))
    node = next(node for node in maps_under(document.root, "inputs") if (node.text("id") or node.text("name")) in names)
    hint = error.hint or (f"give one with: -i {resolved.id}=VALUE" if by_hand else None)
    place = anchor_of(node)
    return Problem("error", "invalid-input", f'input "{resolved.id}": {error.message}', place.start, place.end, hint)


def _problem(document: Document, key: str, code: str, message: str, hint: str) -> Problem:
    assert document.root is not None
    place = document.root.keys.get(key) or anchor_of(document.root)
    return Problem("error", code, message, place.start, place.end, hint)


def _as_error(problem: Problem, hint: str | None) -> Problem:
    return Problem("error", problem.code, problem.message, problem.start, problem.end, problem.hint or hint)


def _is_left_out(spec: TaskSpec, mocks: set[str]) -> bool:
    return any(each.options.disabled or each.id in mocks for each in (spec, *spec.ancestors()))
