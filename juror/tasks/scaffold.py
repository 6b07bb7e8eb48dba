"""A new task that already works, for its author to change step by step."""

import tempfile
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.tasks.snapshots import copy_skill, skill_folder_name

_TEMPLATE = Path(__file__).parent / "template"


def new_task(folder: Path, settings: Settings, skill: Path | None = None) -> None:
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
        copy_skill(_TEMPLATE, draft, settings)
        for script in draft.glob("*/*.sh"):
            script.chmod(0o755)
        dockerfile = draft / "environment" / "Dockerfile"
        steps = dockerfile.read_text().partition("\n")[2]
        dockerfile.write_text(f"FROM {settings.default_image}\n{steps}")
        if skill and skill_name:
            (draft / "environment" / "skills").rename(Path(scratch, "example"))
            copy_skill(skill, draft / "environment" / "skills" / skill_name, settings)
        folder.mkdir(exist_ok=True)
        for part in draft.iterdir():
            part.rename(folder / part.name)
