"""Write the build context of a case's image: its base, its inputs and its MCP servers' files."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from juror.files import read_text
from juror.tasks.evals.case import BadCase, Case
from juror.tasks.evals.find import EvalSet
from juror.tasks.evals.inputs import WORKDIR, Inputs
from juror.tasks.mcp import read_servers
from juror.tasks.model import McpServer

#: Where the agent is asked to leave its results, relative to the working directory.
OUTPUTS = "outputs"
#: Where the files of MCP servers lie in the sandbox.
_SERVERS = "/opt/mcp"
_PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}/"


class Context:
    """Fills a folder. What it copies passes the same filter as any input."""

    def __init__(
        self, folder: Path, evals: EvalSet, inputs: Inputs, case: Case, notes: list[str]
    ) -> None:
        self._folder, self._evals, self._inputs = folder, evals, inputs
        self._case, self._notes = case, notes

    def write(self, default_image: str, files: Mapping[str, Path]) -> tuple[McpServer, ...]:
        """Returns the case's servers, with their files' paths as they are in the sandbox."""
        dockerfile = self._base(default_image)
        (self._folder / "inputs" / OUTPUTS).mkdir(parents=True, exist_ok=True)
        for path, source in files.items():
            self._copy(source, self._place(path))
        for path, text in self._case.written_files.items():
            (target := self._place(path)).parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, errors="replace", encoding="utf-8")
        servers = tuple(map(self._server, self._case.mcp_servers))

        last_stage = re.split(r"(?im)^\s*FROM\s", dockerfile)[-1]
        users = re.findall(r"(?im)^\s*USER\s+(\S+)", last_stage)
        copy = f"COPY --chown={users[-1]}" if users else "COPY"
        lines = [dockerfile.rstrip(), f"WORKDIR {WORKDIR}", f"{copy} inputs/ ./"]
        if (self._folder / "elsewhere").is_dir():
            # Folder by folder: a copy of the whole tree would change the mode of /tmp.
            lines += [
                f"{copy} {json.dumps([f'elsewhere/{top.name}', f'/{top.name}'])}"
                for top in sorted((self._folder / "elsewhere").iterdir())
            ]
        if self._case.scaffold:
            script = read_text(self._inputs.locate(self._case.scaffold, self._case))
            (self._folder / "scaffold.sh").write_text(script, encoding="utf-8")
            lines += [
                f"{copy} scaffold.sh /tmp/",
                "RUN bash /tmp/scaffold.sh && rm /tmp/scaffold.sh",
            ]
        (self._folder / "Dockerfile").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return servers

    def _base(self, default_image: str) -> str:
        """The start of the Dockerfile: the author's own, or an image with their requirements."""
        evals = self._evals.folder
        for folder in (evals, evals / "environment"):
            if (folder / "Dockerfile").is_file():
                text = read_text(folder / "Dockerfile")
                if re.search(r"(?im)^\s*(?:COPY|ADD)\s", text):
                    for inner in self._inputs.files_in(folder, []):
                        self._copy(folder / inner, self._folder / inner)
                    (self._folder / ".dockerignore").unlink(missing_ok=True)
                return text
        if (evals / "requirements.txt").is_file():
            self._folder.mkdir(parents=True, exist_ok=True)
            wanted = read_text(evals / "requirements.txt")
            (self._folder / "requirements.txt").write_text(wanted, encoding="utf-8")
            return (
                f"FROM {default_image}\nCOPY requirements.txt /tmp/\n"
                "RUN pip install --no-cache-dir -r /tmp/requirements.txt"
            )
        return f"FROM {default_image}"

    def _place(self, path: str) -> Path:
        whole = posixpath.normpath(posixpath.join(WORKDIR, path.replace("\\", "/")))
        if whole.startswith(f"{WORKDIR}/"):
            return self._folder / "inputs" / whole.removeprefix(f"{WORKDIR}/")
        if not path.startswith("/") or not whole.strip("/"):
            raise BadCase(f"the input '{path}' leads out of the working directory")
        return self._folder / "elsewhere" / whole.lstrip("/")

    def _server(self, server: McpServer | str) -> McpServer:
        if isinstance(server, str):
            server = self._defined(server)
        return replace(server, command=tuple(map(self._server_argument, server.command)))

    def _defined(self, name: str) -> McpServer:
        for folder in filter(None, (self._case.folder, self._evals.folder, self._evals.home)):
            if (file := folder / ".mcp.json").is_file():
                try:
                    document = json.loads(read_text(file))
                except ValueError as error:
                    raise BadCase(f"{file} is not valid JSON: {error}") from error
                table = document.get("mcpServers", document) if isinstance(document, dict) else {}
                if isinstance(table, dict) and isinstance(table.get(name), dict):
                    (server,) = read_servers({name: table[name]})
                    assert isinstance(server, McpServer)
                    return server
        raise BadCase(f"nothing says how to start the MCP server '{name}'. Add evals/.mcp.json")

    def _server_argument(self, argument: str) -> str:
        """A file of the author's goes into the image, with the others of a folder of its own."""
        home, relative = self._evals.home, argument.removeprefix(_PLUGIN_ROOT)
        places = ((base / relative).resolve() for base in (home, self._evals.folder))
        file = next((each for each in places if each.is_relative_to(home) and _is_file(each)), None)
        if file is None or relative.startswith("/"):
            return argument
        source = file if file.parent in (home, self._evals.folder) else file.parent
        inside = f"{_SERVERS}/{source.relative_to(home).as_posix()}"
        for inner in self._inputs.files_in(source, self._notes):
            self._copy(source / inner, self._place(posixpath.join(inside, inner)))
        path = f"{_SERVERS}/{file.relative_to(home).as_posix()}"
        if not self._place(path).is_file():
            raise BadCase(f"{relative} is part of the skill or private. Put the server in evals/")
        return path

    @staticmethod
    def _copy(source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def _is_file(path: Path) -> bool:
    """An argument can be any text, too long for a name included."""
    return os.path.isfile(path)  # noqa: PTH113
