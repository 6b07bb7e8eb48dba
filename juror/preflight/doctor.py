"""What this machine has of all that a study needs."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from juror.agents.registry import diagnose
from juror.errors import JurorError
from juror.extras import require_extra
from juror.files import read_text
from juror.sandboxes.docker.backend import DockerBackend
from juror.sandboxes.registry import open_backend
from juror.settings import Settings
from juror.store.database import stored_version
from juror.tasks import dockerfile
from juror.tasks.model import Task
from juror.tasks.suites import resolve_suite


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


def examine(runs: Sequence[Settings]) -> list[Diagnosis]:
    """``runs`` has the settings of each agent and model."""
    settings = runs[0]
    git = shutil.which("git")
    return [
        *(_examine_cluster if settings.sandbox == "kubernetes" else examine_docker)(settings),
        *_examine_builds(settings),
        *_examine_leftovers(settings),
        Diagnosis(
            "git", bool(git), git or "Install git, which fetches suites such as skillsbench."
        ),
        _examine_database(settings),
        *(Diagnosis(*found) for run in runs for found in diagnose(run)),
        _examine_ml(),
    ]


def examine_docker(settings: Settings) -> Iterator[Diagnosis]:
    """The engine, and the base images of the bundled suite."""
    try:
        backend = DockerBackend(settings)
        host = backend.capacity()
    except JurorError as error:
        yield Diagnosis("engine", False, str(error))
        return
    version = backend.info["ServerVersion"]
    yield Diagnosis("engine", True, f"Docker {version}, {host.cpus} CPUs, {host.memory_mb} MB")
    bundled = resolve_suite(settings.model_copy(update={"tasks": "examples", "task": ()}))
    for name in sorted(_base_images(bundled.tasks)):
        if backend.images.find(name):
            yield Diagnosis("image", True, name)
        else:
            yield Diagnosis("image", False, f"{name} is missing. Get it with `docker pull {name}`.")


def _examine_cluster(settings: Settings) -> Iterator[Diagnosis]:
    """A run on a cluster needs no engine here if its images were built elsewhere."""
    try:
        backend = open_backend(settings)
        room = backend.capacity()
    except JurorError as error:
        yield Diagnosis("cluster", False, str(error))
        return
    from juror.sandboxes.kubernetes.backend import KubernetesBackend

    assert isinstance(backend, KubernetesBackend)
    cluster = backend.cluster
    where = f"Kubernetes {backend.version} at {cluster.address}, namespace {cluster.namespace}"
    yield Diagnosis("cluster", True, f"{where}, room for {room.cpus} CPUs and {room.memory_mb} MB")
    yield Diagnosis("network policy", *backend.network_status())
    engine = next(examine_docker(settings))
    yield Diagnosis("image builder", engine.ok, engine.detail)


def _examine_builds(settings: Settings) -> Iterator[Diagnosis]:
    """Whether a build works, and the credential helpers that do not."""
    try:
        images = DockerBackend(settings).images
        builder = images.builder_name
    except JurorError:
        return  # The finding about the engine gives the cause.
    try:
        images.check_builder()
    except JurorError as error:
        advice = "\nDOCKER_BUILDKIT=0 chooses the classic builder." if "buildx" in builder else ""
        yield Diagnosis("builds", False, f"A test build with {builder} failed: {error}{advice}")
    else:
        yield Diagnosis("builds", True, f"with {builder}")
    for registry, cause in images.failing_logins().items():
        yield Diagnosis(
            "login", False, f"{registry}: {cause}. Only that registry's images need it."
        )


def _examine_leftovers(settings: Settings) -> list[Diagnosis]:
    """What runs that were killed left behind."""
    try:
        found = open_backend(settings).leftovers()
    except JurorError:
        return []  # The finding about the engine or the cluster gives the cause.
    findings = []
    for each in found:
        state = "has ended. To remove them" if each.certain else "may still be going. If it is not"
        detail = f"{each.things} of run {each.owner}, which {state}: {each.removal}"
        findings.append(Diagnosis("leftovers", False, detail))
    return findings or [Diagnosis("leftovers", True, "none")]


def _examine_ml() -> Diagnosis:
    try:
        require_extra("ml", "Scoring beyond the format, or routing with a model,")
    except JurorError as error:
        return Diagnosis("ml extra", False, str(error))
    return Diagnosis("ml extra", True, "for the learned scores, and routers with a model")


def _base_images(tasks: Iterable[Task]) -> set[str]:
    recipes = [dockerfile.parse(read_text(task.dockerfile)) for task in tasks if task.dockerfile]
    return {step.arguments for steps in recipes for step in steps if step.keyword == "FROM"}


def _examine_database(settings: Settings) -> Diagnosis:
    try:
        version = stored_version(settings.db)
    except JurorError as error:
        return Diagnosis("database", False, str(error))
    state = f"format {version}" if version else "made by the first run"
    return Diagnosis("database", True, f"{settings.db}, {state}")
