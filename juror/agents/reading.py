"""How the ``reader`` agent understands text: by the words that two passages share."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

_COMMON = re.compile(
    r"about|after|also|and|any|are|before|but|can|does|each|file|files|for|from|has|have|how|into"
    r"|its|not|one|only|our|read|see|that|the|them|then|this|use|what|when|which|with|you|your"
)
_SHELLS = ("bash", "sh", "shell")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|\n\s*\n")
_FILE_NAME = re.compile(r"`([\w./-]+\.\w+)`")
_PLACEHOLDER = re.compile(r"<[\w-]+(\.\w+)>")
#: The folders that the Agent Skills specification gives a skill.
_IN_SKILL = re.compile(r"(?<![^\s=])(?:\./)?((?:scripts|references|assets)/[\w./-]*)")


@dataclass(frozen=True)
class Link:
    target: str
    #: The paragraph, list item or table row that it stands in.
    context: str
    #: A path in code font starts at the skill's folder; a Markdown link starts at its page.
    from_skill_folder: bool


@dataclass(frozen=True)
class CommandRecipe:
    """The shell commands under one heading."""

    heading: str
    skill_folder: str
    #: Helpers that its page prints under their own path, in place of shipping them as files.
    listings: dict[str, str]
    commands: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SkillPage:
    recipes: list[CommandRecipe]
    links: list[Link]


def fits(passage: str, instruction: str) -> bool:
    """Whether a passage shares two words with the instruction, or its only one."""
    words = _words(passage)
    return bool(words) and len(words & _words(instruction)) >= min(2, len(words))


@lru_cache(maxsize=256)  # Every repeat opens the same pages.
def read_page(text: str, skill_folder: str) -> SkillPage:
    listings: dict[str, str] = {}
    links: list[Link] = []
    recipes = [CommandRecipe("", skill_folder, listings)]
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            recipes.append(CommandRecipe(tokens[at + 1].content, skill_folder, listings))
        elif token.type == "fence" and (path := _FILE_NAME.fullmatch(recipes[-1].heading)):
            listings[path[1]] = token.content
        elif token.type == "fence" and token.info.strip().lower() in _SHELLS:
            recipes[-1].commands.append(token.content.strip())
        elif token.type == "inline" and token.map:
            links.extend(_links(token, " ".join(lines[slice(*token.map)])))
    return SkillPage([recipe for recipe in recipes if recipe.commands], links)


def commands_for(instruction: str, recipes: Sequence[CommandRecipe]) -> list[str]:
    """For each sentence in turn, the commands under the heading that fits it best."""
    commands: list[str] = []
    unused = list(recipes)
    for sentence in _SENTENCE_END.split(instruction):
        fitting = [recipe for recipe in unused if fits(recipe.heading, sentence)]
        if not fitting:
            continue
        best = max(fitting, key=lambda recipe: len(_words(recipe.heading) & _words(sentence)))
        unused.remove(best)
        files = list(dict.fromkeys(_FILE_NAME.findall(f"{sentence} {instruction}")))
        commands.extend(_filled_in(best, files))
    return commands


def _words(passage: str) -> set[str]:
    """Words cut short, so that "decode" meets "decoding" and "log" meets "logs"."""
    words = re.findall(r"[a-z]{3,}", passage.lower().replace("references/", ""))
    return {word.removesuffix("s")[:5] for word in words if not _COMMON.fullmatch(word)}


def _links(inline: Token, context: str) -> Iterator[Link]:
    for child in inline.children or []:
        href = unquote(str(child.attrs.get("href", ""))).partition("#")[0]
        if href.endswith(".md") and "://" not in href:
            yield Link(href, context, from_skill_folder=False)
        elif child.type == "code_inline" and re.fullmatch(r"references/\S+\.md", child.content):
            yield Link(child.content, context, from_skill_folder=True)


def _filled_in(recipe: CommandRecipe, files: list[str]) -> Iterator[str]:
    """Each ``<placeholder.ext>`` becomes the next file of that kind that the instruction names."""
    chosen: dict[str, str] = {}

    def fill(placeholder: re.Match[str]) -> str:
        free = (f for f in files if f.endswith(placeholder[1]) and f not in chosen.values())
        return shlex.quote(chosen.setdefault(placeholder[0], next(free, placeholder[0])))

    def place(path: re.Match[str]) -> str:
        if path[1] in recipe.listings:
            return f'"${{TMPDIR:-/tmp}}"/{path[1].replace("/", "-")}'
        return shlex.quote(f"{recipe.skill_folder}/{path[1]}")

    for command in recipe.commands:
        for path in _IN_SKILL.finditer(command):
            if path[1] in recipe.listings:
                yield f"printf %s {shlex.quote(recipe.listings[path[1]])} > {place(path)}"
        yield _PLACEHOLDER.sub(fill, _IN_SKILL.sub(place, command))
