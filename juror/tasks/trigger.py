"""The suite of ``juror trigger``: a task for each query, all with the same library installed."""

import re
import tempfile
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.skills.find import search_skills
from juror.skills.private import mark_as_copies
from juror.tasks.evals.find import is_skill
from juror.tasks.evals.inputs import WORKDIR
from juror.tasks.expectations import Expectation, SkillUsed
from juror.tasks.model import Phase, Query, Script, Task
from juror.tasks.queries import query_files, read_queries
from juror.tasks.snapshots import copy_skill, keep, skill_folder_name

SHOULD, SHOULD_NOT = "should trigger", "should not trigger"
_AGENT_SEC = 300


def installed_skills(settings: Settings) -> tuple[dict[str, Path], list[str]]:
    """Each skill by its folder's name in the sandbox, and a note on each that is left out."""
    assert settings.trigger
    subject, found, notes = settings.trigger, dict[str, Path](), []
    if is_skill(subject):
        found[subject_name(subject)] = subject
    for root in (*([] if found else [subject]), *settings.library):
        if not root.is_dir():
            raise JurorError(f"{root}: no such folder. Give a skill, or a folder of skills.")
        search = search_skills(root)
        notes += [f"{path} is not installed: {why}" for path, why in search.refused.items()]
        for folder in search.skills:
            try:
                name = subject_name(folder)
            except JurorError as error:
                notes.append(f"not installed: {error}")
                continue
            if found.setdefault(name, folder).resolve() != folder.resolve():
                notes.append(f"{folder} is shadowed by {found[name]}, which has the same name")
    if not found:
        raise JurorError(f"{subject}: no SKILL.md in it or in its folders.")
    return found, notes


def subject_name(skill: Path) -> str:
    """Its name as a folder. Where the two differ, agents differ on which one they show."""
    return skill_folder_name(skill) or skill.name


def trigger_tasks(settings: Settings) -> tuple[list[Task], list[str]]:
    """The tasks, and notes on the library."""
    skills, notes = installed_skills(settings)
    queries = _queries(settings, skills)
    cache = settings.cache_dir / "evals"
    mark_as_copies(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
        context = Path(scratch, "task", "environment")
        for name, skill in skills.items():
            copy_skill(skill, context / "skills" / name, settings)
        (context / "Dockerfile").write_text(f"FROM {settings.default_image}\nWORKDIR {WORKDIR}\n")
        (context.parent / "tests").mkdir()
        path = keep(context.parent, cache)
    width = len(str(len(queries)))
    tasks = [_task(f"query-{n:0{width}}", query, path) for n, query in enumerate(queries, 1)]
    return tasks, notes


def _queries(settings: Settings, skills: dict[str, Path]) -> list[Query]:
    assert settings.trigger
    only = subject_name(settings.trigger) if is_skill(settings.trigger) else None
    # Labels may name a skill by its own folder.
    renamed = {path.name: name for name, path in skills.items()} | {name: name for name in skills}
    own = (path for path in skills.values() if path.is_relative_to(settings.trigger))
    files = (
        [settings.queries] if settings.queries else [f for each in own for f in query_files(each)]
    )
    queries = [query for file in files for query in read_queries(file, only, renamed)]
    if not queries:
        raise JurorError(
            f"{settings.queries or settings.trigger}: no trigger queries. Give --queries a JSON "
            "list of objects with 'query' and 'should_trigger', or run `juror evals draft`."
        )
    return list(dict.fromkeys(queries))


def _task(name: str, query: Query, path: Path) -> Task:
    pattern = f"^(?:{'|'.join(map(re.escape, query.skills))})$" if query.skills else ""
    subject = " or ".join(query.skills) or "A skill"
    words = f"{subject} is {'' if query.should_trigger else 'not '}loaded"
    return Task(
        name=name,
        path=path,
        instruction=query.text,
        agent=Phase(_AGENT_SEC),
        verifier=Phase(_AGENT_SEC),
        tests=Script(path / "tests", "/tests", "test.sh"),
        query=query,
        expectations=(Expectation(words, SkillUsed(pattern, query.should_trigger)),),
        skills=path / "environment" / "skills",
        dockerfile=path / "environment" / "Dockerfile",
        workdir=WORKDIR,
        category=SHOULD if query.should_trigger else SHOULD_NOT,
    )
