"""Score skills: the format by its rules, and the rest with a backbone, where there is one."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from juror.errors import JurorError
from juror.events import Observer
from juror.extras import require_extra
from juror.quality.fields import body_document, description_lines, first_body_line
from juror.quality.metrics import LEARNED, METRICS
from juror.quality.spec import check_format
from juror.skills.load import Skill, folder_name, load_skill
from juror.store.scored import Drag, ScoredSet, ScoredSkill

if TYPE_CHECKING:
    from juror.quality.learned.scorer import Score, Scorer

_MOST_SECTIONS = 3
#: In standard deviations. A part that matters less is not worth an author's time.
_LEAST_DRAG = 0.02


@dataclass(frozen=True)
class Assessor:
    #: ``None`` if only the format is checked.
    scorer: "Scorer | None" = None
    #: The learned metrics that were asked for.
    metrics: Sequence[str] = LEARNED
    #: Why there is no scorer, though one was wanted.
    lack: str | None = None

    def scoring(self, source: str, skills: list[ScoredSkill], warnings: list[str]) -> ScoredSet:
        names = {metric.id: metric.name for metric in METRICS.values()}
        warnings = [_storable(text) for text in (self.lack, *warnings) if text]
        scoring = ScoredSet(_storable(source), names, skills, warnings=warnings)
        if not (scorer := self.scorer):
            return scoring
        return replace(
            scoring,
            backbone=scorer.backbone_name,
            revision=scorer.revision,
            directions=scorer.directions_id,
        )

    def assess_all(self, folders: Sequence[Path], observer: Observer) -> list[ScoredSkill]:
        """One that cannot be read gets no scores, and does not stop the others."""
        loaded = [_load(folder) for folder in folders]
        if self.scorer:
            skills = (each for each in loaded if isinstance(each, Skill))
            self.scorer.prepare([(each.description, each.body) for each in skills], observer)
        return [self.assess(each) if isinstance(each, Skill) else each for each in loaded]

    def assess(self, skill: Skill) -> ScoredSkill:
        validity, (learned, warnings) = check_format(skill), self._learned(skill)
        lowest = min(learned, key=lambda name: _rank(learned[name]), default=None)
        return ScoredSkill(
            name=_storable(skill.name),
            path=_storable(str(skill.folder)),
            scores=_by_metric({"A1": validity.score} | {k: v.z for k, v in learned.items()}),
            percentiles=_by_metric({name: each.percentile for name, each in learned.items()}),
            weakest=lowest or ("A1" if validity.violations else None),
            sections={name: _drags(skill, each) for name, each in learned.items()},
            violations=[replace(v, message=_storable(v.message)) for v in validity.violations],
            advice=list(validity.advice),
            warnings=warnings,
            digest=hashlib.sha256((skill.frontmatter.text + skill.body).encode()).hexdigest(),
        )

    def _learned(self, skill: Skill) -> tuple[dict[str, "Score"], list[str]]:
        if not self.scorer:
            return {}, []
        from juror.quality.learned.corpus import SKILL_CHARACTERS
        from juror.quality.learned.reading import caveat

        if len(skill.description) + len(skill.body) > SKILL_CHARACTERS:
            return {}, [f"longer than {SKILL_CHARACTERS:,} characters, the limit for scoring"]
        scores = self.scorer.score(skill.description, skill.body)
        warnings = list(filter(None, [caveat(skill.description, skill.body)]))
        if missing := [name for name in self.metrics if name not in scores]:
            warnings.append(f"has no text to measure {', '.join(missing)} on")
        return {name: scores[name] for name in self.metrics if name in scores}, warnings


def open_assessor(
    cache_dir: Path,
    metrics: Sequence[str] | None = None,
    directions: Path | None = None,
    backbone: str | None = None,
    *,
    needed_for: str | None = None,
) -> Assessor:
    """Without PyTorch or the model only the format is checked, unless more was asked for."""
    learned = [name for name in LEARNED if metrics is None or name in metrics]
    if not learned:
        return Assessor(None, ())
    try:
        require_extra("ml", needed_for or f"measuring {', '.join(learned)}")
        from juror.quality.learned.scorer import Scorer

        return Assessor(Scorer.open(cache_dir, directions, backbone), learned)
    except JurorError as error:
        if needed_for or metrics or directions or backbone:
            raise
        return Assessor(None, learned, f"only A1 was measured: {error}")


def parse_metrics(text: str | None) -> list[str] | None:
    if text is None:
        return None
    names = text.upper().replace(",", " ").split()
    if unknown := [name for name in names or [""] if name not in METRICS]:
        raise JurorError(
            f"--metrics: there is no '{unknown[0]}'. Choose from {', '.join(METRICS)}."
        )
    return [name for name in METRICS if name in names]


def _load(folder: Path) -> Skill | ScoredSkill:
    try:
        return load_skill(folder)
    except JurorError as error:
        name, path, cause = map(_storable, (folder_name(folder), str(folder), str(error)))
        return ScoredSkill(name, path, _by_metric({}), _by_metric({}), warnings=[cause])


def _storable(text: str) -> str:
    """A file's name may hold bytes that are no text, which SQLite would refuse."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _rank(score: "Score") -> tuple[float, float]:
    return score.percentile, score.z


def _by_metric(values: Mapping[str, float]) -> dict[str, float | None]:
    return {name: values.get(name) for name in METRICS}


def _drags(skill: Skill, score: "Score") -> list[Drag]:
    if len(score.contributions) < 2:
        return []  # Without its only part, there would be no score.
    # Less is expected of a shorter text, so a score may rise even without a sound part.
    worst = [each for each in score.contributions if each.is_thin and each.effect <= -_LEAST_DRAG]
    document, described = body_document(skill), description_lines(skill)
    drags = []
    for part in worst[:_MOST_SECTIONS]:
        if part.line is None:
            first, last = described.start, described.stop - 1
        else:
            first = part.line + first_body_line(skill) - 1
            ends = (document.blocks[each.stop - 1].last for each in document.sections)
            last = next((end for end in ends if end >= first), first)
        drags.append(Drag(part.title or "(the opening)", first, last, part.effect))
    return drags
