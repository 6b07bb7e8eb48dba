"""The training weakening: find a property by its wording, and say something vague in its place."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from juror.quality.learned.corpus import Text
from juror.quality.learned.sentences import vague
from juror.quality.learned.weakening.pairs import Copies, filled, interleaved, weaken_each
from juror.quality.learned.windows import PassageForm, SkillPassage, passages, sentences

#: A skill with less of a property than this, in characters, has none to weaken.
_LEAST_CHANGE = 100
_SWAP_CANDIDATES = 8

_TRIGGER = re.compile(
    r"(?i)\b(?:when(?:ever)?|use (?:this|it|for|to|if|proactively)|used? (?:for|to)|trigger\w*"
    r"|invoke\w*|activat\w+|ideal for|if (?:the )?user)\b"
)
_ORDER = re.compile(
    r"(?i)\b(?:(?:step|phase|stage)s?\b|workflow|procedure|first,|then\b|next,|finally|afterwards"
    r"|(?:start|begin) (?:by|with)|in (?:this )?order\b(?! to)|proceed)|→.*→"
    # A step need not say that it is one: it may just open with something to do.
    r"|(?:^|(?<=[.:] ))(?:[-*] )?(?:\*\*)?(?:run|open|read|create|check|verify|ask|write|save|add"
    r"|generate|identify|determine|review|confirm|gather|collect|present|report|scan|locate|inspect"
    r"|analy[sz]e|extract|load|apply|validate|build|install|call|find|search|list|compare|select"
    r"|choose|update|execute|define) "
)
_DATA = re.compile(
    r"(?i)\b(?:(?:in|out)puts?|returns|formats?|schemas?|fields?|columns?|parameters?|arguments?"
    r"|json|csv|yaml|deliverables?|produces|accepts)\b"
)
_FAILURE = re.compile(
    r"(?i)\b(?:\w*errors?|fail\w*|exceptions?|retr(?:y|ies)|fall ?backs?|edge cases?|invalid"
    r"|time ?outs?|missing|troubleshoot\w*|pitfalls?|recover\w*|roll ?back|broken|corrupt\w*|wrong"
    r"|crash\w*"
    r"|mistakes?|problems?|not (?:found|work\w*)|warnings?|caveats?|incorrect\w*|unavailable)\b"
)
_HANDLER = re.compile(r"\b(?:except|catch|raise|throw|rescue)\b")
_DATA_BLOCK = re.compile(r"(?i)\s*(?:`{3,}|~{3,})\s*(?:jsonl?|csv|tsv|xml|markdown|md)\b")
_NUMBER = re.compile(r"^(\s*)\d+[.)]\s+")
_INLINE_CODE = re.compile(r"`[^`\n]+`")
_QUANTITY = re.compile(r"(?<=[ (])\d[\d.,]*\d?(?:%|[a-zA-Z]{1,3}\b)?")
_WORD = re.compile(r"[a-z]{4,}")


def blur(texts: Sequence[Text]) -> Copies:
    return weaken_each(texts, partial(_weaken, texts))


def prevalence(text: Text) -> dict[str, float]:
    """A rough measure of each property by wording alone: the share of the body that has it."""
    rng, own = random.Random(0), passages(text.body)
    whole = sum(len(passage.text) for passage in own) or 1
    shares = {
        metric: sum(len(each.text) for each in own if edit(each, rng) != each) / whole
        for metric, edit in _EDITS.items()
    }
    return {"A2": float(bool(_TRIGGER.search(text.description))), **shares}


def _weaken(texts: Sequence[Text], metric: str, text: Text, rng: random.Random) -> Text | None:
    if metric == "A2":
        return _vague_description(text, rng)
    if metric == "B1":
        return _other_description(text, texts, rng)
    before = passages(text.body)
    after = [_EDITS[metric](passage, rng) for passage in before]
    changed = [at for at, passage in enumerate(before) if after[at] != passage]
    if sum(len(before[at].text) for at in changed) < _LEAST_CHANGE:
        return None
    parts = [[passage.text] if passage.items else [] for passage in after]
    shrunk = [max(1, len(before[at].text) - len(after[at].text)) for at in changed]
    places, bank = rng.choices(changed, shrunk, k=len(before) * 4), vague.VAGUE[metric]
    copy, _ = filled(
        text,
        rng.sample(bank, len(bank)) * (sum(shrunk) // sum(map(len, bank)) + 1),
        lambda pieces: replace(text, body=interleaved(parts, pieces, places)),
        rng,
    )
    return copy


def _vague_description(text: Text, rng: random.Random) -> Text | None:
    """Drop when to use it, or what it does as well, all but the opening words."""
    own = sentences(" ".join(text.description.split()))
    kept = [sentence for sentence in own if not _TRIGGER.search(sentence)]
    if kept == own:
        return None
    if kept and rng.random() < 0.2:
        words = kept[0].split()
        kept = [" ".join(words[: min(rng.randint(2, 5), len(words) // 2 + 1)]).rstrip(",.:") + "."]
    bank = vague.VAGUE["A2"]
    copy, _ = filled(
        text,
        list(dict.fromkeys(rng.sample(bank, len(bank)))),
        lambda pieces: replace(text, description=" ".join(kept + pieces)),
        rng,
    )
    return copy


def _other_description(text: Text, texts: Sequence[Text], rng: random.Random) -> Text | None:
    """Another skill's, of about the same length; half the time, the most alike of several."""
    others = [each.description for each in texts if each.description != text.description]
    near = sorted(others, key=lambda each: abs(len(each) - len(text.description)))
    if not (near := near[:_SWAP_CANDIDATES]):
        return None
    words = set(_WORD.findall(text.description.lower()))
    alike = max(near, key=lambda each: len(words.intersection(_WORD.findall(each.lower()))))
    return replace(text, description=rng.choice([alike, rng.choice(near)]))


