"""The commands for agents: `spec` and `mcp`."""

from typing import Any

import click

import gitpatch
from gitpatch.agent.specs import definitions
from gitpatch.cli.terminal import write_json
from gitpatch.errors import compile_pattern, failure
from gitpatch.ops.apply.options import Options


@click.command(short_help="Print the tool definitions for a model.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["mcp", "anthropic", "openai"]),
    default="mcp",
    help="The API that will take them.",
)
@click.option("--json", "as_json", is_flag=True, help='Wrap the list as {"ok", "tools"}.')
def spec(form: str, as_json: bool) -> None:
    """Print the definitions of the tools that `mcp` serves, as a JSON list."""
    tools = definitions(form)
    write_json({"ok": True, "tools": tools} if as_json else tools, indent=2)


@click.command(short_help="Serve the tools over MCP on stdio.")
@click.option("--allow", multiple=True, metavar="REGEX", help="Refuse to write other paths.")
@click.option(
    "--strict/--no-strict", default=None, help="Demand a base and an anchor for every hunk."
)
@click.option(
    "--follow/--no-follow", default=None, help="Let a hunk follow its lines from its base."
)
@click.option("--agent", metavar="NAME", help="The agent's name, for the record.")
def mcp(**flags: Any) -> None:
    """Serve the tools to an MCP client, confined to this repository's worktrees."""
    for pattern in flags["allow"]:
        compile_pattern(pattern, "--allow")
    try:
        from gitpatch.agent.server import serve
    except ImportError:
        install = "pip install 'mcp>=2.4,<3' (the extra gitpatch[mcp])"
        raise failure(
            "io", f"the server needs the MCP SDK; in this environment, run {install}"
        ) from None
    serve(Options(**flags), gitpatch.__version__)
