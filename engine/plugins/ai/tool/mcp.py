"""The tools of a Model Context Protocol server, which runs as a process, in a container, or behind an address."""

from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import NOT_EMPTY, Later
from engine.plugins.ai.assistant import Function, Tool
from engine.plugins.ai.endpoints import body_logs
from engine.plugins.ai.tool.mcp_session import HttpLink, PipeLink, functions_of
from engine.plugins.core.http.options import HttpOptions, Timeouts

_REAL_SERVER = "a server made with the protocol's Python SDK"


class _Piped(Tool):
    env: Annotated[Later[dict[str, str]], "The server's variables."] = Later({})
    log_events: Annotated[bool, "Log each message to and from the server, at DEBUG."] = False


class StdioMcpClient(_Piped, tag="io.kestra.plugin.ai.tool.StdioMcpClient"):
    """Start an MCP server on this machine, and let the model call its tools."""

    tested_with = _REAL_SERVER

    command: Annotated[Later[list[str]], "The program and its arguments, which can read `workingDir`.", NOT_EMPTY]

    async def open(self, context: RunContext, held: AsyncExitStack) -> list[Function]:
        from engine.plugins.ai.tool.mcp_servers import as_process

        command = context.resolve(self.command, workingDir=str(context.folder))
        env = context.resolve(self.env, workingDir=str(context.folder))
        link = PipeLink(context, command[0], self.log_events)
        await held.enter_async_context(as_process(context, link, command, env))
        return await functions_of(link)


class DockerMcpClient(_Piped, tag="io.kestra.plugin.ai.tool.DockerMcpClient"):
    """Start an MCP server in a container, and let the model call its tools."""

    tested_with = "a real Docker daemon, with a small server of the tests' own"
    unsupported = (
        "apiVersion", "dockerCertPath", "dockerConfig", "dockerContext", "dockerTlsVerify", "registryEmail",
        "registryPassword", "registryUrl", "registryUsername",
    )  # fmt: skip

    image: Annotated[str, "The server's image, which is pulled if it is not there."]
    command: Annotated[Later[list[str]], "Arguments for the image's entry point."] = Later([])
    binds: Annotated[Later[list[str]], "Folders to share, such as {{ workingDir }}:/tmp."] = Later([])
    docker_host: Annotated[str | None, "The daemon. By default, the one that scripts use."] = None

    async def open(self, context: RunContext, held: AsyncExitStack) -> list[Function]:
        from engine.plugins.ai.tool.mcp_servers import ServerContainer

        folder, link = str(context.folder), PipeLink(context, self.image, self.log_events)
        container = ServerContainer(context, link, self.docker_host)
        command, binds = (context.resolve(each, workingDir=folder) for each in (self.command, self.binds))
        env = context.resolve(self.env, workingDir=folder)
        await held.enter_async_context(container.running(self.image, command, env, binds))
        return await functions_of(link)


class StreamableHttpMcpClient(Tool, tag="io.kestra.plugin.ai.tool.StreamableHttpMcpClient"):
    """Let the model call the tools of an MCP server on the web."""

    tested_with = _REAL_SERVER

    url: Annotated[str, "The server's address."]
    headers: Annotated[dict[str, str], "Headers for each request, such as a login."] = {}
    timeout: Annotated[timedelta, "The longest silence of the server."] = timedelta(minutes=1)
    log_requests: Annotated[bool, "Log the start of each request, at DEBUG."] = False
    log_responses: Annotated[bool, "Log the start of each answer, at DEBUG."] = False

    async def open(self, context: RunContext, held: AsyncExitStack) -> list[Function]:
        options = HttpOptions(
            timeout=Timeouts(read_idle_timeout=self.timeout), logs=body_logs(self.log_requests, self.log_responses)
        )
        link = HttpLink(context, self.url, self.headers, options)
        held.push_async_callback(link.close)
        return await functions_of(link)
