"""The server's life: listening, serving, and draining at a signal."""

import asyncio
import errno
import gc
import resource
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.exceptions import HTTPException
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from app.server import control, executions, files, flows, kv, logs, monitoring, webhooks
from app.server.answers import HttpError
from app.server.guard import Guard
from app.server.service import POLL_SECONDS, Service
from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.run import Run
from engine.model.records import State
from engine.scheduling.active import log
from engine.scheduling.alarm_clock import AlarmClock
from engine.scheduling.scheduler import Scheduler
from engine.workspace import Workspace

ROUTES = [route for module in (webhooks, executions, logs, flows, files, kv, monitoring) for route in module.ROUTES]
_CLOSE_SECONDS = 3


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours: HTTP stays up while executions drain, for the callers that wait for them."""
        yield

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is most of what an idle server would spend."""
        await self.closing.wait()

    closing: asyncio.Event


async def serve(workspace: Workspace, host: str, port: int, drain_seconds: float) -> None:
    token = control.api_token(workspace)
    _allow_many_files()
    with _listen(host, port) as listener:
        url = control.address(host, listener.getsockname()[1])
        async with Engine(workspace, AlarmClock()) as engine:
            signals: asyncio.Queue[int] = asyncio.Queue()
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number is signal.SIGTERM or signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    engine.loop.add_signal_handler(number, signals.put_nowait, number)
            service = Service(engine, Scheduler(engine))
            await service.scheduler.start()
            gc.freeze()
            gc.set_threshold(10_000, 10, 10)
            http = _http_server(service, token)
            serving = asyncio.create_task(http.serve([listener]))
            with control.announced(workspace, url):
                role = "" if service.scheduler.is_leading else "; another server fires them, and this one stands by"
                log.info(
                    "serving %s at %s, with %d triggers%s", workspace.root, url, len(service.scheduler.triggers), role
                )
                await signals.get()
                await _drain(service, signals, drain_seconds)
                service.is_closing = True
                http.closing.set()
                await serving
                await _leave_unfinished(engine)
    log.info("stopped")


def _http_server(service: Service, token: str) -> _HttpServer:
    router = Router(ROUTES, redirect_slashes=False)

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = service
        try:
            await router(scope, receive, send)
        except HTTPException as error:
            hint = "docs/server.md lists the routes that flowdeck has" if error.status_code == 404 else None
            raise HttpError(error.status_code, error.detail, hint=hint) from None

    config = uvicorn.Config(
        Guard(routed, service, token),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,  # a webhook's address holds its key
        server_header=False,
        timeout_graceful_shutdown=_CLOSE_SECONDS,
    )
    server = _HttpServer(config)
    server.closing = asyncio.Event()
    return server


async def _drain(service: Service, signals: "asyncio.Queue[int]", seconds: float) -> None:
    """Start nothing more, and give what runs some time to end. A second signal cuts that short."""
    engine = service.engine
    service.is_draining = True
    await service.scheduler.stop()
    if engine.runs:
        log.info(
            "waiting up to %g s for %d executions; signal again to leave them to the next server",
            seconds,
            len(engine.runs),
        )
    deadline = engine.loop.time() + seconds
    while signals.empty() and engine.loop.time() < deadline and not all(map(_only_waits, engine.runs.values())):
        await asyncio.sleep(POLL_SECONDS)
    await _leave_unfinished(engine)


def _only_waits(run: Run) -> bool:
    execution = run.execution
    is_early = (execution.not_before or 0) > run.engine.clock.now()
    if execution.state in (State.PAUSED, State.BREAKPOINT) or is_early:
        return True
    if execution.state is State.QUEUED:  # if its turn comes while others drain, it is waited for from then on
        return True
    return bool(run.subflows) and all(each.execution.state is State.PAUSED for each in run.subflows)


async def _leave_unfinished(engine: Engine) -> None:
    if engine.runs:
        log.info("%d executions are left for the next server", len(engine.runs))
    engine.stop_all(None)
    await engine.drain()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        reason = "the port is in use" if is_taken else getattr(error, "strerror", None) or error
        raise FlowdeckError(f"cannot listen on {host}:{port}: {reason}", hint="choose another with --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # which each connection inherits
    return listener


def _allow_many_files() -> None:
    """The usual 256 or 1,024 would run out before the limit on open requests is reached."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(8192, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
