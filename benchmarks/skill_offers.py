"""Start the real CLIs on a suite's skills, and count those that they offer the model.

    python benchmarks/skill_offers.py --tasks PATH/TO/tasks

It needs Docker. The provider is scripted and answers at once, so no skill's code is run.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from juror.agents.base import OfferedSkill
from juror.agents.registry import open_agent
from juror.models.meter import Meter
from juror.settings import Settings
from juror.skills.find import find_skills
from juror.skills.load import Skill, load_skill
from tests.support.agents import CLI_CACHE, bench
from tests.support.model_server import ModelServer, in_turn

MODELS = {"claude-code": "anthropic/claude-sonnet-4-6", "codex": "openai/gpt-5.5"}
BATCH = 16


def offered(box, settings: Settings, place: str, skills: list[Skill]) -> int:
    """How many of these pass the check. A batch that fails is halved, to find the cause."""
    box.output(f"rm -rf {place}")
    paths = [f"{place}/{skill.folder.name}/{skill.entry}" for skill in skills]
    pairs = list(zip(skills, paths, strict=True))
    box.shell.upload({path: skill.folder / skill.entry for skill, path in pairs})
    cards = [OfferedSkill(skill.name, skill.description, path) for skill, path in pairs]
    fault = box.run(settings, skills=cards).fault
    if fault is None:
        return len(skills)
    if len(skills) == 1:
        print(f"  {skills[0].folder}: {fault}", flush=True)
        return 0
    middle = len(skills) // 2
    return sum(offered(box, settings, place, half) for half in (skills[:middle], skills[middle:]))


def survey(settings: Settings, skills: list[Skill], scratch: Path) -> None:
    with open_agent(settings, Meter()) as agent, bench(scratch, agent.toolkits) as box:
        place = agent.skills_folder("/root")
        batches = [skills[start : start + BATCH] for start in range(0, len(skills), BATCH)]
        exact = sum(offered(box, settings, place, batch) for batch in batches)
    print(f"{settings.agent}: {exact} of {len(skills)} skills", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--agent", choices=MODELS, action="append")
    options = parser.parse_args()
    folders = sorted(options.tasks.resolve().glob("*/environment/skills"))
    by_name = {path.name: path for folder in folders for path in find_skills(folder)}
    skills = [load_skill(path) for path in by_name.values()]
    for name in options.agent or MODELS:
        provider = ModelServer(in_turn("Done."))
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch), provider:
            settings = Settings(
                agent=name, model=MODELS[name], api_base=provider.url, cache_dir=CLI_CACHE
            )
            survey(settings, skills, Path(scratch))


if __name__ == "__main__":
    main()
