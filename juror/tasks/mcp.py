"""Read the MCP servers that a task or an eval asks for."""

from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from juror.tasks.model import McpServer


class ServerEntry(BaseModel):
    """As in Harbor's ``task.toml``, or in ``.mcp.json``."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(pattern=r"^[\w-]+$")
    transport: Literal["stdio", "sse", "http", "streamable-http"] | None = Field(
        None, validation_alias=AliasChoices("transport", "type")
    )
    url: str | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> "ServerEntry":
        if not (self.command or self.url):
            raise ValueError(f"the MCP server '{self.name}' needs a 'command' or a 'url'")
        return self

    def server(self) -> McpServer:
        if self.command and (self.transport == "stdio" or not self.url):
            return McpServer(self.name, (self.command, *self.args), self.env)
        return McpServer(self.name, url=self.url, headers=self.headers, sse=self.transport == "sse")


def read_servers(value: object) -> tuple[McpServer | str, ...]:
    """A list, or a table by name. A name that has no definition is returned as it is."""
    if isinstance(value, dict):
        value = [
            {"name": name} | it if isinstance(it, dict) else name for name, it in value.items()
        ]
    entries = value if isinstance(value, list) else [value] if value else []
    return tuple(
        each if isinstance(each, str) else ServerEntry.model_validate(each).server()
        for each in entries
    )
