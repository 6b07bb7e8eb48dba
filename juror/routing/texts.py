"""What a model reads of a prompt and of a skill. Training uses the same texts."""

from juror.routing.library import IndexedSkill

#: Where an author gave no description, this much of the body stands in for it.
_OPENING_CHARACTERS = 400


def skill_text(skill: IndexedSkill) -> str:
    """The name and the description: what an agent sees when it chooses."""
    name = skill.name.replace("-", " ").replace("_", " ")
    return f"{name}: {_tidy(skill.description or skill.body[:_OPENING_CHARACTERS])}"


def prompt_text(prompt: str) -> str:
    return _tidy(prompt)


def _tidy(text: str) -> str:
    return " ".join(text.split())
