"""``pd``, progressive disclosure: a short ``SKILL.md`` that says when to open each reference."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

from juror.skills.contents import Contents
from juror.skills.document import Document, Section
from juror.skills.load import ENTRY
from juror.skills.paths import escaped, file_part, relative
from juror.variants.layout import Excerpt, Heading, Page, Paradigm
from juror.variants.root import AIM, LIMIT, is_binding, split_entry
from juror.variants.terms import telling_terms
from juror.variants.topics import LARGE, Span, Topic, outline, pack
from juror.variants.words import as_label, name_words, without_numbering

_FOLDER = "references"
#: An author's own file is divided beyond this many lines, or half as many if it is the only one.
_LONGEST_FILE = 1000
_NAME_CHARACTERS = 48
_TITLE_CHARACTERS = 70
#: Below this share of the prose in references, the two forms are much the same.
_SHARE_THAT_DIFFERS = 0.2

_BRIEF = f"""\
Write a short SKILL.md, of at most {AIM} lines, that keeps the purpose and what must always be \
obeyed. Move the rest into files directly in {_FOLDER}/, one coherent topic each, neither crumbs \
nor one dump. For each of them SKILL.md has one line that links to it and says when to open it, in \
terms taken from that file, such as:
- When you need help with **Title**, read [title.md]({_FOLDER}/title.md), which covers \
TERM and TERM."""


@dataclass(frozen=True)
class _Reference:
    topic: Topic
    title: str
    page: Page
    #: It holds what belongs in the root, which had no room for it.
    binding: bool = False


def _arrange(source: Contents) -> list[Page]:
    others = [each for each in source.documents.values() if each.path != source.entry]
    longest = _LONGEST_FILE // (2 if len(others) == 1 else 1)
    divided = {document: _topics_of(document, longest) for document in others}
    fixed_lines = source.frontmatter.count("\n") + 5
    taken = fixed_lines + min(sum(map(len, divided.values())), AIM // 2)
    split = split_entry(source, source.documents[source.entry], taken)
    root = Page(ENTRY, [Excerpt(span.document, span.start, span.stop) for span in split.kept])
    kept = sum(span.lines for span in split.kept)
    # Each merged skill keeps its own opening and rules in the root, while there is room.
    for member in source.merged_entries:
        own = split_entry(source, member, taken + kept)
        needed = sum(span.lines for span in own.kept)
        whole = own.kept[0] == outline(member)[0] and member.blocks[0].level == 1
        has_text = sum(span.stop - span.start for span in own.kept) > 1
        if whole and has_text and kept + needed <= AIM:
            root.parts += [Excerpt(member, span.start, span.stop, 1) for span in own.kept]
            divided[member], kept = own.moved, kept + needed
    names = _Names(source)
    topics = [*split.moved, *(topic for each in divided.values() for topic in each)]
    references = [_reference(source, topic, names) for topic in topics]
    lines = _navigation(references)
    _join_parts(root, references, lines)
    if references:
        room = LIMIT - fixed_lines - kept - 8
        root.parts += [Heading(2, "Where to read more"), _fitted(lines, max(room, 1))]
    return [root, *(reference.page for reference in references)]


def _topics_of(document: Document, longest: int) -> list[Topic]:
    whole = Span(document, 0, len(document.blocks))
    if whole.lines <= longest:
        return [[whole]]
    opening, mains = outline(document)
    return pack([opening, *mains] if opening.stop else mains, LARGE)


def _reference(source: Contents, topic: Topic, names: "_Names") -> _Reference:
    first, document = topic[0], topic[0].document
    if document.path != source.entry and first.start == 0:
        named = document.title and document.title.level == 1
        title = (_label(document, document.title) if named else "") or name_words(document.path)
        page = Page(names.for_file(document.path), [Excerpt(document, 0, topic[-1].stop)])
        return _Reference(topic, title, page)

    # Headings above the topic are repeated, because they say what its text applies to.
    section, own_title = first.section, document.title if document.path == source.entry else None
    above = [each for each in section.ancestors() if each is not own_title][::-1]
    if first.start != section.start and section.level:
        above.append(section)
    leading = [s.section for s in topic if s.section.parent is section.parent and s.section.level]
    subject = _listed([label for each in leading if (label := _label(document, each))])
    context = _label(document, above[-1]) if above and above[-1] is not section else ""
    title = ": ".join(filter(None, [context, subject])) or "Details"
    if len(title) > _TITLE_CHARACTERS:
        title = subject or title

    levels = [each.level for each in above] + [span.section.level or 1 for span in topic]
    parts: list[Excerpt | Heading | str] = []
    shift = 1 - min(levels)
    if levels.count(min(levels)) > 1 and not above and subject:
        parts.append(Heading(1, subject))
        shift += 1
    parts += [
        Heading(s.level + shift, s.title if _label(document, s) else "Details") for s in above
    ]
    parts += [Excerpt(document, span.start, span.stop, shift) for span in topic]
    name = (_label(document, leading[0]) if leading else "") or title
    opening = section is own_title or not section.level
    binding = document.is_entry and (opening or any(map(is_binding, topic)))
    return _Reference(topic, title, Page(names.new(name, context), parts), binding)


def _label(document: Document, section: Section | None) -> str:
    """A section's heading as a title; empty if it has none, or one that points elsewhere."""
    if not section or document.pointers[section.start]:
        return ""
    return without_numbering(as_label(section.title))


