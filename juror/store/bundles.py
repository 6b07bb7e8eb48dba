"""Keep copies of skills beside the database, so that a run stands without its sources."""

import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from juror.errors import JurorError
from juror.files import copy_folder, exact_digest, list_entries
from juror.skills.private import private_paths, report_left_out
from juror.store.database import Store


def keep(store: Store, folder: Path, without: Collection[str] | None = None) -> tuple[str, str]:
    """Copy a folder under its digest, once; return the digest and the copy's relative path.

    The paths in ``without`` are left out. By default those are its skills' private files.
    """
    if without is None:
        report_left_out(folder, without := private_paths(folder))
    digest = exact_digest(folder, list_entries(folder, without))
    relative = f"bundles/{digest.removeprefix('sha256:')[:24]}"
    target = store.locate(relative)
    if target.is_dir() and exact_digest(target) != digest:  # Edited, here or by a colleague.
        shutil.rmtree(target)
    if not target.exists():
        draft = target.with_name(f".{uuid.uuid4().hex}")
        try:
            copy_folder(folder, draft, without)
            for path in [draft, *draft.rglob("*")]:
                if path.is_dir() and not path.is_symlink():
                    path.chmod(0o755)
            draft.rename(target)
        except OSError:
            if not target.exists():
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return digest, relative


def shareable_files(store: Store, relative: str) -> dict[str, Path]:
    """A kept copy's files by name, without the private ones that earlier releases kept."""
    folder = store.locate(relative)
    # A colleague's database must not draw the files around it into a page.
    if folder.resolve().parent != (store.folder / "bundles").resolve():
        raise JurorError(f"{store.path}: '{relative}' is not a copy that a run kept.")
    paths = {name: folder / name for name in list_entries(folder, private_paths(folder))}
    return {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
