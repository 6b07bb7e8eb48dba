"""Frozen copies of a user's skill, so that an edit during a run cannot reach its trials."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER, folder_digest, list_files
from juror.settings import Settings
from juror.skills.find import link_problem
from juror.skills.limits import SKILL_BYTES
from juror.skills.load import load_skill
from juror.skills.private import PrivateFiles, report_left_out
from juror.tasks.evals.find import holds_expectations, is_skill

#: A skill's own test cases and their answers. No agent may see them.
_HIDDEN = frozenset({"evals", "evals.json"})
#: What a skill that is a project of its own keeps beside its files.
_PROJECT_FILES = frozenset({".venv", "juror.toml"})


def skill_folder_name(folder: Path) -> str | None:
    """The folder name that a skill's own frontmatter asks for; ``None`` if it is no skill."""
    if not is_skill(folder):
        return None
    name = load_skill(folder).frontmatter.get("name")
    return re.sub(r"[^\w.]+", "-", name).strip(".-")[:64].lower() or "skill"


def copy_skill(source: Path, target: Path, settings: Settings, *, with_evals: bool = False) -> None:
    """Copy what an agent may see of a skill; ``with_evals`` is for a copy that its author gets.

    Its private files are left out. Links become the files that they lead to, which must lie in the
    skill's own repository.
    """
    room, home = SKILL_BYTES, source.resolve()
    boundary = next((up for up in (home, *home.parents) if (up / ".git").exists()), home)
    results = [settings.db, settings.db.parent, settings.variants_dir, settings.cache_dir]
    withheld = frozenset() if with_evals else _HIDDEN
    hidden = [path.resolve() for path in (*results, *(source / name for name in withheld))]
    hidden = [path for path in hidden if not home.is_relative_to(path)]
    suite_file = Path(settings.tasks).name
    private, left_out = PrivateFiles(source), []
    pending: list[tuple[Path, Path, tuple[Path, ...]]] = [(source, target, (home,))]
    while pending:
        folder, out, above = pending.pop()
        out.mkdir(parents=True, exist_ok=True)
        for child in folder.iterdir():
            real = Path(os.path.realpath(child))
            if child.name in LITTER or any(map(real.is_relative_to, hidden)) or real in above:
                continue
            if folder == source and _is_withheld(child, withheld):
                continue
            if not with_evals and _has_answers(child, folder == source, suite_file):
                continue
            if private.reason(child):
                left_out.append(child.relative_to(source).as_posix())
                continue
            if child.is_symlink() and (problem := link_problem(child, boundary)):
                raise JurorError(f"{child}: {problem}. Put the file in its place.")
            if child.is_dir():
                pending.append((child, out / child.name, (*above, real)))
            elif child.is_file():
                room -= child.stat().st_size
                if room < 0:
                    raise JurorError(
                        f"{source}: larger than the limit of {SKILL_BYTES >> 20} MiB for a skill."
                    )
                shutil.copy(child, out / child.name)
    report_left_out(source, left_out)


def keep(draft: Path, cache: Path) -> Path:
    """Move a folder into the cache under a name that only equal content shares."""
    runnable = [name for name in list_files(draft) if os.access(draft / name, os.X_OK)]
    kept = cache / hashlib.sha256(repr((folder_digest(draft), runnable)).encode()).hexdigest()[:24]
    try:
        draft.rename(kept)
    except OSError:
        if not kept.is_dir():
            raise
    return kept.resolve()


def _is_withheld(child: Path, withheld: frozenset[str]) -> bool:
    """Earlier results quote the expectations, so they must stay out like ``evals/`` itself."""
    results = child.is_dir() and any(child.glob("juror.db*"))
    return results or child.name.lower() in withheld | _PROJECT_FILES


def _has_answers(file: Path, at_top: bool, suite_file: str) -> bool:
    """Evals outside ``evals/``. Elsewhere in a skill, such a file is more often an example."""
    named = "eval" in file.name.lower() or file.parent.name in ("eval", "test", "tests")
    likely = at_top or named or file.name == suite_file
    return likely and holds_expectations(file)
