"""SkillsBench's ``registry.json``, which pins each published version to commits and digests."""

from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator

from juror.errors import JurorError, explain
from juror.files import folder_digest


class PinnedTask(BaseModel):
    git_commit_id: str
    path: str
    digest: str

    @field_validator("path")
    @classmethod
    def _stay_inside(cls, path: str) -> str:
        if path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise ValueError("must lie inside the repository")
        return path

    def check(self, folder: Path) -> None:
        """Refuse a copy of the task that is not the published one."""
        if not folder.is_dir():
            raise JurorError(f"{self.path}: listed in registry.json, but not in its commit.")
        digest = folder_digest(folder, skip={".benchflow-source.json"})
        if digest != self.digest.lower():
            raise JurorError(
                f"{folder}: its digest is {digest}, but registry.json pins {self.digest}. "
                "If the cached files were changed, delete their commit's folder."
            )


class _Release(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    version: str
    tasks: list[PinnedTask]


def pinned_tasks(registry: str, source: str, name: str, version: str) -> list[PinnedTask]:
    """The tasks of one version, from the registry's text."""
    try:
        releases = TypeAdapter(list[_Release]).validate_json(registry.removeprefix("\ufeff"))
    except ValidationError as error:
        raise JurorError(f"{source}: registry.json is not valid: {explain(error)}.") from error
    versions = {release.version: release.tasks for release in releases if release.name == name}
    tasks = versions.get(version) or versions.get(version.removeprefix("v"))
    if not tasks:
        known = ", ".join(versions) or "none"
        raise JurorError(f"{source}: {name} has no version '{version}'. It has: {known}.")
    return tasks
