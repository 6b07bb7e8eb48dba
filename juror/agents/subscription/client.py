"""Claude Code as a grader or a judge. It runs on the host, with no tools and an empty home."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from juror.agents import claude_code
from juror.agents.hosted.programs import MOUNT, find_program
from juror.agents.subscription.account import account_variables, raise_final_error, read_token
from juror.errors import JurorError
from juror.files import decode
from juror.models.account import REQUEST_TIMEOUT
from juror.models.base import Completion, Message, Usage
from juror.models.meter import Meter
from juror.models.replies import json_in
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings
from juror.trajectories.atif import FinalMetrics
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.events import parse_lines

#: The only variables of the user's that the CLI gets.
_PASSED_ON = ("PATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS")
_POLL_SEC = 0.2


class PlanClient:
    def __init__(self, name: str, cli_model: str, settings: Settings, meter: Meter) -> None:
        self.name = name
        self._cli_model, self._settings, self._meter = cli_model, settings, meter
        self._token = read_token()
        if sys.platform != "linux" and not shutil.which("claude"):
            raise JurorError("--subscription: install Claude Code on this machine, for the judge.")

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Message] = (),
        schema: type[BaseModel] | None = None,
        seed: int | None = None,
        deadline: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Completion:
        output = self._run(messages, deadline, cancelled or threading.Event())
        used = read_claude_code(output).final_metrics or FinalMetrics()
        usage = Usage(
            used.total_prompt_tokens, used.total_completion_tokens, used.total_cached_tokens
        )
        self._meter.count((usage.tokens_in or 0) + (usage.tokens_out or 0))
        events = parse_lines(output).events
        raise_final_error(events)
        text = next((each.get("result") for each in events if each.get("type") == "result"), None)
        if not isinstance(text, str):
            raise Fault(ErrorKind.PROVIDER, f"claude-code gave no answer: {output[-300:]}")
        message = {"role": "assistant", "content": text}
        return Completion(json_in(text, schema) if schema else text, (), usage, "stop", message)

    def _run(
        self, messages: Sequence[Message], deadline: float | None, cancelled: threading.Event
    ) -> str:
        end = deadline or time.monotonic() + REQUEST_TIMEOUT
        request = {"type": "user", "message": {"role": "user", "content": list(_parts(messages))}}
        with tempfile.TemporaryDirectory() as home:
            system = "\n\n".join(each["content"] for each in messages if each["role"] == "system")
            Path(home, "system").write_text(system, encoding="utf-8")
            Path(home, "request").write_text(json.dumps(request) + "\n")
            argv = [
                *(self._command, "--print", "--verbose", "--model", self._cli_model),
                *("--input-format", "stream-json", "--output-format", "stream-json"),
                *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
                *("--setting-sources", "", "--no-session-persistence"),
                *("--system-prompt-file", "system"),
            ]
            env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
            env |= claude_code.variables(self._cli_model, home) | {"HOME": home}
            # Or an "@path" in an agent's text would bring in that file of the user's.
            env |= {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
            env |= account_variables(self._token, self._settings)
            with (
                Path(home, "request").open() as stdin,
                subprocess.Popen(
                    argv,
                    cwd=home,
                    env=env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                ) as process,
            ):
                while not cancelled.is_set() and time.monotonic() < end:
                    with suppress(subprocess.TimeoutExpired):
                        output = decode(process.communicate(timeout=_POLL_SEC)[0])
                        return output.replace(self._token, "[token hidden]")
                process.kill()
        if cancelled.is_set():
            raise Fault(ErrorKind.INTERRUPTED, "the run was stopped")
        raise Fault(ErrorKind.PROVIDER, "claude-code gave no answer in time")

    @cached_property
    def _command(self) -> str:
        """The agent's own build where it can run, which is on Linux."""
        if sys.platform != "linux":
            return "claude"
        program = find_program(claude_code.PACKAGE, self._settings)
        toolkit = program.toolkit("arm64" if platform.machine() == "aarch64" else "amd64")
        return str(toolkit.folder.absolute()) + program.command.removeprefix(MOUNT)


def _parts(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """The CLI takes one message, so a reply that is to be mended is quoted in it."""
    for message in (each for each in messages if each["role"] != "system"):
        content = message["content"]
        if message["role"] == "assistant":
            content = f"You replied:\n{content}"
        parts: list[Any] = (
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        )
        for part in parts:
            if part["type"] == "image_url":
                media_type, _, data = (
                    part["image_url"]["url"].removeprefix("data:").partition(";base64,")
                )
                source = {"type": "base64", "media_type": media_type, "data": data}
                yield {"type": "image", "source": source}
            else:
                yield part
