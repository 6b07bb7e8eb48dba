"""Find what points elsewhere in a block: links, link definitions and file names in the text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from juror.skills.markdown import DEFINITION, Block, BlockKind

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")

_SUFFIX = r"\.(?i:md|markdown|mdx)"
_FRAGMENT = r"(?:#[\w-]+)?"
# A mention starts with an ASCII character, because CJK text has no spaces to set it apart.
_MENTION = (
    r"(?<![A-Za-z0-9_.~@${}/+*\\-])(?<![>\]]/)(?=[A-Za-z0-9_.~@${/])"
    rf"(?:(?:[\w.~@${{}}+-]{{0,99}}+/){{0,32}}+[\w.@+-]{{1,199}}{_SUFFIX}{_FRAGMENT}"
    r"|(?:\.\./){1,32}+[\w./+-]{0,199}\w)(?![A-Za-z0-9_/-]|\.\w)"
)
_ADDRESS = r"<[^<>\n]{1,999}>|(?:[^\s()]|\([^\s()]{0,99}\)){1,999}+"
_TITLE = r"""(?:\s+(?:"[^"\n]{0,999}"|'[^'\n]{0,999}'))?\s*"""
_LABEL = r"(?:[^\[\]`]|`[^`\n]{0,199}`){0,499}+"
_TOKEN = re.compile(
    r"\\."
    r"|(?<!`)(?P<ticks>`{1,3}+)(?P<code>[^`].{0,999}?)(?<!`)(?P=ticks)(?!`)"
    rf"|\[(?P<label>{_LABEL})\]\(\s*(?P<address>{_ADDRESS})(?P<title>{_TITLE})\)"
    rf"|\]\((?P<outer>{_ADDRESS})(?={_TITLE}\))"
    r"|(?<![\w\]])\[(?P<words>[^\[\]]{1,199})\](?:\[(?P<name>[^\[\]]{0,199})\])?"
    r"""|\b(?:href|src)=["'](?P<attribute>[^"'\s]{1,999})["']"""
    r"|(?<![a-z])[a-z]{2,9}://\S+"
    rf"|(?P<mention>{_MENTION})",
    re.S,
)
_MENTIONS = re.compile(rf"[a-z]{{2,9}}://\S+|({_MENTION})")
_WHOLE_SPAN = re.compile(rf"[\w.~@${{}}/+-]+{_SUFFIX}{_FRAGMENT}|(?:\.\./)++[\w./+-]+")
_MAY_POINT = re.compile(rf"\]\(|{_SUFFIX}|\.\./|href=|src=")
_EXTERNAL = re.compile(r"[A-Za-z][\w+.-]*:|//")


class Form(Enum):
    #: ``[label](address)``
    LINK = auto()
    #: ``[label][name]`` or ``[name]``, whose address is in a definition.
    REFERENCE = auto()
    #: The address alone, in a definition, an HTML attribute or a link around an image.
    ADDRESS = auto()
    #: A file's name in running text or in backticks.
    MENTION = auto()


@dataclass(frozen=True, slots=True)
class Pointer:
    form: Form
    #: Its place in the block's text.
    start: int
    end: int
    address: str
    label: str = ""
    #: A link's quoted title, or the name of a reference's definition.
    detail: str = ""

    @property
    def local(self) -> bool:
        return not _EXTERNAL.match(self.address)


def definition_name(name: str) -> str:
    return " ".join(name.lower().split())


def find_pointers(block: Block, definitions: Mapping[str, str]) -> tuple[Pointer, ...]:
    """A block's pointers, in order. Code has none, and a plain link to the web is not one."""
    if block.kind is BlockKind.CODE:
        return ()
    if block.kind is BlockKind.DEFINITION and (match := DEFINITION.fullmatch(block.text)):
        pointer = Pointer(Form.ADDRESS, *match.span(2), match[2])
        return (pointer,) if pointer.local else ()
    if not (_MAY_POINT.search(block.text) or (definitions and "[" in block.text)):
        return ()
    found = _scan(block.text, definitions)
    return tuple(each for each in found if each.local or each.form is Form.REFERENCE)


def _scan(text: str, definitions: Mapping[str, str]) -> Iterator[Pointer]:
    at = 0
    while match := _TOKEN.search(text, at):
        at = match.end()
        if match["address"]:
            address, title = match["address"].strip("<>"), match["title"].strip()
            yield Pointer(Form.LINK, *match.span(), address, match["label"], title)
        elif match["words"]:
            name = definition_name(match["name"] or match["words"])
            if name in definitions:
                yield Pointer(
                    Form.REFERENCE, *match.span(), definitions[name], match["words"], name
                )
            else:
                at = match.start() + 1  # Plain brackets, which may hold a pointer.
        elif match["mention"] or (match["code"] and _WHOLE_SPAN.fullmatch(match["code"])):
            yield Pointer(Form.MENTION, *match.span(), match["mention"] or match["code"])
        elif match.lastgroup in ("outer", "attribute"):
            yield Pointer(Form.ADDRESS, *match.span(match.lastgroup), match[match.lastgroup])


def quoted_mentions(block: Block) -> Iterator[tuple[Pointer, str]]:
    """File names inside code, which must stay as they are, each with the code before it."""
    if not _MAY_POINT.search(block.text):
        return
    if block.kind is BlockKind.CODE:
        lines = block.text.split("\n")
    else:
        spans = (match["code"] for match in _TOKEN.finditer(block.text))
        lines = [span for span in spans if span and not _WHOLE_SPAN.fullmatch(span)]
    for line in lines:
        for match in _MENTIONS.finditer(line):
            if match[1]:
                before = line[max(0, match.start() - 200) : match.start()]
                yield Pointer(Form.MENTION, 0, 0, match[1]), before


def label_is_address(pointer: Pointer) -> bool:
    """Whether a pointer shows nothing but the name of a file, which changes when that moves."""
    if pointer.form is Form.MENTION:
        return True
    shown = pointer.label.strip("`* ").partition("#")[0].lower()
    name = pointer.address.partition("#")[0].rpartition("/")[2].lower()
    return (
        " " not in shown and shown.endswith(MARKDOWN_SUFFIXES) and shown.rpartition("/")[2] == name
    )
