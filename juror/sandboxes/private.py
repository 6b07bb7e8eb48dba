"""The files of a task's environment that must not reach a sandbox."""

from pathlib import Path

from juror.files import list_entries
from juror.skills.load import entry_among
from juror.skills.private import private_paths


def private_files(context: Path) -> set[Path]:
    """The ``.env*`` and git-ignored files of the skills in a folder. A task's own data stays."""
    entries = [context / name for name in list_entries(context)] if context.is_dir() else []
    folders = {path.parent for path in entries if entry_among([path.name]) and path.is_file()}
    folders |= {context / "skills"} if (context / "skills").is_dir() else set()
    outermost = [folder for folder in folders if folders.isdisjoint(folder.parents)]
    return {folder / name for folder in outermost for name in private_paths(folder)}


def resolved_private_files(context: Path) -> set[Path]:
    """The same, as they are met below a resolved folder: a link keeps its own name."""
    return {path.parent.resolve() / path.name for path in private_files(context)}
