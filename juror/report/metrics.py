"""The metrics that reports show: those of a trial's result, then the measures of its trajectory."""

from juror.analysis.measures import MEASURES
from juror.analysis.measures.base import Dimension, Metric, Unit

__all__ = ["METRICS", "Dimension", "Metric", "Unit"]

PASS_RATE = "pass_rate"
MEAN_REWARD = "mean_reward"
NORMALISED_GAIN = "normalised_gain"
#: For each ratio to the pass rate, the metric that is divided.
PER_PASS = {"seconds_per_pass": "seconds", "tokens_per_pass": "tokens", "cost_per_pass": "cost_usd"}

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
}

METRICS = {
    name: Metric(name, label, dimension, unit, definition)
    for dimension, rows in _DEFINITIONS.items()
    for name, label, unit, definition in rows
} | {name: each.metric for name, each in MEASURES.items() if each.metric}
