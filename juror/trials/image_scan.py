"""Look into a task's image once: who its users are, and where its skills ended up."""

import hashlib
import os
import posixpath
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from juror import __version__
from juror.errors import JurorError
from juror.files import file_hash, list_files, write_atomically
from juror.sandboxes.base import Backend, Environment
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Shell
from juror.tasks.model import Task
from juror.trials import disk, skill_locations
from juror.trials.bundle import Bundle
from juror.trials.sandbox_setup import entrypoint_hands_over, make_ready
from juror.trials.scripts import PICK_HASHER, each, read_hashes, section, sections
from juror.trials.skill_locations import SkillLocation, is_within
from juror.trials.skill_text import Embedded, SkillText
from juror.trials.tools.baseline import Baseline, record_baseline
from juror.trials.tools.needs import read_needs

#: Smaller files are too often equal by chance to be called copies.
_SMALLEST_COPY = 48
_SCAN_TIMEOUT_SEC = 900
#: Raise this when a scan of the same image would now find something else.
_FORMAT = 4
_WHOAMI = f"""{section("who")}id -u; id -g; echo "${{HOME:-/}}"; echo "=${{PYTHONPATH:-}}"\n"""


class ImageScan(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """Paths are as a container has them, without the sandbox's root."""

    agent_ids: tuple[int, int]
    verifier_uid: int
    home: str
    pythonpath: str
    #: Where the agent looks. It may be a link to one of the locations.
    skills_folder: str
    locations: list[SkillLocation]
    #: Single skill files outside the locations, and the file of the bundle that each is.
    copies: dict[str, str]
    #: Skills that no condition has, and archives of the task's own; they are removed.
    unrelated_skills: list[str]
    #: Other files that held the skills' text, as they are without it.
    cleaned: dict[str, bytes] = {}
    #: What the image itself has in the verifier's folder; hidden until the verifier runs.
    image_tests: dict[str, bytes]
    #: Whether the image has an ENTRYPOINT that goes on to run the container's command.
    await_entrypoint: bool
    #: How much disk space the image's files take.
    used_mb: float
    #: The verifier's tools as the image has them. ``None`` for an eval or a local sandbox.
    tools: Baseline | None = None

    @property
    def notes(self) -> list[str]:
        """What a report says about how the trials' sandboxes differ from the image."""
        removed = {
            "other skills or their archives were removed from its image": self.unrelated_skills,
            "the skills' text was taken out of other files": list(self.cleaned),
        }
        return [f"{what}: {', '.join(paths)}" for what, paths in removed.items() if paths]


def scan_image(
    backend: Backend,
    environment: Environment,
    source: Bundle,
    skills_folder: Callable[[str], str],
    *,
    owner: str,
    cache_dir: Path,
) -> ImageScan:
    """Scan an environment, or recall what was found in the same one before."""
    task = environment.task
    cacheable = backend.isolated and not (_starts_up(environment) or task.env or task.workdir_files)
    facts = (__version__, environment.image, source.files, skills_folder("~"), task.skill_targets)
    users = (task.agent.user, task.verifier.user, task.workdir, task.tests.target)
    verifier = (read_needs(task, {}), task.verifier.env, bool(task.expectations), _FORMAT)
    key = hashlib.sha256(ascii((facts, users, verifier)).encode()).hexdigest()
    cached = cache_dir / "image-scans" / key
    if cacheable:
        with suppress(OSError, ValidationError):
            return ImageScan.model_validate_json(cached.read_bytes())
    with backend.start(environment, owner=owner) as sandbox:
        shell = Shell(sandbox)
        found = _inspect_image(shell, environment, source, skills_folder)
        if backend.isolated:
            embedded = _embedded_text(shell.as_root(), environment, source, found)
            found.cleaned = embedded.cleaned
            found.unrelated_skills += embedded.archives
        if backend.isolated and not task.expectations:
            found.tools = record_baseline(shell, task, read_needs(task, found.image_tests))
    if cacheable:
        write_atomically(cached, found.model_dump_json())
    return found


def _inspect_image(
    shell: Shell, environment: Environment, source: Bundle, skills_folder: Callable[[str], str]
) -> ImageScan:
    task, root, admin = environment.task, shell.sandbox.root, shell.as_root()
    await_entrypoint = environment.has_entrypoint and entrypoint_hands_over(shell, seconds=30)
    make_ready(shell, task)
    uid, gid, home, pythonpath = who = _who(shell, task.agent.user)
    verifier = who if task.verifier.user == task.agent.user else _who(shell, task.verifier.user)
    home = home.removeprefix(root)

    targets = [skills_folder(home), *task.skill_targets]
    found, real_targets, has_tests, used = _scan(admin, environment, source, targets)
    locations = skill_locations.find_locations(found, source)
    unrelated_skills = skill_locations.find_unrelated_skills(found, source, locations)
    # Start-up code may use the skills where the image has them, so there they cannot be masked.
    may_mask = not _starts_up(environment)
    in_use = (shell.sandbox.workdir.removeprefix(root), home)
    described = [
        _describe(admin, location, source, may_mask=may_mask, keep=in_use) for location in locations
    ]
    known = {location.path for location in locations if not location.source}
    added = [path for path in dict.fromkeys(real_targets) if path not in known]
    described = [p for p in described if not any(is_within(p.path, path) for path in added)]
    return ImageScan(
        agent_ids=(int(uid), int(gid)),
        verifier_uid=int(verifier[0]),
        home=home,
        pythonpath=pythonpath[1:],
        skills_folder=targets[0],
        locations=[*described, *(SkillLocation(path=path, blank=True) for path in added)],
        copies=skill_locations.find_copies(
            found, source, locations, _task_data(task, source, found)
        ),
        unrelated_skills=unrelated_skills,
        image_tests=_image_tests(admin, task) if has_tests else {},
        await_entrypoint=await_entrypoint,
        used_mb=used,
    )


def _embedded_text(
    admin: Shell, environment: Environment, source: Bundle, found: ImageScan
) -> Embedded:
    task = environment.task
    known = skill_locations.mirrored_files(source, found.locations) | found.copies.keys()
    removed = [*found.unrelated_skills, task.tests.target]

    def is_known(path: str) -> bool:
        return path in known or any(is_within(path, folder) for folder in removed)

    return SkillText(source, task.context).search(admin, environment.volumes, is_known)


def _starts_up(environment: Environment) -> bool:
    """Whether anything runs in a sandbox before the agent does."""
    task = environment.task
    return environment.has_entrypoint or any(
        [task.compose_file, task.setup_commands, task.healthcheck]
    )


def _image_tests(admin: Shell, task: Task) -> dict[str, bytes]:
    folder = admin.sandbox.root + task.tests.target
    if int(admin.run_internal(each("du -sk", [folder])).split()[0]) * 1024 > DOWNLOAD_LIMIT // 2:
        raise JurorError(
            f"its image has over {DOWNLOAD_LIMIT // 2**21} MiB in {task.tests.target}, too much "
            f"to hide from the agent. Move those files to {task.tests.folder}."
        )
    return admin.download(folder)


def _who(shell: Shell, user: str | None) -> list[str]:
    return sections(Shell(shell.sandbox, user).run_internal(_WHOAMI))["who"]


def _scan(
    admin: Shell, environment: Environment, source: Bundle, targets: list[str]
) -> tuple[dict[str, str], list[str], bool, float]:
    """Hash each file that could be a skill's, and resolve the folders that must hold them."""
    root = admin.sandbox.root
    sizes = {(source.folder / name).stat().st_size for name in source.files}
    tests = "".join(f" -o -size {size}c" for size in sorted(sizes) if size >= _SMALLEST_COPY)
    script = PICK_HASHER + section("found")
    script += each(
        "find",
        [root or "/", *environment.volumes],
        rf"-xdev -type f \( -iname skill.md{tests} \) -exec $sha {{}} + 2>/dev/null",
    )
    script += section("targets")
    for target in targets:
        path = shlex.quote(root + target)
        script += f"(cd {path} 2>/dev/null && pwd -P) || readlink -m {path} 2>/dev/null"
        script += f" || echo {path}\n"
    script += section("tests") + each("ls -A", [root + environment.task.tests.target], "2>&-")
    script += disk.measure_use(root, environment.volumes)
    parts = sections(
        admin.run_internal(script + ":", limit=DOWNLOAD_LIMIT, timeout=_SCAN_TIMEOUT_SEC)
    )
    found = {path.removeprefix(root): sha for path, sha in read_hashes(parts["found"]).items()}
    real_targets = [path.removeprefix(root) for path in parts["targets"]]
    return found, real_targets, bool(parts["tests"]), disk.used_mb(parts)


def _describe(
    admin: Shell, location: SkillLocation, source: Bundle, *, may_mask: bool, keep: tuple[str, ...]
) -> SkillLocation:
    """Find out what else lies in a place. One that holds only skills can be masked whole."""
    own = source.entries(location.source)
    script = (
        f"cd {shlex.quote(admin.sandbox.root + location.path)} || exit\n{section('top')}ls -A\n"
    )
    script += section("below") + each(
        "find",
        [f"./{name}" for name in own],
        "-name __pycache__ -prune -o -name node_modules -prune -print -o ! -type d -print 2>&-",
    )
    parts = sections(admin.run_internal(script + ":", limit=DOWNLOAD_LIMIT))
    held = [name for name in parts["top"] if name not in own and name != "__pycache__"]
    held += [posixpath.normpath(name) for name in parts["below"]]
    held = [name for name in held if not os.path.lexists(source.folder / location.source / name)]
    shared = skill_locations.shared_entries(location, held, source)
    blank = may_mask and not shared and not any(is_within(path, location.path) for path in keep)
    return location.model_copy(update={"shared": shared, "blank": blank})


def _task_data(task: Task, source: Bundle, found: Mapping[str, str]) -> set[str]:
    """The hashes of files that the task ships outside its skills, if they could be mistaken."""
    sizes = {
        (source.folder / name).stat().st_size
        for name, digest in source.files.items()
        if digest in found.values() and not skill_locations.is_entry(name)
    }
    names = list_files(task.context) if sizes and task.context.is_dir() else []
    paths = [task.context / name for name in names if not name.startswith("skills/")]
    return {file_hash(path).hex() for path in paths if path.stat().st_size in sizes}
