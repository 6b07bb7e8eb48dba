"""What a grader is shown of an agent's work: its files and its last words, as bounded text."""

import html
import io
import re
import shlex
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from juror.files import decode
from juror.sandboxes import archives
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Shell
from juror.tasks.evals import OUTPUTS
from juror.trajectories.atif import Trajectory

_FILE_KIB = 8192
_MOST_SHOWN = 60
_MOST_LISTED = 300
_OFFICE_PART = re.compile(
    r"word/(document|header\d*|footer\d*)\.xml|ppt/slides/slide\d+\.xml"
    r"|xl/(workbook|sharedStrings|worksheets/sheet\d+)\.xml"
)

#: Files by path in the working directory; ``None`` for one that was too large to fetch.
Files = Mapping[str, bytes | None]


@dataclass(frozen=True)
class GraderInput:
    kind: Literal["file list", "final message", "output", "input"]
    name: str
    text: str
    #: ``False`` if the text leaves something out.
    whole: bool = True


def fetch_files(shell: Shell) -> Files:
    """The working directory's files, with the outputs first in case not all fit."""
    skipped = " -o ".join(f"-name {name}" for name in (".git", "node_modules", "__pycache__"))
    find = f"find ./{OUTPUTS} . \\( {skipped} -o -name '*venv' \\) -prune -o -type f"
    enter = f"exec 2>/dev/null; cd {shlex.quote(shell.sandbox.workdir)} || exit 0\n"
    root = shell.as_root()
    names = root.run_internal(f"{enter}{find} -print | head -c 500000").decode(errors="replace")
    pack = f"{find} -size -{_FILE_KIB}k -print | tar -cf - -T - | head -c {DOWNLOAD_LIMIT}"
    fetched = archives.unpack(root.run_internal(enter + pack, limit=DOWNLOAD_LIMIT))
    return {name[2:]: fetched.get(name[2:]) for name in names.split("\n")[:-1]}


def grader_inputs(
    files: Files, inputs: Files, trajectory: Trajectory, room: int
) -> list[GraderInput]:
    """About ``room`` characters in all. Short texts stay whole, and long ones share the rest."""
    given = [name for name, data in files.items() if name in inputs and inputs[name] == data]
    made = sorted(files.keys() - given, key=lambda name: (not name.startswith(OUTPUTS), name))
    states = {name: "changed input" if name in inputs else "new" for name in made}
    states |= {name: "input, not compared" for name in inputs if files.get(name, b"") is None}
    states |= dict.fromkeys(given, "unchanged input")
    lines = [f"{name} ({state}, {_size(files[name])})" for name, state in states.items()]
    lines += [f"{name} (removed input)" for name in inputs if name not in files]
    listing = "\n".join(lines[:_MOST_LISTED]) or "There are no files."
    whole = len(made) <= _MOST_SHOWN and len(lines) <= _MOST_LISTED
    found = [
        GraderInput("file list", "", listing, whole),
        GraderInput("final message", "", _final_message(trajectory)),
        *(GraderInput("output", name, *_as_text(files[name])) for name in made[:_MOST_SHOWN]),
        *(
            GraderInput("input", name, *_as_text(inputs[name]))
            for name in list(inputs)[:_MOST_SHOWN]
        ),
    ]
    for done, at in enumerate(sorted(range(len(found)), key=lambda at: len(found[at].text))):
        found[at] = _shortened(found[at], room // (len(found) - done))
        room -= len(found[at].text)
    return found


def _size(data: bytes | None) -> str:
    return "too large to show" if data is None else f"{len(data)} bytes"


def _final_message(trajectory: Trajectory) -> str:
    said = [step.message for step in trajectory.steps if step.source == "agent" and step.message]
    last = said[-1] if said else ""
    return last if isinstance(last, str) else "\n".join(str(p.get("text", "")) for p in last)


def _shortened(item: GraderInput, limit: int) -> GraderInput:
    text, half = item.text, max(1, limit // 2)
    if len(text) <= limit:
        return item
    cut = f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
    return GraderInput(item.kind, item.name, cut, whole=False)


def _as_text(data: bytes | None) -> tuple[str, bool]:
    """A file's text, and whether that is all there is to it."""
    if data is None:
        return "", False
    if data.startswith(b"PK\x03\x04"):
        return _office_text(data), False
    text = decode(data)
    return ("", False) if "\0" in text or data.startswith(b"%PDF") else (text, True)


def _office_text(data: bytes) -> str:
    """The paragraphs of a Word or PowerPoint file. A workbook's cells make sense only as XML."""
    texts = []
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in list(filter(_OFFICE_PART.fullmatch, archive.namelist()))[:_MOST_SHOWN]:
                with archive.open(name) as part:
                    xml = decode(part.read(2**20))
                if not name.startswith("xl/"):
                    xml = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"</[wa]:p>", "\n", xml)))
                texts.append(f"[{name}]\n{xml}")
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError):
        return ""
    return "\n".join(texts)
