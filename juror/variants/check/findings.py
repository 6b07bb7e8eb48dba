"""What a check reports."""

import hashlib
import json
from dataclasses import dataclass
from enum import StrEnum


class Problem(StrEnum):
    LOST = "lost"
    CHANGED = "changed"
    ADDED = "added"
    MOVED = "moved"
    LINK = "link"
    UNREACHABLE = "unreachable"
    #: The variant is not of its paradigm, or is no skill at all.
    MALFORMED = "malformed"
    #: Reworded, and neither a model nor a person has said that the meaning is the same.
    IN_DOUBT = "in doubt"


@dataclass(frozen=True)
class Finding:
    problem: Problem
    #: ``file`` or ``file:line``; in the source for what is lost, else in the variant.
    place: str
    detail: str

    def __str__(self) -> str:
        return f"{self.problem}: {self.place}: {self.detail}"


@dataclass(frozen=True)
class Passage:
    """Text in other words, whose numbers, signs, negations and commands are unchanged."""

    #: The headings above it in the source.
    context: str
    source: str
    variant: str
    place: str
    #: Whether ``variant`` is new text in its writer's own words, rather than a rewording.
    #: ``source`` is then the text that it links to or repeats.
    is_navigation: bool = False

    @property
    def id(self) -> str:
        """Names the passage by its content, so that a decision holds wherever it turns up."""
        content = json.dumps([self.context, self.source, self.variant])
        return hashlib.sha256(content.encode()).hexdigest()[:12]
