"""Webhooks. The key is all that guards one, so nothing is read or told before it has matched."""

import time
from collections.abc import Iterable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from app.server.answers import HttpError, json_answer
from app.server.guard import is_same_secret
from app.server.service import Service, service_of
from engine.errors import FlowdeckError
from engine.execution.kestra_json import execution_json
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.expressions import parse_json, to_json
from engine.model.records import Execution, State
from engine.plugins.core.trigger.webhook import Webhook
from engine.scheduling.active import ActiveTrigger
from engine.scheduling.conditions import Occasion
from engine.scheduling.launches import bare_launch, launch_for, off_loop_if
from engine.store.database import StoreError
from engine.store.recorder import masked

JSON_DEPTH = 100
WRONG_KEYS = 100  # from one address to one flow; after these, ten a second
_WRONG_KEYS_A_SECOND = 10
_ANSWERED = ("tenantId", "id", "namespace", "flowId", "flowRevision", "trigger", "outputs", "labels", "state")
_CREDENTIAL_HEADERS = ("authorization", "proxy-authorization", "cookie", "x-api-key")


class Guesses:
    """Slows the guessing of keys, without letting a guesser shut out other callers."""

    def __init__(self) -> None:
        self._clear_at: dict[tuple[str, ...], float] = {}

    def check(self, who: tuple[str, ...]) -> None:
        if self._clear_at.get(who, 0) - time.monotonic() > WRONG_KEYS / _WRONG_KEYS_A_SECOND:
            raise HttpError(429, "too many wrong keys", hint="try again later")

    def count(self, who: tuple[str, ...]) -> None:
        now = time.monotonic()
        self._clear_at[who] = max(self._clear_at.pop(who, now), now) + 1 / _WRONG_KEYS_A_SECOND
        if len(self._clear_at) > 10_000:
            del self._clear_at[next(iter(self._clear_at))]


_guesses = Guesses()


async def call_webhook(request: Request) -> Response:
    if request.method == "HEAD":  # as from a chat program that previews a link
        raise HttpError(405, "a webhook takes GET, POST or PUT")
    service = service_of(request)
    trigger = await _find(service, request)
    service.admit(trigger.document)
    body = await request.body()
    variables = {
        "body": _parsed(body),
        "headers": _by_name(request.headers.items()),
        "parameters": _by_name(request.query_params.multi_items()),
    }
    run = await _start(service, trigger, variables, len(body))
    webhook: Webhook = trigger.spec.properties
    if not webhook.wait:
        return json_answer(_for_caller(masked(run.execution, run.masker)))
    return _final_answer(webhook, await service.outcome(run))


async def _find(service: Service, request: Request) -> ActiveTrigger:
    name = request.path_params["namespace"], request.path_params["flow_id"]
    who = request.client.host if request.client else "", *name
    _guesses.check(who)
    if service.is_draining:
        raise HttpError(503, "the server is shutting down")
    for trigger in await service.scheduler.webhooks_of(*name):
        if await _has_key(trigger, request.path_params["key"]):
            return trigger
    _guesses.count(who)
    raise HttpError(404, "there is no such webhook", hint="check its key, and that it is enabled: flowdeck triggers")


async def _has_key(trigger: ActiveTrigger, given: str) -> bool:
    later = trigger.spec.properties.key
    if not isinstance(key := later.value, str):
        context = trigger.context()
        try:
            key = await off_loop_if(trigger.document.may_block, context.resolve, later)
        except FlowdeckError as error:
            trigger.report(error, context)
            return False
    return is_same_secret(given.encode(), key.encode())


async def _start(service: Service, trigger: ActiveTrigger, variables: dict[str, Any], size: int) -> Run:
    spec, options = trigger.spec, trigger.spec.options
    has_expressions = options.conditions or options.when or options.labels or spec.properties.inputs
    context = trigger.context(variables) if has_expressions else None

    def render() -> Launch:
        if context is None:
            return bare_launch(spec, variables)
        if not Occasion(context).allows(options):
            raise HttpError(409, "the trigger's conditions are not met")
        return launch_for(Occasion(context), spec, variables)

    try:
        launch = await off_loop_if(trigger.document.may_block, render)
        launch.secrets += [
            value for name in _CREDENTIAL_HEADERS for value in variables["headers"].get(name, ()) if value
        ]
        run = await service.start(trigger.document, launch, size)
    except (HttpError, StoreError):
        raise
    except FlowdeckError as error:
        trigger.report(error, context)
        # The reason quotes the flow, which a caller who has only the key is not to read.
        raise HttpError(
            409, "the flow cannot start with this request", hint="see why with: flowdeck triggers"
        ) from None
    trigger.report(None)
    if options.stop_after:
        trigger.fired(run)
    return run


def _final_answer(webhook: Webhook, run: Run) -> Response:
    execution = masked(run.execution, run.masker)
    if execution.ended is None:  # paused, or left for the next server
        return json_answer(_for_caller(execution), 202)
    status = 500 if execution.state is State.FAILED else 200
    if webhook.response_code:
        try:
            status = run.context().resolve(webhook.response_code)
        except FlowdeckError as error:
            run.log.error(f"responseCode: {error}")
            status = 500
    if status in (204, 304):
        return Response(status_code=status)
    if not webhook.return_outputs:
        return json_answer(_for_caller(execution), status)
    return Response(to_json(execution.outputs), status, media_type=webhook.response_content_type)


def _for_caller(execution: Execution) -> dict[str, Any]:
    """As in Kestra, a caller who has only the key reads neither the flow's inputs nor why it failed."""
    return {key: value for key, value in execution_json(execution).items() if key in _ANSWERED}


def _parsed(body: bytes) -> Any:
    text = body.decode("utf-8-sig", errors="replace")
    if not text.lstrip().startswith(("{", "[")):
        return text or None
    try:
        parsed = parse_json(text)
    except FlowdeckError:
        return text
    level = [parsed]
    for _ in range(JSON_DEPTH if body.count(b"[") + body.count(b"{") > JSON_DEPTH else 0):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    if level and level[0] is not parsed:
        raise HttpError(413, f"the JSON is nested more than {JSON_DEPTH} deep")
    return parsed


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return values


ROUTES = [
    Route("/api/executions/webhook/{namespace}/{flow_id}/{key:path}", call_webhook, methods=["GET", "POST", "PUT"])
]
