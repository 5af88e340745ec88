"""Serve the tools over MCP on stdio. Importing this needs the `mcp` extra."""

import json
import sys
from dataclasses import replace
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from gitpatch.agent import search_process, specs
from gitpatch.agent.specs import ToolSpec
from gitpatch.agent.tools import Answer, WorktreeOptions, answer
from gitpatch.log.readings import Readings
from gitpatch.ops.apply.options import Options
from gitpatch.repo.workspace import open_workspace

_READ_ONLY = (specs.READ_ANCHORED, specs.SEARCH_ANCHORED)
_BETWEEN_TRIES = 0.1


class _Session:
    """Runs the calls of one client, and remembers what their answers showed."""

    def __init__(self, options: Options) -> None:
        self._worktrees = WorktreeOptions(replace(options, readings=Readings(), lock_timeout=0))
        self._in_turn = anyio.Lock()

    async def call(self, spec: ToolSpec, arguments: dict[str, Any]) -> Answer:
        if spec is specs.SEARCH_ANCHORED:
            said = await _search(arguments)
        else:
            async with self._in_turn:
                said = await self._when_unlocked(spec, arguments)
        if readings := self._worktrees.of(said.elsewhere).readings:
            readings.note(said.lines, is_reading=spec is specs.READ_ANCHORED)
        return said

    async def _when_unlocked(self, spec: ToolSpec, arguments: dict[str, Any]) -> Answer:
        """Wait for the worktree's lock here, where the client can cancel. A write never yields."""
        said = answer(spec, arguments, self._worktrees)
        if said.codes == ["locked"]:
            with open_workspace() as workspace:
                timeout = workspace.lock_timeout
            with anyio.move_on_after(timeout):
                while said.codes == ["locked"]:
                    await anyio.sleep(_BETWEEN_TRIES)
                    said = answer(spec, arguments, self._worktrees)
        return said


async def _search(arguments: dict[str, Any]) -> Answer:
    command = [sys.executable, "-P", "-m", search_process.__name__]
    with anyio.move_on_after(search_process.SECONDS):
        done = await anyio.run_process(command, input=json.dumps(arguments).encode())
        return Answer(*json.loads(done.stdout))
    lines = [
        f"error: the search took over {search_process.SECONDS} s, and was stopped",
        "hint: avoid a repeat inside a repeat, such as (a+)+; or set literal, or narrow the path",
        "Failed: too-large.",
    ]
    return Answer(lines, ["too-large"])


def serve(options: Options, version: str) -> None:
    """Answer MCP requests until the client closes stdin."""
    tools = {spec.name: spec for spec in specs.SPECS}
    session = _Session(options)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(spec) for spec in specs.SPECS])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name in tools:
            said = await session.call(tools[params.name], params.arguments or {})
        else:
            said = Answer([f"error: the tools are {', '.join(tools)}"], ["usage"])
        text, is_error = said.as_result()
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], is_error=is_error)

    async def run() -> None:
        server = Server(
            "git-apply-tagged",
            version=version,
            instructions=specs.instructions(bool(options.follow)),
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        anyio.run(run)
    except* BrokenPipeError:
        # The client has gone, with an answer still on its way.
        pass


def _definition(spec: specs.ToolSpec) -> types.Tool:
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.schema,
        annotations=types.ToolAnnotations(read_only_hint=spec in _READ_ONLY, open_world_hint=False),
        # Otherwise Claude Code shows the model only the tool's name.
        _meta={"anthropic/alwaysLoad": True},
    )
