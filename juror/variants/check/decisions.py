"""Passages that stay in doubt, and what a person decided about each."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from juror.errors import JurorError
from juror.files import read_text, write_atomically
from juror.variants.check.findings import Passage


class Doubt(BaseModel):
    id: str
    skill: str
    passage: Passage
    #: Why it needs a person.
    reason: str
    #: Whether the meaning is the same; ``None`` until someone decides.
    accepted: bool | None = None


@dataclass(frozen=True)
class Decisions:
    """One file a passage, named by its content, so that no decision outlives the words."""

    cache_dir: Path

    @property
    def _folder(self) -> Path:
        return self.cache_dir / "decisions"

    def get(self, passage_id: str) -> Doubt | None:
        path = self._folder / f"{passage_id}.json"
        if not re.fullmatch(r"[0-9a-f]+", passage_id) or not path.is_file():
            return None
        try:
            return Doubt.model_validate_json(read_text(path))
        except ValidationError as error:
            raise JurorError(f"{path}: not a stored decision. Delete it.") from error

    def all(self) -> list[Doubt]:
        found = (self.get(path.stem) for path in sorted(self._folder.glob("*.json")))
        return [doubt for doubt in found if doubt]

    def save(self, doubt: Doubt) -> None:
        write_atomically(self._folder / f"{doubt.id}.json", doubt.model_dump_json(indent=2))

    def decide(self, verdicts: dict[str, bool]) -> None:
        """Store all the decisions, or none if an id is unknown."""
        doubts = []
        for passage_id, accepted in verdicts.items():
            doubt = self.get(passage_id.lower())
            if doubt is None:
                raise JurorError(
                    f"{passage_id}: no passage has this id. `juror review-variants` lists them."
                )
            doubts.append(doubt.model_copy(update={"accepted": accepted}))
        for doubt in doubts:
            self.save(doubt)
