"""A skill without some of its parts, and otherwise as its author wrote it."""

from collections.abc import Collection, Iterator, Mapping

from juror.errors import JurorError
from juror.skills.contents import Contents
from juror.skills.document import Document, Section
from juror.variants.layout import Excerpt, Paradigm, Removal, as_written


def without(parts: Mapping[str, Collection[str]]) -> Paradigm:
    """The paradigm that removes these parts, given for each skill by its path in its folder.

    A part is a file's path, or ``path#anchor`` for a heading and its text up to the next heading.
    """
    return Paradigm(
        as_written,
        flaws=_flaws,
        removes=lambda source: _removal(source, set(parts.get(source.path, ()))),
        keeps=lambda path: True,
    )


def _removal(source: Contents, parts: set[str]) -> Removal:
    known = {*source.assets, *source.documents}
    text: list[Excerpt] = []
    for path, document in source.documents.items():
        sections = {f"{path}#{section.anchor}": section for section in document.sections}
        known.update(sections)
        text += _text(document, {s for name, s in sections.items() if {name, path} & parts})
    if unknown := parts - known:
        raise JurorError(f"{source.path}: has no section or file {min(unknown)} to remove.")
    return Removal(text, parts & set(source.assets))


def _text(document: Document, removed: set[Section]) -> Iterator[Excerpt]:
    """A heading stays while any subsection does, because it says what that applies to."""
    needed = {up for each in document.sections if each not in removed for up in each.ancestors()}
    for section in removed:
        yield Excerpt(document, section.start + (section in needed), section.stop)


def _flaws(variant: Contents) -> list[str]:
    return [
        f"{each.path} would be a second skill. Remove parts without --preset paper"
        for each in variant.merged_entries
    ]
