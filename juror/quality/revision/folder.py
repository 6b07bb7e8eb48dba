"""The folder of a revision. The marks lie beside the skill, so that no score or trial sees them."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.files import write_atomically
from juror.quality.find_skills import REVISIONS
from juror.quality.revision.knowledge import TextChange
from juror.quality.revision.loop import RevisionRound
from juror.quality.revision.saving import diff, saved_like
from juror.settings import Settings
from juror.skills.load import Skill, folder_name
from juror.tasks.snapshots import copy_skill

DIFF, CONFIRM, RECORD, REFUSED = "changes.diff", "confirm.md", "revision.json", "refused"
_CONFIRM = """\
# To confirm

A model wrote these passages, and nothing has checked that they are true. Tick each one that is
right, and mend or delete the others in the revised SKILL.md, whose lines these are.
"""


def choose_folder(skill: Skill, asked: Path | None, settings: Settings) -> Path:
    """A place outside the original, where nothing would be overwritten."""
    if asked is None:
        first = settings.db.parent / REVISIONS / folder_name(skill.folder)
        later = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
        asked = next(path for path in itertools.chain([first], later) if _is_free(path))
    if asked.resolve().is_relative_to(skill.folder.resolve()):
        raise JurorError(
            f"{asked}: lies inside the skill, which stays untouched. Give another --out."
        )
    if not _is_free(asked):
        raise JurorError(f"{asked}: is not an empty folder. Give a new one with --out.")
    return asked


def revised_folder(out: Path, skill: Skill) -> Path:
    """It keeps the original's name, which the format demands."""
    name = folder_name(skill.folder)
    return out / "skill" / name if name in (DIFF, CONFIRM, RECORD, REFUSED) else out / name


def keep_refused(out: Path, number: int, attempt: RevisionRound) -> None:
    # No file is named SKILL.md, so that nothing takes a refused draft for a skill.
    write_atomically(out / REFUSED / f"draft-{number}.txt", attempt.text)


def write_revision(
    out: Path, original: Skill, saved: bytes, kept: RevisionRound, settings: Settings
) -> None:
    """``saved`` is the file that was revised; its author may have edited it since."""
    target = revised_folder(out, original)
    copy_skill(original.folder, target, settings, with_evals=True)
    revised = saved_like(saved, kept.text)
    write_atomically(target / original.entry, revised)
    write_atomically(out / DIFF, diff(original.entry, saved, revised))
    write_atomically(out / CONFIRM, _checklist(kept.text, kept.changes))


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _checklist(text: str, changes: Sequence[TextChange]) -> str:
    lines, parts = text.split("\n"), [_CONFIRM]
    for change in changes:
        first, last = change.first_line, change.last_line
        place = f"line {first}" if first == last else f"lines {first}-{last}"
        parts.append(f"- [ ] **{change.edit.capitalize()}**, {place}\n")
        was = change.was.split("\n") if change.was else []
        now = lines[change.first_line - 1 : change.last_line]
        signed = [*(f"  - {line}" for line in was), *(f"  + {line}".rstrip() for line in now)]
        # Each line has a sign before it, so none can close the fence.
        parts.append("\n".join(["  ```diff", *signed, "  ```\n"]))
    return "\n".join(parts)
