"""What an image is built from: its files and options, and a digest of them."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from docker.utils.build import exclude_paths

from juror.files import LITTER, exact_digest, read_text
from juror.sandboxes.private import private_files
from juror.tasks.older_builders import BuildOptions, NeedsBuildKit, for_classic_builder


@dataclass(frozen=True)
class Recipe:
    context: Path
    dockerfile: Path
    timeout_sec: float
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    #: ``None`` is the engine's own.
    platform: str | None = None


def default_platform() -> str | None:
    return os.environ.get("DOCKER_DEFAULT_PLATFORM") or None


def context_names(context: Path) -> list[str]:
    """The files and folders that a build may see, each folder before what it holds."""
    ignore_file = context / ".dockerignore"
    lines = read_text(ignore_file).splitlines() if ignore_file.is_file() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    # A task may ship a repository for the agent to work in, so .git stays.
    patterns += [f"**/{name}" for name in sorted(LITTER - {".git"})]
    private = private_files(context)
    # The builder gets its Dockerfile under another name, so the task's own may be ignored too.
    names = exclude_paths(str(context), patterns, dockerfile=".juror.Dockerfile")
    paths = {name: context / name for name in names}
    return sorted(name for name, path in paths.items() if private.isdisjoint((path, *path.parents)))


def fingerprint(recipe: Recipe) -> str:
    """The same with any builder on any machine, and found without an engine."""
    text = read_text(recipe.dockerfile)
    # With the rewritten text in it, a change to the rewriting outdates the images that it touches.
    try:
        rewritten = for_classic_builder(text, BuildOptions(recipe.arguments, recipe.target)).text
    except NeedsBuildKit:
        rewritten = text
    parts: list[object] = [text, dict(recipe.arguments), recipe.target]
    parts += [rewritten] if rewritten != text else []
    parts += [recipe.platform] if recipe.platform else []
    digest = hashlib.sha256(json.dumps(parts).encode())
    digest.update(exact_digest(recipe.context, context_names(recipe.context)).encode())
    return digest.hexdigest()[:24]