def _listed(labels: list[str]) -> str:
    """The first few headings, as one title."""
    shown = labels[:1]
    for label in labels[1:3]:
        if len(", ".join([*shown, label])) <= _TITLE_CHARACTERS:
            shown.append(label)
    if len(shown) < len(labels):
        return f"{', '.join(shown)} and more"
    return _and(shown)


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _navigation(references: list[_Reference]) -> list[str]:
    chosen = telling_terms([each.topic for each in references], [each.title for each in references])
    lines = []
    for reference, terms in zip(references, chosen, strict=True):
        path = reference.page.path
        link = f"[{path if path == as_label(path) == escaped(path) else 'this'}]({escaped(path)})"
        covers = f", which covers {_and(terms)}" if terms else ""
        when = "Before you start, for" if reference.binding else "When you need help with"
        lines.append(f"- {when} **{reference.title}**, read {link}{covers}.")
    return lines


def _join_parts(root: Page, references: list[_Reference], lines: list[str]) -> None:
    """Where a section or a file was divided, lead from one part to the next."""
    pages = [root, *(reference.page for reference in references)]
    for (before, page), reference in zip(pairwise(pages), references, strict=True):
        first = reference.topic[0]
        if first.start != first.section.start:
            address = relative(page.path, before.path)
            line = f"Continued in [{posixpath.basename(page.path)}]({address})."
            before.parts.insert(1 if before is root else len(before.parts), line)
    # The author's links to a whole file now lead to its first part.
    heads: dict[str, Page] = {}
    for reference, line in zip(references, lines, strict=True):
        first = reference.topic[0]
        if first.start == 0:
            heads[first.document.path] = reference.page
        elif (head := heads.get(first.document.path)) and first.start == first.section.start:
            line = line.replace(f"]({posixpath.dirname(head.path)}/", "](")
            if isinstance(head.parts[-1], str) and head.parts[-1].startswith("- "):
                head.parts[-1] += f"\n{line}"
            else:
                head.parts += [Heading(2, "Where to read more"), line]


def _fitted(lines: list[str], room: int) -> str:
    """One reference a line, unless there are so many that they must share."""
    each = -(-len(lines) // room)
    groups = (lines[at : at + each] for at in range(0, len(lines), each))
    return "\n".join("- " + " ".join(line.removeprefix("- ") for line in group) for group in groups)


class _Names:
    """Gives each reference a path that no file has, and that the text does not already use."""

    def __init__(self, source: Contents) -> None:
        blocked = any(path.lower() == _FOLDER for path in source.assets)
        self.folder = f"{_FOLDER}-2" if blocked else _FOLDER
        self.files = {path.lower() for path in source.assets}
        self.files |= {path.lower() for path in source.documents if _keeps(path)}
        self.used = {
            posixpath.basename(file_part(pointer)).lower()
            for document in source.documents.values()
            for pointers in document.pointers
            for pointer in pointers
        }
        self.used |= {posixpath.basename(path).lower() for path in source.documents} | {"skill.md"}

    def for_file(self, path: str) -> str:
        if _keeps(path):
            return path
        name = posixpath.basename(path)
        plain_name = re.fullmatch(r"[\w.-]+", name) and name.lower() not in (
            "readme.md",
            "skill.md",
        )
        if plain_name and f"{self.folder}/{name}".lower() not in self.files:
            self.files.add(f"{self.folder}/{name}".lower())
            return f"{self.folder}/{name}"
        return self.new(posixpath.splitext(path.removeprefix(f"{_FOLDER}/"))[0].replace("/", " "))

    def new(self, title: str, context: str = "") -> str:
        names = [_file_name(title), _file_name(f"{context} {title}")]
        number = 1
        while not (free := [name for name in names if self._is_free(f"{name}.md")]):
            number += 1
            names = [f"{_file_name(title)}-{number}"]
        self.files.add(f"{self.folder}/{free[0]}.md")
        return f"{self.folder}/{free[0]}.md"

    def _is_free(self, name: str) -> bool:
        return name not in self.used and f"{self.folder}/{name}" not in self.files


def _file_name(title: str) -> str:
    name = "-".join(re.findall(r"[^\W_]+", title.lower().replace("'", "")))
    if len(name) > _NAME_CHARACTERS:
        name = name[: _NAME_CHARACTERS + 1].rpartition("-")[0] or name[:_NAME_CHARACTERS]
    return name or "details"


def _keeps(path: str) -> bool:
    return posixpath.dirname(path) == _FOLDER


def _flaws(variant: Contents) -> list[str]:
    root = variant.documents[variant.entry]
    linked = {target.path for _, _, target in variant.targets(variant.entry)}
    others = [path for path in variant.documents if path != variant.entry]
    flaws = [f"{ENTRY} does not link to {path}" for path in others if path not in linked]
    flaws += [f"{path} is not directly in {_FOLDER}/" for path in others if path.count("/") != 1]
    if root.blocks and root.blocks[-1].last > LIMIT:
        flaws.append(f"{ENTRY} has {root.blocks[-1].last} lines, and may have {LIMIT}")
    return flaws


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


PD = Paradigm(_arrange, _BRIEF, _flaws, _notes, keeps=_keeps)
