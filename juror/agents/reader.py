"""A stand-in for a model, for the demo and for tests. It does what a skill's text says.

It knows no task and no answer. It opens the skills whose descriptions fit the instruction, follows
the links that fit, and for each sentence of the instruction runs the commands under the heading
that fits best. So it passes with a sound skill in any layout, and fails with a damaged one.
"""

import posixpath
import shlex
from collections.abc import Iterator

from juror import __version__
from juror.agents.base import Agent, Assignment, OfferedSkill, Work
from juror.agents.reading import CommandRecipe, commands_for, fits, read_page
from juror.agents.scripted import Log
from juror.files import decode
from juror.outcomes import Fault
from juror.sandboxes.shell import Shell

_MOST_PAGES = 20


class Reader(Agent):
    name = "reader"
    version = __version__
    model = None
    scripted = True

    def run(self, assignment: Assignment) -> Work:
        log = Log(self, assignment)
        try:
            return log.finish(_work(assignment, log))
        except Fault as fault:
            return log.finish("The sandbox failed.", fault)


def _work(assignment: Assignment, log: Log) -> str:
    instruction, shell = assignment.task.instruction, assignment.shell
    recipes = [
        recipe
        for skill in assignment.skills
        if fits(f"{skill.name} {skill.description}", instruction)
        for recipe in _study(skill, instruction, shell, log)
    ]
    commands = commands_for(instruction, recipes)
    for command in commands:
        result = shell.run(command)
        log.shell(command, result)
        if result.exit_code != 0:
            return "Stopped, because a command from the skill failed."
    return "Ran the skill's commands." if commands else "No skill says how to do this."


def _study(
    skill: OfferedSkill, instruction: str, shell: Shell, log: Log
) -> Iterator[CommandRecipe]:
    """Open the skill, and each page that a fitting link leads to."""
    folder = posixpath.dirname(skill.path)
    pages = [skill.path]
    for path in pages:
        result = shell.run(f"cat -- {shlex.quote(path)}")
        log.read_file(path, result)
        if result.exit_code != 0:
            continue
        page = read_page(decode(result.data), folder)
        yield from page.recipes
        for link in page.links:
            base = folder if link.from_skill_folder else posixpath.dirname(path)
            target = posixpath.normpath(posixpath.join(base, link.target))
            wanted = target.startswith(f"{folder}/") and fits(link.context, instruction)
            if wanted and target not in pages and len(pages) < _MOST_PAGES:
                pages.append(target)
