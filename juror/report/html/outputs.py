"""The files that an eval's trial made, to be previewed and downloaded, and a verifier's output."""

import base64
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import list_files, read_text
from juror.grading.contents import contents_of
from juror.grading.documents import SUFFIXES
from juror.store.database import Store
from juror.store.tables.runs import Attempt
from juror.trajectories.artifacts import TrialPaths

_MOST_FILES = 12
_LONGEST_PREVIEW = 6000


@dataclass(frozen=True)
class Output:
    name: str
    size: int
    #: The file as a data address; ``None`` if the page has no room for it.
    download: str | None = None
    text: str = ""
    cut: bool = False
    #: A data address of a picture that juror has encoded anew.
    picture: str | None = None


def read_outputs(
    store: Store, attempt: Attempt, room: int, *, open_documents: bool
) -> list[Output]:
    """``room`` is in bytes. Opening a document takes about a second."""
    if not (attempt.graded_by and attempt.artifacts):
        return []
    kept = TrialPaths(Path(attempt.artifacts)).verifier(attempt.verifier_runs or 1) / "files"
    try:
        folder = store.locate(str(kept))
        names = sorted(list_files(folder), key=lambda name: not name.startswith("outputs/"))
        files = {name: store.locate(str(kept / name)) for name in names}
        sizes = {name: path.stat().st_size for name, path in files.items()}
    except (JurorError, OSError):
        return []
    outputs: list[Output] = []
    for name, size in sizes.items():
        if size > room or len(outputs) >= _MOST_FILES:
            outputs.append(Output(name, size))
            continue
        data, room = files[name].read_bytes(), room - size
        download = _address("application/octet-stream", data)
        if name.lower().endswith(SUFFIXES) and not open_documents:
            outputs.append(Output(name, size, download))
            continue
        found = contents_of(name, data)
        text = found.problem or found.text
        picture = next((_address(each.media_type, each.data) for each in found.pictures), None)
        room -= len(picture or "")
        cut = len(text) > _LONGEST_PREVIEW
        outputs.append(Output(name, size, download, text[:_LONGEST_PREVIEW], cut, picture))
    return outputs


def read_verifier_output(store: Store, attempt: Attempt) -> str:
    """Its end, where a verifier sums up. Empty if there is none that can be read."""
    if attempt.graded_by or not attempt.artifacts:
        return ""
    kept = TrialPaths(Path(attempt.artifacts)).verifier(attempt.verifier_runs or 1) / "output.txt"
    try:
        text = read_text(file).strip() if (file := store.locate(str(kept))).is_file() else ""
    except (JurorError, OSError):
        return ""
    cut = "[the start is left out]\n" if len(text) > _LONGEST_PREVIEW else ""
    return cut + text[-_LONGEST_PREVIEW:]


def _address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
