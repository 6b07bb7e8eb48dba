"""Write pages out as text, and make every pointer lead to where its target now is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from juror.skills.contents import Contents, Target
from juror.skills.document import Document, slugs
from juror.skills.load import ENTRY
from juror.skills.markdown import DEEPEST_HEADING, BlockKind, closed_text
from juror.skills.paths import Paths, anchor_part, escaped, relative
from juror.skills.pointers import Form, Pointer, label_is_address, quoted_mentions
from juror.variants.layout import Excerpt, Heading, Page
from juror.variants.quotes import FOR_OWN_FOLDER
from juror.variants.words import as_label

#: A folder on its own, or with a pattern for its files, as in ``rules/*.md``.
_FOLDER = re.compile(r"(?<![\w./-])(?:\./)?((?:[\w-]+/)*[\w-]+)/(?![\w.-])")


@dataclass(frozen=True)
class _Place:
    page: str
    #: The number of the heading above it, or -1.
    heading: int
    #: Whether no text of the source comes before it on the page.
    on_top: bool


def render(source: Contents, pages: list[Page], moved: Mapping[str, str]) -> dict[str, str]:
    """The text of each page. ``moved`` gives the new paths of files in other skills."""
    renderer = _Renderer(source, pages, moved)
    texts = {page.path: renderer.write(page) for page in pages}
    texts[ENTRY] = with_frontmatter(source, texts[ENTRY])
    return texts


def with_frontmatter(source: Contents, body: str) -> str:
    return f"{source.frontmatter.rstrip()}\n\n{body}" if source.frontmatter else body


class _Renderer:
    def __init__(self, source: Contents, pages: list[Page], moved: Mapping[str, str]) -> None:
        self.source, self.moved = source, moved
        self.paths = Paths([*(page.path for page in pages), *source.assets], source.folder_name)
        #: By a document and the first block of a section, or ``None`` for all of it.
        self.places: dict[tuple[str, int | None], _Place] = {}
        #: For each page and name, the document whose link definition holds there.
        self.definitions: dict[tuple[str, str], str] = {}
        #: The folders that are gone and have a signpost, which each gets only once.
        self.signposted: set[str] = set()
        self.titles = {page.path: self._locate_blocks(page) for page in pages}
        # A heading that holds a pointer gets new words, and its anchor follows from those.
        self.anchors = {path: slugs(titles) for path, titles in self.titles.items()}
        self.anchors = {page.path: slugs(self._headings(page)) for page in pages}

    def _locate_blocks(self, page: Page) -> list[str]:
        """Record where each block lands, and return the page's headings."""
        titles: list[str] = []
        on_top = True
        for before, part in pairwise([None, *page.parts]):
            if isinstance(part, Heading):
                titles.append(part.text)
            elif isinstance(part, Excerpt):
                document = part.document
                if isinstance(before, Heading) and not part.start:
                    self.places[document.path, None] = _Place(page.path, len(titles) - 1, on_top)
                for index in range(part.start, part.stop):
                    if document.blocks[index].level:
                        titles.append(document.blocks[index].text)
                    if index == document.section_of[index].start:
                        place = _Place(page.path, len(titles) - 1, on_top)
                        self.places[document.path, index] = place
                    on_top = False
                for name, index in document.definitions.items():
                    if part.start <= index < part.stop:
                        self.definitions.setdefault((page.path, name), document.path)
        return titles

    def _headings(self, page: Page) -> Iterator[str]:
        for part in page.parts:
            if isinstance(part, Heading):
                yield part.text
            elif isinstance(part, Excerpt):
                for index in range(part.start, part.stop):
                    if part.document.blocks[index].level:
                        yield self._mended(page.path, part.document, index)

    def write(self, page: Page) -> str:
        pieces: list[str] = []
        for part in page.parts:
            if isinstance(part, Excerpt):
                pieces.append(self._excerpt(page.path, part, last=part is page.parts[-1]))
            else:
                pieces.append(part if isinstance(part, str) else f"{'#' * part.level} {part.text}")
        return "\n\n".join(filter(None, pieces)) + "\n"

    def _excerpt(self, page: str, excerpt: Excerpt, *, last: bool) -> str:
        document, stop = excerpt.document, excerpt.stop
        is_whole = excerpt.start == 0 and stop == len(document.blocks)
        if (
            last
            and not is_whole
            and stop > excerpt.start
            and document.blocks[stop - 1].kind is BlockKind.RULE
        ):
            stop -= 1
        lines: list[str] = []
        signposts: dict[str, None] = {}
        for index in range(excerpt.start, stop):
            block = document.blocks[index]
            if signposts and block.level:
                lines += ["", *signposts]
                lines += [""] * (block.first == document.blocks[index - 1].last + 1)
                signposts = {}
            if lines:
                lines += [""] * (block.first > document.blocks[index - 1].last + 1)
            text = self._mended(page, document, index)
            if block.level:
                level = min(max(block.level + excerpt.shift, 1), DEEPEST_HEADING)
                text = f"{'#' * level} {text}".rstrip()
            lines.append(text)
            signposts |= dict.fromkeys(self._signposts(page, document, index))
        return "\n".join([*lines, "", *signposts] if signposts else lines)

    def _signposts(self, page: str, document: Document, index: int) -> Iterator[str]:
        """Code is never edited, so a line below it says where a file that it names now is.

        So does a line below text that names a folder which is gone.
        """
        block = document.blocks[index]
        for pointer, _ in quoted_mentions(block):
            target = self.source.resolve(document.path, index, pointer)
            if not target or target.path == self.source.entry:
                continue
            if place := self._place(target):
                if place.page == ENTRY or self.paths.likely(page, pointer) != place.page:
                    yield f"- For `{pointer.address}`, see {self._link(page, target, place)}."
                continue
            worked = target.exact and target.path in self.source.assets
            if worked and target.path not in self.paths.readings(page, pointer):
                address = self._address(page, target, None)
                yield f"- For `{pointer.address}`, see [{target.path}]({address})."
        for folder in _FOLDER.findall(block.text) if block.kind is not BlockKind.CODE else ():
            paths = self.source.paths.folders.get(folder, [])
            if paths and folder not in self.paths.folders and folder not in self.signposted:
                self.signposted.add(folder)
                places = ((target, self._place(target)) for target in map(Target, paths))
                if links := [self._link(page, target, place) for target, place in places if place]:
                    yield f"- {FOR_OWN_FOLDER} `{folder}/`, see {', '.join(links)}."

    def _link(self, page: str, target: Target, place: _Place) -> str:
        return f"[{self._label(page, place)}]({self._address(page, target, place)})"

    def _mended(self, page: str, document: Document, index: int) -> str:
        text = closed_text(document.blocks[index])
        pieces, at = [], 0
        for pointer in document.pointers[index]:
            if new := self._pointer(page, document, index, pointer):
                pieces += [text[at : pointer.start], new]
                at = pointer.end
        return "".join([*pieces, text[at:]])

    def _pointer(self, page: str, document: Document, index: int, pointer: Pointer) -> str | None:
        """What to write for a pointer; ``None`` if it is right as it is."""
        by_name = pointer.form is Form.REFERENCE
        if by_name and self.definitions.get((page, pointer.detail)) == document.path:
            return None
        target = self.source.resolve(document.path, index, pointer)
        place = self._place(target) if target else None
        folder = self.source.paths.exact(document.path, pointer)
        if target and place and folder in self.paths.folders and place.page == target.path:
            # A link to a folder whose files are still there goes on leading to the folder.
            target, place = Target(folder), None
        if not target or self._still_right(page, pointer, target, place):
            return f"[{pointer.label}]({pointer.address})" if by_name else None
        address = self._address(page, target, place)
        if not place and target.path not in self.moved and "#" in pointer.address:
            address += pointer.address[pointer.address.index("#") :]
        if pointer.form is Form.ADDRESS:
            return address
        if pointer.form is Form.MENTION and not address.startswith("#"):
            written = document.blocks[index].text[pointer.start : pointer.end]
            if mention := self._mention(pointer, address, place):
                return written.replace(pointer.address, mention)
        label = pointer.label
        if label_is_address(pointer):
            label = self._label(page, place) if place else address
        title = f" {pointer.detail}" if pointer.form is Form.LINK and pointer.detail else ""
        return f"[{label}]({address}{title})"

    def _mention(self, pointer: Pointer, address: str, place: _Place | None) -> str | None:
        """A mention's new words, by its path from the skill's folder; ``None`` to use a link."""
        if not place:
            return address if address.startswith("../") else None
        if "#" in address or place.page == ENTRY or not re.fullmatch(r"[\w./-]+", place.page):
            return None
        return self.paths.root_prefix(pointer.address) + place.page

    def _place(self, target: Target) -> _Place | None:
        if target.path == self.source.entry and target.block is None:
            return _Place(ENTRY, 0 if self.titles[ENTRY] else -1, on_top=True)
        return self.places.get((target.path, target.block)) or self.places.get((target.path, 0))

    def _still_right(
        self, page: str, pointer: Pointer, target: Target, place: _Place | None
    ) -> bool:
        path = place.page if place else self.moved.get(target.path, target.path)
        loose = not target.exact and path == target.path == self.paths.likely(page, pointer)
        if not loose and path not in self.paths.readings(page, pointer):
            return False
        if not place:
            return True
        if target.block is None:
            return place.on_top
        return anchor_part(pointer) == self._anchor(place)

    def _anchor(self, place: _Place) -> str:
        return self.anchors[place.page][place.heading] if place.heading >= 0 else ""

    def _address(self, page: str, target: Target, place: _Place | None) -> str:
        if not place:
            return escaped(relative(self.moved.get(target.path, target.path), page))
        if place.page == page and self._anchor(place):
            return f"#{self._anchor(place)}"
        path = escaped(relative(place.page, page))
        return path if place.on_top or not self._anchor(place) else f"{path}#{self._anchor(place)}"

    def _label(self, page: str, place: _Place) -> str:
        title = as_label(self.titles[place.page][place.heading]) if place.heading >= 0 else ""
        by_path = place.on_top and place.page != page
        return title if title and not by_path else relative(place.page, page)
