"""Health, and metrics for Prometheus."""

import time
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from app.server.answers import json_answer
from app.server.service import service_of
from engine.execution.context import in_thread
from engine.expressions import to_json


async def health(request: Request) -> Response:
    service = service_of(request)
    service.store.database.version()  # raises, and so answers 503, if the store cannot be read
    is_down = service.is_draining and not request.scope["path"].endswith("liveness")
    return json_answer({"name": "flowdeck", "status": "DOWN" if is_down else "UP"}, 503 if is_down else 200)


async def ping(request: Request) -> Response:
    return PlainTextResponse("pong")


def _metric(name: str, kind: str, meaning: str, samples: Iterable[tuple[dict[str, str], float]]) -> str:
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
    for labels, value in samples:
        pairs = ",".join(f"{key}={to_json(text)}" for key, text in labels.items())
        lines.append(f"{name}{{{pairs}}} {value}" if pairs else f"{name} {value}")
    return "\n".join(lines) + "\n"


async def metrics(request: Request) -> Response:
    service = service_of(request)
    scheduler = service.scheduler
    sql = "SELECT namespace, flow_id, state, count(*), total(ended - started) FROM executions GROUP BY 1, 2, 3"
    rows = await in_thread(service.reader.database.query, sql)
    groups = [({"namespace": row[0], "flow_id": row[1], "state": row[2]}, row[3], row[4]) for row in rows]
    failing = (({"trigger": key}, int(bool(each.state.error))) for key, each in sorted(scheduler.triggers.items()))
    invalid = sum(bool(served.problem) for served in scheduler.catalogue.flows.values())
    answers = (({"status": str(status)}, count) for status, count in sorted(service.answers.items()))
    parts = [
        _metric("flowdeck_executions", "gauge", "Executions in the store.", ((row[0], row[1]) for row in groups)),
        _metric("flowdeck_execution_seconds", "gauge", "Their total duration.", ((row[0], row[2]) for row in groups)),
        _metric(
            "flowdeck_executions_here", "gauge", "Executions that this server runs.", [({}, len(service.engine.runs))]
        ),
        _metric("flowdeck_trigger_failing", "gauge", "1 if an enabled trigger's latest try failed.", failing),
        _metric("flowdeck_invalid_flows", "gauge", "Flows with triggers whose file is not usable.", [({}, invalid)]),
        _metric("flowdeck_leader", "gauge", "1 if this server fires the triggers.", [({}, int(scheduler.is_leading))]),
        _metric("flowdeck_http_answers_total", "counter", "HTTP answers, by status.", answers),
        _metric("process_cpu_seconds_total", "counter", "CPU time used.", [({}, time.process_time())]),
        _metric("process_start_time_seconds", "gauge", "When the server started.", [({}, service.started)]),
    ]
    return PlainTextResponse("".join(parts), media_type="text/plain; version=0.0.4")


ROUTES = [
    *(Route(f"/health{part}", health) for part in ("", "/liveness", "/readiness")),
    Route("/ping", ping),
    Route("/prometheus", metrics),
    Route("/metrics", metrics),
]
