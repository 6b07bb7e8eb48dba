"""The builtin agent's three tools. Each acts through the sandbox's shell, as the agent's user."""

import json
import shlex
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from juror.agents.pictures import Picture, fit_image
from juror.errors import explain
from juror.models.base import Message
from juror.sandboxes.shell import INTERNAL_TIMEOUT, Shell

_SHELL_BYTES = 30_000
_READ_BYTES = 60_000
_READ_LINES = 2000
_IMAGE_BYTES = 20 * 2**20


@dataclass(frozen=True)
class ToolOutput:
    """``text`` and ``picture`` are all that the model is shown."""

    text: str
    is_error: bool = False
    exit_code: int | None = None
    picture: Picture | None = None


def _quoted(path: str) -> str:
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)


_ShellPath = Annotated[
    str,
    Field(min_length=1, description="Absolute, or relative to the working directory."),
    AfterValidator(_quoted),
]


class _Shell(BaseModel):
    """Run a bash command. Each call starts a new shell in the working directory."""

    command: str
    timeout: float = Field(default=600, gt=0, description="Seconds until the command is stopped.")

    def run(self, shell: Shell) -> ToolOutput:
        result = shell.run(self.command, timeout=self.timeout, limit=_SHELL_BYTES)
        if result.timed_out:
            return ToolOutput(_noted(result.output, "stopped at the time limit"), is_error=True)
        if result.exit_code:
            text = _noted(result.output, f"exit code {result.exit_code}")
            return ToolOutput(text, is_error=True, exit_code=result.exit_code)
        return ToolOutput(result.output or "[no output]", exit_code=0)


class _ReadFile(BaseModel):
    """Read a text file or look at an image. Long text comes in parts, each naming the next."""

    path: _ShellPath
    offset: int = Field(default=1, ge=0, le=10**12, description="The first line, from 1.")
    limit: int = Field(default=_READ_LINES, ge=1, le=10**12, description="How many lines.")

    def run(self, shell: Shell) -> ToolOutput:
        first = max(1, self.offset)
        script = f"""file={self.path}
            [ -e "$file" ] || {{ echo "$file: no such file"; exit 1; }}
            [ -f "$file" ] || {{ echo "$file: not a regular file"; exit 1; }}
            [ -r "$file" ] || {{ echo "$file: permission denied"; exit 1; }}
            head -c 1000 <"$file" | tr -dc '\\0' | grep -qa '' && {{ echo binary; exit; }}
            grep -ac '' <"$file"
            {{ tail -n +{first} <"$file" | head -n {self.limit} | head -c {_READ_BYTES + 1}; }} 2>&-
        """
        result = shell.run(script, timeout=INTERNAL_TIMEOUT)
        count, _, data = result.data.partition(b"\n")
        if count == b"binary":
            return self._look(shell)
        if result.exit_code != 0 or not count.isdigit():
            return ToolOutput(result.output.strip() or "the file could not be read", is_error=True)
        return _page(data, first, int(count))

    def _look(self, shell: Shell) -> ToolOutput:
        script = f"head -c {_IMAGE_BYTES + 1} <{self.path}"
        data = shell.run(script, timeout=INTERNAL_TIMEOUT, limit=_IMAGE_BYTES + 1).data
        if len(data) > _IMAGE_BYTES:
            return _not_shown(f"This is not a text file, and is over {_IMAGE_BYTES // 2**20} MiB")
        try:
            picture = fit_image(data)
        except ValueError as error:
            return _not_shown(str(error))
        return ToolOutput(f"[{picture.caption}]", picture=picture)


class _WriteFile(BaseModel):
    """Create or replace a text file, and any folders that it needs."""

    path: _ShellPath
    content: str

    def run(self, shell: Shell) -> ToolOutput:
        data = self.content.encode(errors="replace")
        script = f'file={self.path}; mkdir -p -- "$(dirname -- "$file")" && cat >"$file"'
        result = shell.run(script, stdin=data, timeout=INTERNAL_TIMEOUT)
        if result.exit_code != 0:
            return ToolOutput(
                result.output.strip() or "the file could not be written", is_error=True
            )
        return ToolOutput(f"Wrote {len(data)} bytes.")


_TOOLS: dict[str, type[_Shell | _ReadFile | _WriteFile]] = {
    "shell": _Shell,
    "read_file": _ReadFile,
    "write_file": _WriteFile,
}


def describe_tools() -> list[Message]:
    """The tools for the model, in the little of JSON Schema that every provider takes."""
    described: list[Message] = []
    for name, tool in _TOOLS.items():
        schema = tool.model_json_schema()
        properties = {
            field: {key: facts[key] for key in ("type", "description") if key in facts}
            for field, facts in schema["properties"].items()
        }
        parameters = {"type": "object", "properties": properties, "required": schema["required"]}
        function = {"name": name, "description": tool.__doc__, "parameters": parameters}
        described.append({"type": "function", "function": function})
    return described


def parse_arguments(text: str) -> dict[str, Any] | None:
    """``None`` unless the text is a JSON object that can be saved again."""
    try:
        arguments = json.loads(text)
        whole = json.dumps(arguments, ensure_ascii=False).encode(errors="replace")
        return dict(json.loads(whole)) if isinstance(arguments, dict) else None
    except (ValueError, RecursionError):
        return None


def use_tool(name: str, arguments: dict[str, Any] | None, shell: Shell) -> ToolOutput:
    """A mistaken call is an answer for the model to learn from, never an exception."""
    if name not in _TOOLS:
        return ToolOutput(f"There is no tool '{name}'. Use {', '.join(_TOOLS)}.", is_error=True)
    if arguments is None:
        return ToolOutput("The arguments are not a valid JSON object.", is_error=True)
    try:
        call = _TOOLS[name].model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        return ToolOutput(f"Wrong arguments: {explain(error)}.", is_error=True)
    return call.run(shell)


def _page(data: bytes, first: int, total: int) -> ToolOutput:
    if b"\0" in data:
        return _not_shown("This is not a text file")
    if not data:
        return ToolOutput(f"[the file has {total} lines]", is_error=total > 0)
    if len(data) > _READ_BYTES:
        whole_lines = data[: data.rfind(b"\n", 0, _READ_BYTES) + 1]
        if not whole_lines:
            note = f"line {first} of {total} is cut at {_READ_BYTES} bytes; use the shell for more"
            return ToolOutput(_noted(data[:_READ_BYTES].decode(errors="replace"), note))
        data = whole_lines
    text = data.decode(errors="replace")
    last = first + text.removesuffix("\n").count("\n")
    if last < total:
        text = _noted(text, f"lines {first}-{last} of {total}; continue with offset={last + 1}")
    return ToolOutput(text)


def _not_shown(reason: str) -> ToolOutput:
    return ToolOutput(f"{reason}. Inspect it with the shell.", is_error=True)


def _noted(text: str, note: str) -> str:
    return f"{text}[{note}]" if text.endswith("\n") or not text else f"{text}\n[{note}]"
