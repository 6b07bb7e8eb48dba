"""A new task that already works, for its author to change step by step."""

import re
import tempfile
from pathlib import Path

from juror.errors import JurorError
from juror.tasks.snapshots import copy_skill, skill_folder_name

_TEMPLATE = Path(__file__).parent / "template"


def new_task(folder: Path, image: str, skill: Path | None = None) -> None:
    """Write the whole task or nothing. ``skill`` takes the place of the example's own."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise JurorError(f"{folder}: already exists. Choose another name.")
    skill_name = skill and skill_folder_name(skill)
    if skill and not skill_name:
        raise JurorError(f"{skill}: holds no SKILL.md. Give a skill's folder.")
    if skill and folder.resolve().is_relative_to(skill.resolve()):
        raise JurorError(
            f"{folder}: lies inside the skill, where agents would find its solution. "
            "Put it beside the skill."
        )
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "task")
        copy_skill(_TEMPLATE, draft)
        for script in draft.glob("*/*.sh"):
            script.chmod(0o755)
        dockerfile = draft / "environment" / "Dockerfile"
        dockerfile.write_text(re.sub(r"\A.*", lambda _: f"FROM {image}", dockerfile.read_text()))
        if skill and skill_name:
            (draft / "environment" / "skills").rename(Path(scratch, "example"))
            copy_skill(skill, draft / "environment" / "skills" / skill_name)
        folder.mkdir(exist_ok=True)
        for part in draft.iterdir():
            part.rename(folder / part.name)
