"""Running a program as a local process, on the event loop alone."""

import asyncio
import fcntl
import os
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine.errors import TaskError
from engine.execution.context import RunContext, in_thread
from engine.runners.output import CHUNK_BYTES
from engine.runners.trees import MARK_VARIABLE, kill_group, kill_tree

Sink = Callable[[bytes], object]

_STRAGGLER_SECONDS = 0.3  # for a `tee` or the like to finish, once the script itself has
_HEAD_START = 0.003  # a script that has ended by then is read in one go, which saves waking for it three times
_FLOOD_BYTES = 4096
_FLOOD_PAUSE = 0.001  # lets a flood gather in the pipe, so that it is stored in few chunks
_serial = count()


class _Pipe:
    """A pipe from the child. `ended` is done when no process holds its other end any more."""

    def __init__(self, loop: asyncio.AbstractEventLoop, sink: Sink) -> None:
        self._loop, self._sink = loop, sink
        self._source, self.inlet = os.pipe()
        self._is_watched = False
        os.set_blocking(self._source, False)
        self.ended: asyncio.Future[None] = loop.create_future()

    def listen(self) -> None:
        if not self.ended.done():
            self._is_watched = True
            self._loop.add_reader(self._source, self._on_ready)

    def drain(self) -> bool:
        """Take what is there now, and tell whether that was the end."""
        # Bounded, since a background child may write for ever.
        for _ in range(8):
            if self.ended.done() or not self._read():
                break
        return self.ended.done()

    def close(self) -> None:
        if not self.ended.done():
            if self._is_watched:
                self._loop.remove_reader(self._source)
            os.close(self._source)
            self.ended.set_result(None)

    def _on_ready(self) -> None:
        if _FLOOD_BYTES <= self._read() < CHUNK_BYTES:
            with suppress(AttributeError, OSError):  # only Linux can enlarge a pipe
                fcntl.fcntl(self._source, fcntl.F_SETPIPE_SZ, CHUNK_BYTES)
            self._loop.remove_reader(self._source)
            self._loop.call_later(_FLOOD_PAUSE, self.listen)

    def _read(self) -> int:
        try:
            data = os.read(self._source, CHUNK_BYTES)
        except BlockingIOError:
            return 0
        if data:
            self._sink(data)
        else:
            self.close()
        return len(data)


async def run_process(
    context: RunContext,
    arguments: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    stdout: Sink,
    stderr: Sink,
    release_after: Callable[[], Awaitable[None]] | None = None,
) -> int:
    """Give the exit code, which is 128 + N after the signal N. Nothing that the program started outlives the call.

    Its input is empty or, with `release_after`, one blank line once that has been awaited.
    """
    loop, watchdog = asyncio.get_running_loop(), context.run.engine.watchdog
    mark = f"{watchdog.mark}{next(_serial)}."
    # Nothing is written to the third pipe: descendants inherit it, so its end shows that they have all gone.
    pipes = [_Pipe(loop, stdout), _Pipe(loop, stderr), _Pipe(loop, len)]
    try:
        process = _spawn(arguments, folder, {**env, MARK_VARIABLE: mark}, pipes, is_held=release_after is not None)
        watchdog.guard("group", str(process.pid))
        listening = loop.call_later(_HEAD_START, _listen_to, pipes)
        try:
            if release_after and process.stdin:
                with process.stdin, suppress(BrokenPipeError):
                    await release_after()
                    process.stdin.write(b"\n")
            await _exit_of(process, loop)
            if lingering := [pipe.ended for pipe in pipes if not pipe.drain()]:
                await asyncio.wait(lingering, timeout=_STRAGGLER_SECONDS)
        finally:
            listening.cancel()
            try:
                if not all(pipe.ended.done() for pipe in pipes) or process.poll() is None:
                    await asyncio.shield(in_thread(kill_tree, mark, process.pid))
            finally:
                kill_group(process.pid)
                code = process.wait()
                watchdog.release("group", str(process.pid))
    finally:
        for pipe in pipes:
            pipe.drain()
            pipe.close()
    return code if code >= 0 else 128 - code


async def capture(
    context: RunContext, arguments: Sequence[str], folder: Path, env: Mapping[str, str]
) -> tuple[int, bytes, str]:
    """Run a helper program, and give its exit code, its output and what it said on stderr."""
    out, errors = bytearray(), bytearray()
    code = await run_process(context, arguments, folder, env, out.extend, errors.extend)
    return code, bytes(out), errors.decode(errors="replace").strip()


def _listen_to(pipes: list[_Pipe]) -> None:
    for pipe in pipes:
        pipe.listen()


def _spawn(
    arguments: Sequence[str], folder: Path, env: dict[str, str], pipes: list[_Pipe], *, is_held: bool
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            arguments,
            cwd=folder,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE if is_held else subprocess.DEVNULL,
            stdout=pipes[0].inlet,
            stderr=pipes[1].inlet,
            pass_fds=[pipes[2].inlet],
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise TaskError(f'there is no "{error.filename}" on this machine', hint="install it, or mend PATH") from None
    except ValueError as error:
        raise TaskError(f"the command or its environment is not usable: {error}") from None
    finally:
        for pipe in pipes:
            os.close(pipe.inlet)


async def _exit_of(process: "subprocess.Popen[bytes]", loop: asyncio.AbstractEventLoop) -> None:
    try:
        handle = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # macOS, and Linux before 5.3
        await in_thread(process.wait)
        return
    exited: asyncio.Future[None] = loop.create_future()
    loop.add_reader(handle, lambda: None if exited.done() else exited.set_result(None))
    try:
        await exited
    finally:
        loop.remove_reader(handle)
        os.close(handle)
