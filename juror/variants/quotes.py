"""The author's words that navigation may repeat: headings, opening sentences and rules.

``pd`` writes its navigation from these, and the check accepts the same ones without an audit.
"""

import re

from juror.skills.document import Document, Section
from juror.skills.markdown import Block, BlockKind
from juror.variants.words import as_label, without_numbering

#: What juror itself says around the quotations.
WHEN_ANY_IS_NEEDED = "when you need any of these:"
FOR_DETAILS = "for the details."
BEFORE_STEP = "before you do this step."
BEFORE_WORK = "before you work on this, and follow it."
COVERS = "It covers:"
RULES_FOLLOW = "Its rules include:"
FOR_OWN_FOLDER = "For this skill's"
OWN_PHRASES = (
    WHEN_ANY_IS_NEEDED,
    FOR_DETAILS,
    BEFORE_STEP,
    BEFORE_WORK,
    COVERS,
    RULES_FOLLOW,
    FOR_OWN_FOLDER,
)

_MARKER = re.compile(r"\s*(?:>\s*)*(?:(?:[-*+]|\d{1,9}[.)])\s+(?:\[[ xX]\]\s+)?)?")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)[.!?][*\"')]* (?![a-z])|。")
_LONGEST_OPENING = 250
#: A sentence that ends so is completed by the list or the code after its colon.
_UNFINISHED = re.compile(
    r"(?i)\b(?:th(?:is|ese)\b.*|like|as|are|is|be|has|have|includes?|provides?|with|use|using|run"
    r"|to|of|for|by|from|if|when|example|follows?|must|should|will|can|not)\W*$"
)
_LABELLED = re.compile(
    r"(?:^\W*|\*\*\W*|[.(] ?)(?:CRITICAL|IMPORTANT|MANDATORY|WARNING)\b"
    r"|(?i:^\W*(?:critical|important|mandatory|warning|caution)(?: \w+)?\**[:!.])"
)
_EMPHATIC = re.compile(
    rf"\b(?:MUST|NEVER|ALWAYS|DO NOT)\b|\*\*(?:Never|Do not) \w+(?<!ed)\b|{_LABELLED.pattern}"
)
_OBLIGATION = re.compile(r"(?i)\b(?:must|never|always|do not|don.t|avoid)\b|必须|禁止|不得")
_RULES_HEADING = re.compile(r"(?i)\b(?:rules?|requirements|constraints|critical|important)\b")
#: Words that would refer to something else in another place.
_POSITIONAL = re.compile(r"(?i)\b(?:above|below|following|here)\b|\.md\b|\]\(|\]\[|\.\./|[<>]")


def heading_label(document: Document, section: Section) -> str:
    """A section's heading as navigation names it; empty if it has none, or one with a pointer."""
    if not section.level or document.pointers[section.start]:
        return ""
    return without_numbering(as_label(section.title))


def without_marker(text: str) -> str:
    """A block on one line, without the marker of a list item or a quotation."""
    marker = _MARKER.match(text)
    return " ".join(text[marker.end() if marker else 0 :].split())


def sentences(text: str) -> list[str]:
    """A block's sentences. Code, emphasis and brackets are never cut."""
    text, found, start = without_marker(text), [], 0
    for end in _SENTENCE_END.finditer(text):
        if _is_balanced(sentence := text[start : end.end()].strip()):
            found.append(sentence)
            start = end.end()
    return [*found, rest] if (rest := text[start:].strip()) else found


def first_sentence(document: Document, section: Section) -> str:
    """The sentence that a section opens with, if it can stand alone."""
    index = section.start + bool(section.level)
    if index >= section.stop or document.pointers[index]:
        return ""
    block = document.blocks[index]
    if not _is_paragraph(block) or not (found := sentences(block.text)):
        return ""
    sentence = found[0]
    if sentence.endswith(":") and len(sentence.split()) > 4 and not _UNFINISHED.search(sentence):
        sentence = f"{sentence[:-1]}."
    complete = sentence.rstrip("*\"')").endswith((".", "!", "。"))
    fits = len(sentence) <= _LONGEST_OPENING and not _POSITIONAL.search(sentence)
    return sentence if complete and fits and _is_balanced(sentence) else ""


def is_emphatic(block: Block) -> bool:
    """Whether the author stressed a block as a rule, as with "MUST" or "**Important:**"."""
    return block.kind is BlockKind.TEXT and bool(_EMPHATIC.search(without_marker(block.text)))


def states_obligation(block: Block) -> bool:
    """Whether a block gives an order in plain words, such as "do not" or "must"."""
    return block.kind is BlockKind.TEXT and bool(_OBLIGATION.search(block.text))


def is_labelled(block: Block) -> bool:
    """Whether the author ranked a block above other rules, as with "**Important:**"."""
    return block.kind is BlockKind.TEXT and bool(_LABELLED.search(without_marker(block.text)))


def rule_quote(document: Document, index: int) -> str:
    """An emphatic block, if it says all of its rule without the text around it."""
    block, after = document.blocks[index], document.blocks[index + 1 : index + 2]
    found = sentences(block.text)
    if found and found[-1].rstrip("* ").endswith(":"):
        found.pop()
    text = " ".join(found)
    goes_on = any(
        each.kind is BlockKind.TEXT and each.first == block.last + 1 and each.text[0] in " \t>"
        for each in after
    )
    alone = not (goes_on or block.text[0].isspace() or document.pointers[index])
    whole = len(text.split()) > 4 and _is_balanced(text) and _EMPHATIC.search(text)
    return text if alone and whole and not _POSITIONAL.search(re.sub("`.*?`", "", text)) else ""


def repeatable(document: Document, index: int) -> list[str]:
    """The parts of a block that mean the same when they are repeated in another file.

    A list item may not: "Round early" can stand under "Never:". Nor may a later sentence of a
    paragraph, unless it is a rule itself.
    """
    block, section = document.blocks[index], document.section_of[index]
    if block.kind is not BlockKind.TEXT:
        return []
    found = sentences(block.text)
    rules = [each for each in found if _OBLIGATION.search(each)]
    if rules or _is_paragraph(block) or is_emphatic(block) or _is_listed_rule(document, index):
        opening = first_sentence(document, section) if index <= section.start + 1 else ""
        return [*rules, " ".join(found), " ".join(found[:-1]), *found[:1], opening]
    return []


def _is_paragraph(block: Block) -> bool:
    marker = _MARKER.match(block.text)
    return block.kind is BlockKind.TEXT and not (marker and marker[0])


def _is_listed_rule(document: Document, index: int) -> bool:
    section = document.section_of[index]
    if not _RULES_HEADING.search(section.title) or _OBLIGATION.search(section.title):
        return False
    introduced = any(map(_is_paragraph, document.blocks[section.start : index]))
    return not introduced and not document.blocks[index].text[0].isspace()


def _is_balanced(text: str) -> bool:
    outside = re.sub("`[^`]*`", "", text)
    pairs = outside.count("(") == outside.count(")") and outside.count("[") == outside.count("]")
    return pairs and "`" not in outside and outside.count("**") % 2 == 0
