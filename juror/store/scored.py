"""What a scoring found. The fields are the keys of ``juror score --json``."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Remark:
    #: The rule of the format that is broken; ``None`` for advice, which lowers no score.
    rule: str | None
    line: int
    message: str


@dataclass(frozen=True)
class Drag:
    """A section of ``SKILL.md``, or a sentence of its description, that pulls a score down."""

    title: str
    first_line: int
    last_line: int
    #: The score minus the score without it.
    effect: float


@dataclass(frozen=True)
class ScoredSkill:
    name: str
    #: Its folder; in a run, the kept copy, from the database's folder.
    path: str
    #: By metric. A1 is a share of rules, and the others are in standard deviations.
    scores: dict[str, float | None]
    percentiles: dict[str, float | None]
    weakest: str | None = None
    #: By metric, the worst first.
    sections: dict[str, list[Drag]] = field(default_factory=dict)
    violations: list[Remark] = field(default_factory=list)
    advice: list[Remark] = field(default_factory=list)
    #: Why a score is missing, or not to be trusted.
    warnings: list[str] = field(default_factory=list)
    #: Of the text that was scored; ``None`` if it could not be read.
    digest: str | None = None
    task: str | None = None
    condition: str | None = None


@dataclass(frozen=True)
class Uplift:
    """How one score goes with one condition's gain in pass rate, over tasks."""

    baseline: str
    condition: str
    metric: str
    tasks: int
    #: The points that are correlated: tasks that share a skill are one.
    groups: int
    r: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    p_holm: float | None = None
    #: Why there is no ``r``, or no interval.
    reason: str | None = None


@dataclass(frozen=True)
class ScoredSet:
    #: The folder, or the run's id.
    source: str
    #: The name of each metric, by its id.
    metrics: dict[str, str]
    skills: list[ScoredSkill]
    #: ``None`` if only the format was checked. Scores compare only under one ``directions``.
    backbone: str | None = None
    revision: str | None = None
    directions: str | None = None
    run_id: str | None = None
    correlations: list[Uplift] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
