"""The tools, served over MCP on stdio. Importing this needs the `mcp` extra."""

from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from gitpatch.agent import specs
from gitpatch.agent.tools import Tool, ToolResult
from gitpatch.ops.options import Options

_READ_ONLY = (specs.READ_ANCHORED, specs.SEARCH_ANCHORED)


def serve(options: Options, version: str) -> None:
    tools = {spec.name: Tool(spec, options) for spec in specs.SPECS}

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(spec) for spec in specs.SPECS])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        # Not in a thread: a cancelled request must not leave a write running behind the next one.
        if params.name in tools:
            result = tools[params.name].run(params.arguments or {})
        else:
            result = ToolResult(f"error: the tools are {', '.join(tools)}", True)
        content = types.TextContent(type="text", text=result.content)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    async def run() -> None:
        server = Server(
            "git-apply-tagged", version=version, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _definition(spec: specs.ToolSpec) -> types.Tool:
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.schema,
        annotations=types.ToolAnnotations(read_only_hint=spec in _READ_ONLY, open_world_hint=False),
    )
