"""``pd``, progressive disclosure: a short ``SKILL.md`` that says when to open each reference.

The root keeps the author's order. Where text has moved, its heading stays, with a link below it.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from juror.skills.contents import Contents
from juror.skills.document import Document, Section
from juror.skills.load import ENTRY
from juror.skills.markdown import DEEPEST_HEADING, BlockKind
from juror.skills.paths import escaped, file_part
from juror.variants import quotes
from juror.variants.check.links import named_in, orphans, reachable
from juror.variants.layout import Excerpt, Heading, Page, Paradigm
from juror.variants.quotes import (
    first_sentence,
    heading_label,
    is_emphatic,
    is_labelled,
    rule_quote,
)
from juror.variants.transforms.flat import introduction
from juror.variants.transforms.pd_moves import Move, choose_moves
from juror.variants.words import as_label

_FOLDER = "references"
#: New references join the author's own, if those lie in a folder with one of these names.
_AUTHORS_FOLDERS = (_FOLDER, "reference", "resources")
_NAME_CHARACTERS = 48
#: A rewriter's root may have this many lines, or as many as juror's own.
_LONGEST_ROOT = 220
#: A line of navigation names at most this many headings.
_HEADINGS = 20
#: With more files than this to list, each is named by its title alone; so is a shorter file.
_DESCRIBED_FILES = 12
_DESCRIBED_LINES = 20
#: Below this share of the prose in references, the two forms are much the same.
_SHARE_THAT_DIFFERS = 0.2

_BRIEF = f"""\
Write a short SKILL.md that keeps the purpose, the critical rules and the outline of the main \
procedure. Move the detail into new files in {_FOLDER}/, one coherent topic each, neither crumbs \
nor one dump. Link to each from SKILL.md, and say when to open it. Files that the author already \
split out stay at their paths."""

_Part = Excerpt | Heading | str


def _arrange(source: Contents) -> list[Page]:
    entries = [source.documents[source.entry], *source.merged_entries]
    others = [each for each in source.documents.values() if each not in entries]
    names = _Names(source, others)
    root, references = Page(ENTRY), []
    for document in entries:
        heading, shift = ([], 0) if document is entries[0] else introduction(document, 2)
        parts, pages = _divide(source, document, names, shift)
        root.parts += [*heading, *parts]
        references += pages
    if lines := _further_reading(source, root, others, names):
        root.parts += [Heading(2, "Further reading"), "\n".join(lines)]
    own = [Page(names.own[each.path], [Excerpt(each, 0, len(each.blocks))]) for each in others]
    return [root, *references, *own]


def _divide(
    source: Contents, document: Document, names: "_Names", shift: int
) -> tuple[list[_Part], list[Page]]:
    """What the root keeps of a ``SKILL.md``, and the references that take the rest."""
    pages: list[Page] = []
    gone: set[int] = set()
    #: The navigation that goes before each block.
    navigation: dict[int, list[_Part]] = {}
    for section, move in choose_moves(source, document).items():
        moved = [index for start, stop in move.ranges for index in range(start, stop)]
        path = names.free(document, section)
        lines = _navigation(document, move, moved, path)
        if 2 * len("".join(lines)) > sum(len(document.blocks[index].text) for index in moved):
            continue
        names.take(path)
        heading = Heading(min(section.level + shift, DEEPEST_HEADING), section.title)
        title = [] if move.with_lead else [replace(heading, level=1)]
        excerpts = [Excerpt(document, *each, 1 - section.level) for each in move.ranges]
        pages.append(Page(path, [*title, *excerpts]))
        navigation[section.stop] = [heading, *lines] if move.with_lead else [*lines]
        # A rule that ends a section separates it from the next, in the root.
        last = section.end - 1
        gone |= set(moved) - ({last} if document.blocks[last].kind is BlockKind.RULE else set())
        if move.with_lead and last == section.stop - 1 and last not in gone:
            navigation[last] = navigation.pop(section.stop)

    parts: list[_Part] = []
    for index in range(len(document.blocks) + 1):
        parts += navigation.get(index, [])
        if index in gone or index == len(document.blocks):
            continue
        if parts and isinstance(before := parts[-1], Excerpt) and before.stop == index:
            parts[-1] = replace(before, stop=index + 1)
        else:
            parts.append(Excerpt(document, index, index + 1, shift))
    return parts, pages


def _navigation(document: Document, move: Move, moved: list[int], path: str) -> list[str]:
    """The paragraphs that stand in the root for the text that has moved to ``path``."""
    opening = first_sentence(document, move.section) if move.with_lead else ""
    topics = _topics(document, move.subsections)
    # Among many rules, quoting those that happen to have a capital word would misrank them.
    stressed = is_labelled if move.is_required else is_emphatic
    quoted = [index for index in moved if stressed(document.blocks[index])]
    rules = dict.fromkeys(_rules(document, move.section, quoted))
    if any(opening[:-1] in rule for rule in rules):
        opening = ""
    if move.is_step or move.is_required:
        when = quotes.BEFORE_STEP if move.is_step else quotes.BEFORE_WORK
    else:
        when = (
            quotes.WHEN_ANY_IS_NEEDED
            if len(move.subsections) > 1 and topics
            else quotes.FOR_DETAILS
        )
    if topics and when != quotes.WHEN_ANY_IS_NEEDED:
        when += f" {quotes.COVERS}"
    paragraphs = [opening, f"Read {_link(path)} {when}{topics}"]
    if rules:
        paragraphs += [quotes.RULES_FOLLOW, "\n".join(rules)]
    return list(filter(None, paragraphs))


def _topics(document: Document, sections: list[Section]) -> str:
    """The sections' headings: in the line, or as a list if they have subsections of their own."""
    labelled = [each for each in sections if heading_label(document, each)]
    if len(labelled) > _HEADINGS or not any(each.children for each in labelled):
        return f" {listed}." if (listed := _headings(document, labelled)) else ""
    items = ([heading_label(document, s), _headings(document, s.children)] for s in labelled)
    return "\n\n" + "\n".join("- " + ": ".join(filter(None, item)) for item in items)


