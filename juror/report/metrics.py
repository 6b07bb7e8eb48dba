"""The metrics of the four dimensions."""

from dataclasses import dataclass
from enum import StrEnum


class Dimension(StrEnum):
    OUTCOME = "outcome"
    EFFICIENCY = "efficiency"
    REALISATION = "realisation"
    ROUTING = "routing"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]


_HEADINGS = {
    Dimension.OUTCOME: "Outcome",
    Dimension.EFFICIENCY: "Efficiency",
    Dimension.REALISATION: "Paradigm realisation",
    Dimension.ROUTING: "Routing quality",
}


class Unit(StrEnum):
    FRACTION = "fraction"
    REWARD = "reward"
    COUNT = "count"
    SECONDS = "seconds"
    TOKENS = "tokens"
    USD = "usd"


@dataclass(frozen=True)
class Metric:
    #: As in the view ``task_dimensions``.
    name: str
    label: str
    dimension: Dimension
    unit: Unit
    definition: str
    #: Whether it rests on a judge's verdicts, or on the heuristic's.
    judged: bool = False


PASS_RATE = "pass_rate"
MEAN_REWARD = "mean_reward"
NORMALISED_GAIN = "normalised_gain"
#: For each ratio to the pass rate, the metric that is divided.
PER_PASS = {"seconds_per_pass": "seconds", "tokens_per_pass": "tokens", "cost_per_pass": "cost_usd"}

_JUDGED = {"uptake_events", "uptake_rate", "opened_unused", "sections_used_share", "routed"}
_DEFINITIONS = {
    Dimension.OUTCOME: [
        (PASS_RATE, "Pass rate", Unit.FRACTION, "The share of trials that passed."),
        (MEAN_REWARD, "Mean reward", Unit.REWARD, "The reward, with partial credit."),
        (
            NORMALISED_GAIN,
            "Normalised gain",
            Unit.FRACTION,
            "The gain in pass rate as a share of what the baseline fails; for one condition, "
            "against none.",
        ),
    ],
    Dimension.EFFICIENCY: [
        ("seconds", "Time per trial", Unit.SECONDS, "The agent's working time."),
        ("tokens", "Tokens per trial", Unit.TOKENS, "Input and output tokens."),
        ("cost_usd", "Cost per trial", Unit.USD, "What the agent's model calls cost."),
        ("seconds_per_pass", "Time per pass", Unit.SECONDS, "Time per trial over pass rate."),
        ("tokens_per_pass", "Tokens per pass", Unit.TOKENS, "Tokens per trial over pass rate."),
        ("cost_per_pass", "Cost per pass", Unit.USD, "Cost per trial over pass rate."),
    ],
    Dimension.REALISATION: [
        ("resources_touched", "Resources touched", Unit.COUNT, "Distinct skill files accessed."),
        (
            "root_first",
            "Root read first",
            Unit.FRACTION,
            "Of the trials that touched a skill, those that began each skill with its SKILL.md.",
        ),
        (
            "skill_step_share",
            "Steps using a skill",
            Unit.FRACTION,
            "The share of steps with an access.",
        ),
        (
            "early_share",
            "Early use",
            Unit.FRACTION,
            "Of those steps, the share in the first third.",
        ),
        ("middle_share", "Middle use", Unit.FRACTION, "The share in the second third."),
        ("late_share", "Late use", Unit.FRACTION, "The share in the last third."),
    ],
    Dimension.ROUTING: [
        ("uptake_events", "Uptake events", Unit.COUNT, "Accesses whose content was then used."),
        (
            "uptake_rate",
            "Uptake rate",
            Unit.FRACTION,
            "The share of accesses that were taken up, leaving out those that only routed.",
        ),
        ("opened_unused", "Opened but unused", Unit.COUNT, "Files that were opened and not used."),
        ("references_unopened", "References unopened", Unit.COUNT, "References never opened."),
        (
            "sections_seen_share",
            "Sections seen",
            Unit.FRACTION,
            "The share of the source's sections that the model was shown.",
        ),
        (
            "sections_used_share",
            "Sections used",
            Unit.FRACTION,
            "The share of the source's sections that it used.",
        ),
        ("routed", "Routed", Unit.COUNT, "Accesses that only led to another file."),
    ],
}

METRICS = {
    name: Metric(name, label, dimension, unit, definition, name in _JUDGED)
    for dimension, rows in _DEFINITIONS.items()
    for name, label, unit, definition in rows
}
