"""Keep copies of skills beside the database, so that a run stands without its sources."""

import shutil
import uuid
from pathlib import Path

from juror.files import LITTER, exact_digest
from juror.store.database import Store


def keep(store: Store, folder: Path) -> tuple[str, str]:
    """Copy a folder under its digest, once; return the digest and the copy's relative path."""
    digest = exact_digest(folder)
    relative = f"bundles/{digest.removeprefix('sha256:')[:24]}"
    target = store.folder / relative
    if not target.exists():
        draft = target.with_name(f".{uuid.uuid4().hex}")
        try:
            shutil.copytree(folder, draft, symlinks=True, ignore=shutil.ignore_patterns(*LITTER))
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
