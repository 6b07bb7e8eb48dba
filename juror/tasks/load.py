"""Read a task's folder, in Harbor's layout (``task.toml``) or BenchFlow's (``task.md``)."""

import re
import shlex
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from juror.errors import JurorError, explain
from juror.files import LITTER, list_files, read_text, read_toml
from juror.tasks.config import Config, SetupCommand
from juror.tasks.model import HealthCheck, Limits, Phase, Script, Task

FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_RESERVED = r"##[ \t]+(prompt|role:[\w.-]+|scene:[\w.-]+|user-persona)[ \t]*$"
#: Marks that keep a benchmark out of training data. They are not meant for the agent.
_CANARY = re.compile(
    r"\A(?:(?:<!--.*canary.*-->|#.*canary.*(?:guid|[0-9a-f-]{36}).*)[ \t]*\n)+", re.I
)
_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|]+')
_SETTINGS_LIMIT = 2**20


def is_task(folder: Path) -> bool:
    """Whether a folder is meant as a task, be it whole or broken."""
    return any((folder / name).is_file() for name in ("task.toml", "task.md", "instruction.md"))


def safe_name(name: str) -> str:
    """A name that is one visible folder name on any system."""
    cleaned = _UNSAFE_IN_NAMES.sub("-", name).encode()[:120].decode(errors="ignore")
    return cleaned.strip(". -") or "task"


def load_task(path: Path) -> Task:
    """Read one task. What it asks for and juror lacks is in ``unsupported``, not an error."""
    path = path.resolve()
    native = (path / "task.md").is_file() and not (
        (path / "task.toml").is_file() and (path / "instruction.md").is_file()
    )
    config, instruction = _read_task_md(path / "task.md") if native else _read_task_toml(path)
    environment, context = config.environment, path / "environment"
    dockerfile = _file(context / "Dockerfile")
    compose_file = _file(context / "docker-compose.yaml")
    prebuilt = not dockerfile and not compose_file
    skills_dir = environment.skills_dir or ("/skills" if native else None)
    check = environment.healthcheck
    online = [mode != "no-network" for mode in config.networks(benchflow=native)]
    agent_online, verifier_online = online[1:] if len(set(online)) > 1 else (None, None)
    agent, verifier = config.agent, config.verifier
    task = Task(
        name=safe_name(path.name),
        path=path,
        instruction=_CANARY.sub("", instruction.lstrip("\n")).strip(),
        agent=Phase(agent.timeout_sec, agent.user, agent.env, agent_online),
        verifier=Phase(verifier.timeout_sec, verifier.user, verifier.env, verifier_online),
        tests=_script(path, "verifier", "tests", "test.sh", native),
        solution=_present(_script(path, "oracle", "solution", "solve.sh", native)),
        solution_env=config.solution.env,
        mcp_servers=tuple(each.server() for each in environment.mcp_servers),
        cleanup_conftests=verifier.hardening.cleanup_conftests,
        skills=_skills(context / "skills"),
        skill_targets=(skills_dir,) if skills_dir else (),
        dockerfile=dockerfile,
        image=None if dockerfile else environment.image,
        workdir_files=_loose_files(context) if prebuilt else (),
        compose_file=compose_file,
        build_timeout_sec=environment.build_timeout_sec,
        limits=Limits(environment.cpus, environment.memory_mb, environment.storage_mb),
        env=environment.env,
        workdir=environment.workdir,
        online=online[0],
        healthcheck=HealthCheck(**check.model_dump()) if check else None,
        setup_commands=tuple(map(_as_script, environment.setup_commands)),
        unsupported=tuple(config.unsupported()),
        category=config.metadata.category,
        difficulty=config.metadata.difficulty,
        tags=config.metadata.tags,
    )
    # A task that is refused anyway, such as one in several steps, may keep its parts elsewhere.
    if not task.unsupported:
        _require_parts(task, path / ("task.md" if native else "instruction.md"))
    return task


def read_yaml(text: str, source: Path) -> dict[str, Any]:
    """A YAML mapping, or a short error that names ``source``."""
    try:
        document = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())[:300]
        raise JurorError(f"{source}: not valid YAML: {cause}") from error
    if not isinstance(document, dict | None):
        raise JurorError(f"{source}: the YAML must be a mapping of keys to values.")
    return document or {}


def _read_task_toml(path: Path) -> tuple[Config, str]:
    if not (path / "task.toml").is_file():
        raise JurorError(f"{path}: not a task: it has neither task.toml nor task.md.")
    prompt = _file(path / "instruction.md")
    config = _validate(read_toml(path / "task.toml"), path / "task.toml")
    return config, read_text(prompt) if prompt else ""


def _read_task_md(file: Path) -> tuple[Config, str]:
    text = read_text(file, _SETTINGS_LIMIT)
    header = FRONTMATTER.match(text)
    if not header and text.lstrip().startswith("---"):
        raise JurorError(f"{file}: the frontmatter never ends. Close it with a line of '---'.")
    config = _validate(read_yaml(header[1], file) if header else {}, file)
    flags = re.IGNORECASE | re.MULTILINE
    lead, *parts = re.split(f"^{_RESERVED}", text[header.end() if header else 0 :], flags=flags)
    sections = {title.lower(): body for title, body in zip(parts[::2], parts[1::2], strict=True)}
    prompt = sections.get("prompt", lead)
    return config, re.sub(rf"^\\(?={_RESERVED})", "", prompt, flags=flags)


def _validate(settings: dict[str, Any], file: Path) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise JurorError(f"{file}: {explain(error)}.") from error


def _require_parts(task: Task, prompt: Path) -> None:
    if not task.instruction:
        raise JurorError(f"{prompt}: the instruction is missing or empty. Say what to do there.")
    if not _present(task.tests):
        raise JurorError(
            f"{task.tests.folder / task.tests.entry}: missing. A task needs this script to "
            "write its reward."
        )
    if not (task.dockerfile or task.image or task.compose_file):
        raise JurorError(
            f"{task.context / 'Dockerfile'}: missing. Add it, or name a prebuilt image in "
            "environment.docker_image."
        )


def _script(path: Path, newer: str, older: str, entry: str, native: bool) -> Script:
    """The script under its layout's own folder name, or else under the other layout's."""
    names = [newer, older] if native else [older, newer]
    name = next((name for name in names if (path / name / entry).is_file()), names[0])
    return Script(path / name, f"/{name}", entry, links=("/tests",) if name == "verifier" else ())


def _present(script: Script) -> Script | None:
    return script if (script.folder / script.entry).is_file() else None


def _file(path: Path) -> Path | None:
    return path if path.is_file() else None


def _skills(folder: Path) -> Path | None:
    if not folder.is_dir():
        return None
    linked = any(child.is_symlink() for child in folder.iterdir())
    visible = any(not Path(name).name.startswith(".") for name in list_files(folder))
    return folder if linked or visible else None


def _loose_files(context: Path) -> tuple[Path, ...]:
    children = sorted(context.iterdir()) if context.is_dir() else []
    return tuple(child for child in children if child.name not in {"skills", *LITTER})


def _as_script(step: SetupCommand) -> str:
    lines = [f"export {shlex.quote(f'{name}={value}')}" for name, value in step.env.items()]
    if step.cwd:
        lines.append(f"cd {shlex.quote(step.cwd)} || exit")
    return "\n".join([*lines, step.command])
