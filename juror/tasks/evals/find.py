"""Find the evals of a skill, of a plugin, or of each one in a library."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import LITTER, read_text
from juror.skills.load import entry_among
from juror.tasks.evals.json_form import cases_in
from juror.tasks.evals.plugin_form import case_folders

_GRADED = {"expectations", "assertions", "expected_output", "ground_truth", "expected_behavior"}
_GRADED |= {"must_have", "must_not_have", "should_trigger"}
_LIBRARY_DEPTH = 5


@dataclass(frozen=True)
class EvalSet:
    #: The folder of the skill or the plugin that they test.
    home: Path
    #: A JSON file, or a folder that holds a folder for each case.
    source: Path

    @property
    def folder(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    @property
    def skills(self) -> list[Path]:
        if is_skill(self.home):
            return [self.home]
        return sorted(filter(is_skill, self.home.glob("skills/*")))


def is_skill(folder: Path) -> bool:
    return folder.is_dir() and entry_among(path.name for path in folder.iterdir()) is not None


def find_evals(path: Path) -> EvalSet | None:
    """``path`` is a JSON file of evals, a folder of them, or the skill or plugin that has them."""
    if path.is_file():
        return EvalSet(_home(path.parent), path) if path.suffix.lower() == ".json" else None
    for folder in (path / "evals", path):
        if (file := folder / "evals.json").is_file():
            return EvalSet(_home(folder), file)
        if folder.name == "evals" and case_folders(folder):
            return EvalSet(folder.parent, folder)
    return None


def find_library(root: Path) -> dict[str, EvalSet]:
    """The evals below a folder, each under a short name that no other has."""
    found: dict[Path, EvalSet] = {}
    for folder, children, _ in os.walk(root):
        path = Path(folder)
        if path != root and (evals := find_evals(path)) and evals.skills:
            found.setdefault(evals.home, evals)
        deep = len(path.relative_to(root).parts) >= _LIBRARY_DEPTH
        skipped = {*LITTER, "evals", "node_modules", ".venv", "runs", "variants"}
        children[:] = [] if deep else sorted(set(children) - skipped)
    short = [_name(home.name).casefold() for home in found]
    return {
        _name(
            home.name if short.count(name) == 1 else "-".join(home.relative_to(root).parts)
        ): evals
        for name, (home, evals) in zip(short, found.items(), strict=True)
    }


def holds_expectations(file: Path) -> bool:
    """Whether it is a JSON file of evals or trigger queries, whatever its name."""
    if file.suffix.lower() != ".json" or not file.is_file():
        return False
    try:
        cases = cases_in(json.loads(read_text(file)))
    except (ValueError, RecursionError, JurorError):
        return False
    return any(isinstance(case, dict) and case.keys() & _GRADED for case in cases)


def _home(folder: Path) -> Path:
    """The nearest skill at or above the evals, or else the folder that has ``evals/``."""
    fallback = folder.parent if folder.name == "evals" else folder
    return next(filter(is_skill, [folder, *folder.parents[:1]]), fallback)


def _name(text: str) -> str:
    """It becomes the start of tasks' names, up to two hyphens."""
    return re.sub(r"-*[^\w.-][^\w.]*|-{2,}", "-", text).strip(".-") or "skill"
