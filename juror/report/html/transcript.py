"""A trajectory for reading: its accesses and the judge's evidence marked, its long texts cut."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from juror.report.html.excerpts import Piece, Span, excerpt, fair_length, find_quote
from juror.store.evidence import JudgedAccess
from juror.trajectories.timeline import Turn

#: No text is cut shorter than this. Where that would break the allowance, steps are left out.
_SHORTEST = 200
_LEAST_STEP = 3 * _SHORTEST


@dataclass(slots=True)
class ShownBlock:
    kind: Literal["message", "call", "output", "failure"]
    text: str
    tool: str = ""
    quotes: list[Span] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)


@dataclass(slots=True)
class Mark:
    """An access, with the numbers of the turns that hold it and its evidence, if any do."""

    access: JudgedAccess
    at: int | None = None
    evidence_at: int | None = None


@dataclass(slots=True)
class ShownStep:
    turn: Turn
    blocks: list[ShownBlock]
    accesses: list[Mark] = field(default_factory=list)
    #: The accesses for which a judge cited this step.
    evidence: list[Mark] = field(default_factory=list)
    #: How many steps just before it are left out.
    skipped: int = 0

    @property
    def marked(self) -> bool:
        return bool(self.accesses or self.evidence)

    @property
    def shares(self) -> int:
        """What a reader comes for gets more of the room: the instruction, and the marked steps."""
        return 3 if self.marked or self.turn.source == "user" else 1


@dataclass(frozen=True)
class ShownTranscript:
    steps: list[ShownStep]
    marks: list[Mark]
    #: The number of turns, those left out included.
    length: int
    clipped: bool


def transcribe(
    turns: Sequence[Turn], accesses: Sequence[JudgedAccess], allowance: int
) -> ShownTranscript:
    """Fit a trajectory into about ``allowance`` characters. Marked steps are always kept."""
    steps = [ShownStep(turn, _blocks(turn)) for turn in turns]
    numbered: dict[int | None, list[ShownStep]] = defaultdict(list)
    for step in steps:
        numbered[step.turn.step].append(step)
    marks = [_place(access, numbered) for access in accesses]
    if sum(min(len(b.text), _SHORTEST) for step in steps for b in step.blocks) > allowance:
        steps = _thinned(steps, allowance // _LEAST_STEP)
    blocks = [(block, step.shares) for step in steps for block in step.blocks]
    lengths = [len(block.text) // shares for block, shares in blocks for _ in range(shares)]
    length = max(_SHORTEST, fair_length(lengths, allowance) + 1)
    for block, shares in blocks:
        block.pieces = excerpt(block.text, length * shares, block.quotes)
    cut = any(piece.kind == "gap" for block, _ in blocks for piece in block.pieces)
    return ShownTranscript(steps, marks, len(turns), cut or len(steps) < len(turns))


def _blocks(turn: Turn) -> list[ShownBlock]:
    blocks = [ShownBlock("message", turn.text)] if turn.text.strip() else []
    for call in turn.calls:
        blocks.append(ShownBlock("call", _arguments(call.arguments), call.tool))
        if call.output or call.failed:
            blocks.append(ShownBlock("failure" if call.failed else "output", call.output or ""))
    for block in blocks:
        block.text = block.text.replace("\r\n", "\n").strip("\n")
    return blocks


def _arguments(arguments: dict[str, Any]) -> str:
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in arguments.items()
    }
    if len(texts) == 1:
        return texts.popitem()[1]
    return "\n".join(
        f"{name}:\n{text}" if "\n" in text else f"{name}: {text}" for name, text in texts.items()
    )


def _place(access: JudgedAccess, numbered: Mapping[int | None, list[ShownStep]]) -> Mark:
    """A subagent's turns all bear the number of the step that started it, so look closer."""
    mark = Mark(access)
    fitting = [s for s in numbered.get(access.step, []) if s.turn.subagent == access.subagent]
    exact = [step for step in fitting if any(call.id == access.call_id for call in step.turn.calls)]
    if own := next(iter(exact or fitting), None):
        own.accesses.append(mark)
        mark.at = own.turn.number
    if cited := numbered.get(access.cited_step):
        cited = sorted(cited, key=lambda step: step.turn.number <= (mark.at or 0))
        proof = next((step for step in cited if _highlight(step, access.quote)), cited[0])
        proof.evidence.append(mark)
        mark.evidence_at = proof.turn.number
    return mark


def _highlight(step: ShownStep, quote: str | None) -> bool:
    """Mark the quote in what the agent itself wrote, and say whether it is there."""
    for block in step.blocks:
        if quote and block.kind in ("message", "call") and (span := find_quote(block.text, quote)):
            block.quotes.append(span)
            return True
    return False


def _thinned(steps: list[ShownStep], most: int) -> list[ShownStep]:
    """The marked steps, and of the others those nearest to the start and the end."""
    marked = sum(step.marked for step in steps)
    edge = max(1, (most - marked) // 2)
    kept, skipped = [], 0
    for index, step in enumerate(steps):
        if step.marked or not edge <= index < len(steps) - edge:
            step.skipped, skipped = skipped, 0
            kept.append(step)
        else:
            skipped += 1
    return kept