def _headings(document: Document, sections: list[Section]) -> str:
    labels = list(dict.fromkeys(filter(None, (heading_label(document, s) for s in sections))))
    return "; ".join(labels[:_HEADINGS] + ["and more"] * (len(labels) > _HEADINGS))


def _rules(document: Document, head: Section, blocks: list[int]) -> Iterator[str]:
    """The blocks that can stand alone, each after the heading that it is under."""
    for index in blocks:
        if rule := rule_quote(document, index):
            section = document.section_of[index]
            label = "" if section is head else heading_label(document, section)
            yield f"- {label}: {rule}" if label else f"- {rule}"


def _further_reading(
    source: Contents, root: Page, others: list[Document], names: "_Names"
) -> list[str]:
    """A line for each of the author's files that the root's own text does not lead to."""
    named: set[str] = set()
    for part in root.parts:
        if isinstance(part, Excerpt):
            blocks = range(part.start, part.stop)
            named |= named_in(source, part.document, blocks)
    found = reachable(source, named - {each.path for each in source.merged_entries})
    unlisted = [each for each in others if each.path not in found]
    brief = len(unlisted) > _DESCRIBED_FILES
    return [f"- {_link(names.own[each.path])}{_description(each, brief)}" for each in unlisted]


def _description(document: Document, brief: bool) -> str:
    """A file's title, and its first sentence or else its main headings."""
    top = document.title
    title = heading_label(document, top) if top else ""
    about = ""
    if not brief and document.lines(0, len(document.blocks)) > _DESCRIBED_LINES:
        headings = _headings(document, [s for s in document.sections if s.parent is top])
        about = first_sentence(document, top or document.sections[0])
        about = about or (headings and f"{quotes.COVERS} {headings}.")
    text = ". ".join(filter(None, [title, about]))
    return f": {text}" if text else ""


def _link(path: str) -> str:
    return f"[{path if path == as_label(path) == escaped(path) else 'this file'}]({escaped(path)})"


class _Names:
    """Gives each new reference a path that no file has, and that the text does not already use."""

    def __init__(self, source: Contents, others: list[Document]) -> None:
        self._taken = {path.lower() for path in source.assets}
        #: The path of each of the author's files. Merged skills may have claimed the same one.
        self.own: dict[str, str] = {}
        for document in others:
            _, path = source.origin(document.path) or ("", document.path)
            usable = path.lower() not in self._taken
            self.own[document.path] = path if usable else document.path
            self.take(self.own[document.path])
        folders = {posixpath.dirname(path) for path in self.own.values()}
        default = f"{_FOLDER}-2" if _FOLDER in self._taken else _FOLDER
        self._folder = next((each for each in _AUTHORS_FOLDERS if each in folders), default)
        self._used = {
            posixpath.basename(file_part(pointer)).lower()
            for document in source.documents.values()
            for pointers in document.pointers
            for pointer in pointers
        }
        self._used |= {posixpath.basename(path) for path in self._taken} | {"skill.md"}

    def take(self, path: str) -> None:
        self._taken.add(path.lower())

    def free(self, document: Document, section: Section) -> str:
        title = heading_label(document, section)
        above = heading_label(document, section.parent) if section.parent else ""
        names = [_file_name(title), _file_name(f"{above} {title}")]
        number = 1
        while not (free := [name for name in names if self._is_free(f"{name}.md")]):
            number += 1
            names = [f"{_file_name(title)}-{number}"]
        return f"{self._folder}/{free[0]}.md"

    def _is_free(self, name: str) -> bool:
        return name not in self._used and f"{self._folder}/{name}" not in self._taken


def _file_name(title: str) -> str:
    """A heading's words, without an aside in brackets, and as many as fit."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=\w) \(.*", "", title).lower().replace("'", ""))
    while len("-".join(words)) > _NAME_CHARACTERS:
        words.pop()
    return "-".join(words) or "details"


def _flaws(variant: Contents) -> list[str]:
    return [f"nothing leads to {path} from {ENTRY}" for path in sorted(orphans(variant))]


def _notes(source: Contents, variant: Contents) -> list[str]:
    sizes = [sum(len(b.text) for b in each.blocks) for each in variant.documents.values()]
    if len(sizes) == 1:
        return ["too small for flat and pd to differ: all of its text stays in SKILL.md"]
    share = 1 - sizes[0] / sum(sizes)
    if share < _SHARE_THAT_DIFFERS:
        return [
            f"too small for flat and pd to differ much: references hold {share:.0%} of the text"
        ]
    return []


PD = Paradigm(_arrange, _BRIEF, _flaws, _notes, keeps=lambda path: True, longest_root=_LONGEST_ROOT)