def _without(cue: re.Pattern[str], passage: SkillPassage, rng: random.Random) -> SkillPassage:
    """Drop the sentences, items or rows that have the cue."""
    if passage.form is PassageForm.CODE or not cue.search(passage.text):
        return passage
    if passage.form is PassageForm.HEADING:
        return replace(passage, items=(rng.choice(vague.HEADINGS),))
    if passage.form is PassageForm.PARAGRAPH:
        own = sentences(" ".join(passage.text.split()))
        rest = " ".join(sentence for sentence in own if not cue.search(sentence))
        return replace(passage, items=(rest,) if rest else ())
    if passage.form is PassageForm.TABLE and cue.search(passage.items[0]):
        return replace(passage, items=())
    return replace(passage, items=tuple(each for each in passage.items if not cue.search(each)))


def _unspecific(passage: SkillPassage, rng: random.Random) -> SkillPassage:
    if passage.form is PassageForm.CODE:
        return replace(passage, items=())
    if passage.form is PassageForm.HEADING:
        return passage
    unnamed = [_INLINE_CODE.sub(lambda _: rng.choice(vague.NAMES), s) for s in passage.items]
    items = [_QUANTITY.sub(lambda _: rng.choice(vague.AMOUNTS), each) for each in unnamed]
    return replace(passage, items=tuple(items))


def _unordered(passage: SkillPassage, rng: random.Random) -> SkillPassage:
    """Of a numbered list, some steps are lost and the rest are shuffled."""
    if (
        passage.form is not PassageForm.LIST
        or sum(map(bool, map(_NUMBER.match, passage.items))) < 2
    ):
        return _without(_ORDER, passage, rng)
    items = [_NUMBER.sub("- ", each).lstrip() for each in passage.items if not _ORDER.search(each)]
    return replace(passage, items=tuple(rng.sample(items, rng.choice([0, len(items) // 2]))))


def _implicit(passage: SkillPassage, rng: random.Random) -> SkillPassage:
    if passage.form is PassageForm.CODE and _DATA_BLOCK.match(passage.text):
        return replace(passage, items=())
    return _without(_DATA, passage, rng)


def _carefree(passage: SkillPassage, rng: random.Random) -> SkillPassage:
    if passage.form is not PassageForm.CODE:
        return _without(_FAILURE, passage, rng)
    lines = passage.text.split("\n")
    kept = [line for line in lines if not (_FAILURE.search(line) or _HANDLER.search(line))]
    return replace(passage, items=("\n".join(kept),) if kept else ())


_EDITS: dict[str, Callable[[SkillPassage, random.Random], SkillPassage]] = {
    "B2": _unspecific,
    "C1": _unordered,
    "C2": _implicit,
    "D1": _carefree,
}
