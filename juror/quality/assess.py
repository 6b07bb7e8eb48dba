"""Score skills: the format by its rules, and the rest with a backbone, where there is one."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from juror.errors import JurorError
from juror.events import Observer
from juror.extras import require_extra
from juror.quality.metrics import LEARNED, METRICS, VALIDATED
from juror.quality.spec import check_format
from juror.skills.load import Skill, folder_name, load_skill
from juror.store.scored import ScoredSet, ScoredSkill

if TYPE_CHECKING:
    from juror.quality.learned.scorer import Score, Scorer

_B1_SCALE = (
    "B1 is no percentile, but the chance in percent that the description is this body's own and "
    "not that of a similar skill."
)
_CONVERTED = (
    "these directions were fitted by an earlier release, and are converted. Their scores differ "
    "from that release's, and A2 and B1 keep their old faults. Run `juror score fit` again."
)


@dataclass(frozen=True)
class Assessor:
    #: ``None`` if only the format is checked.
    scorer: "Scorer | None" = None
    #: The learned metrics that were asked for.
    metrics: Sequence[str] = LEARNED
    #: Why there is no scorer, though one was wanted, or why its scores are doubtful.
    warning: str | None = None

    def scoring(self, source: str, skills: list[ScoredSkill], warnings: list[str]) -> ScoredSet:
        names = {metric.id: metric.name for metric in METRICS.values()}
        warnings = [_storable(text) for text in (self.warning, *warnings) if text]
        scoring = ScoredSet(_storable(source), names, skills, warnings=warnings)
        if not (scorer := self.scorer):
            return scoring
        return replace(
            scoring,
            backbone=scorer.backbone_name,
            revision=scorer.revision,
            directions=scorer.directions_id,
            notes=[_B1_SCALE] if "B1" in self.metrics and not scorer.is_converted else [],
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
        validated = (name for name in learned if name in VALIDATED)
        lowest = min(validated, key=lambda name: _rank(learned[name]), default=None)
        return ScoredSkill(
            name=_storable(skill.name),
            path=_storable(str(skill.folder)),
            scores=_by_metric({"A1": validity.score} | {k: v.z for k, v in learned.items()}),
            percentiles=_by_metric({name: each.percentile for name, each in learned.items()}),
            weakest=lowest or ("A1" if validity.violations else None),
            sections={name: [] for name in learned},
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

        scorer = Scorer.open(cache_dir, directions, backbone)
        return Assessor(scorer, learned, _CONVERTED if scorer.is_converted else None)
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
