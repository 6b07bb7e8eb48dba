"""Write a result to ``--out`` without replacing anything of the user's."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from juror.errors import JurorError
from juror.files import exact_digest


def require_new_folder(out: Path) -> None:
    if _is_taken(out):
        raise JurorError(f"--out: {out} is not empty. Name a new folder.")


def copy_out(drafts: Mapping[Path, Path]) -> None:
    """Copy each file or folder to its target, which must be free or hold just that already."""
    for draft, target in drafts.items():
        if _is_taken(target) and _contents(target) != _contents(draft):
            raise JurorError(
                f"--out: {target} holds something else. Give the same command with a new folder; "
                "no trial is run again."
            )
    for draft, target in drafts.items():
        if _is_taken(target):
            continue
        if draft.is_dir():
            shutil.copytree(draft, target, dirs_exist_ok=True)
        else:
            shutil.copyfile(draft, target)


def _is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _contents(path: Path) -> str | bytes:
    return exact_digest(path) if path.is_dir() else path.read_bytes()
