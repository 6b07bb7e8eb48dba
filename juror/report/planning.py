"""How many trials, dollars and hours it takes to detect an effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from juror.errors import JurorError
from juror.report.comparisons import choose_comparisons
from juror.report.metrics import PASS_RATE, Unit
from juror.report.numbers import MISSING, counted, format_value
from juror.report.pilot import Assumptions, Pilot, Source, assume
from juror.report.table import Table
from juror.report.verdict_metric import verdict_metric
from juror.settings import Settings
from juror.stats.boundary import FIXED, Look, plan_looks
from juror.stats.estimates import Covers, bisect
from juror.stats.power import MOST_REPEATS, PowerModel, Spread, least

_LABELS = {"given": "As given", "repeats": "Same tasks", "tasks": "Same repeats"}


@dataclass(frozen=True)
class Design:
    #: ``given``, or what was changed to reach the power: ``repeats`` or ``tasks``.
    varies: str
    tasks: int
    repeats: int
    #: In all the conditions together.
    trials: int
    power: float
    cost_usd: float | None
    hours: float | None
    covers: Covers


@dataclass(frozen=True)
class Plan:
    metric: str
    #: The pilot's. For the mean reward, ``effect`` is a share of it.
    reward_range: tuple[float, float]
    effect: float
    target_power: float
    conditions: list[str]
    pilot: str | None
    assumptions: dict[str, float | None]
    sources: dict[str, Source]
    #: The given design, then the smallest that reach the target by repeats and by tasks.
    designs: list[Design]
    #: The least effect that the given design detects with the target power.
    detectable_effect: float | None
    notes: list[str]
    sentence: str


def make_plan(
    effect: float,
    target: float,
    conditions: Sequence[str],
    stated: dict[str, float],
    pilot: Pilot | None,
    settings: Settings,
) -> Plan:
    assumed, sources = assume(stated, pilot)
    rewards = pilot.reward_range if pilot else (0, 1)
    metric = verdict_metric(settings.metric, rewards)
    binary = metric.name == PASS_RATE
    if binary and (assumed.noise > 0.5 or assumed.spread > 1):
        raise JurorError("options: for a pass rate, noise is at most 0.5, and spread at most 1.")
    if not binary and "default" in (sources["noise"], sources["spread"]):
        raise JurorError(
            f"A plan for {metric.words} needs a pilot run with two conditions that differ and two "
            "repeats, or both --noise and --spread."
        )
    comparisons = choose_comparisons(conditions, settings.baseline)
    if not comparisons:
        raise JurorError("A plan needs two conditions to compare. Name them with --conditions.")
    tasks, repeats = assumed.tasks, settings.trials
    spread, primary = Spread(assumed.noise, assumed.spread**2), sum(c.primary for c in comparisons)

    def model_of(repeats: int, these: bool = settings.these_tasks) -> PowerModel:
        """With --until-decided the level depends on the looks, and so on the repeats."""
        schedule = plan_looks(repeats)
        look = Look(schedule, len(schedule) - 1) if settings.until_decided else FIXED
        return PowerModel(effect, spread, look.alpha / primary, these, binary)

    def repeats_needed(these: bool) -> int | None:
        return least(lambda n: model_of(n, these=these).power(tasks, n) >= target, MOST_REPEATS)

    model = model_of(repeats)
    sizes = {
        "given": (tasks, repeats),
        "repeats": (tasks, repeats_needed(settings.these_tasks)),
        "tasks": (model.tasks_needed(repeats, target), repeats),
    }
    designs = [
        _design(varies, size[0], size[1], len(conditions), model_of(size[1]), assumed)
        for varies, size in sizes.items()
        if size[0] and size[1]
    ]
    notes = list(pilot.warnings) if pilot else []
    enough = repeats_needed(these=True)
    if enough and designs[0].power < target and designs[0].covers is Covers.SIMILAR_TASKS:
        notes.append(
            f"With --these-tasks, deciding on these alone takes {counted(enough, 'repeat')}."
        )
    if settings.until_decided:
        notes.append("With --until-decided, trials, cost and time are the most that a run takes.")
    if metric.lower_is_better:
        notes.append("A few very dear trials widen a real interval, so the power may be lower.")
    return Plan(
        metric=metric.name,
        reward_range=rewards,
        effect=effect,
        target_power=target,
        conditions=list(conditions),
        pilot=pilot.run_id if pilot else None,
        assumptions=assumed.model_dump(),
        sources=sources,
        designs=designs,
        detectable_effect=_detectable(model, tasks, repeats, target),
        notes=notes,
        sentence=_sentence(metric.size_in_words(effect) + metric.qualifier, designs, target),
    )


def _design(
    varies: str, tasks: int, repeats: int, conditions: int, model: PowerModel, assumed: Assumptions
) -> Design:
    trials = tasks * repeats * conditions
    cost, minutes = assumed.cost_per_trial, assumed.minutes_per_trial
    return Design(
        varies=varies,
        tasks=tasks,
        repeats=repeats,
        trials=trials,
        power=model.power(tasks, repeats),
        cost_usd=None if cost is None else trials * cost,
        hours=None if minutes is None else trials * minutes / 60 / min(assumed.concurrency, trials),
        covers=Covers.of(tasks, model.these_tasks),
    )


def _detectable(model: PowerModel, tasks: int, repeats: int, target: float) -> float | None:
    def enough(effect: float) -> bool:
        return replace(model, effect=effect).power(tasks, repeats) >= target

    return bisect(enough, 0, 1) if enough(1) else None


def _sentence(effect: str, designs: list[Design], target: float) -> str:
    given, *others = designs
    text = (
        f"With {counted(given.tasks, 'task')} and {counted(given.repeats, 'repeat')}, "
        f"the chance of detecting {effect} is {_percent(given.power)}"
    )
    if not others:
        return f"{text}, and no study of a practical size reaches {target:.0%}."
    best = min(others, key=lambda design: design.trials)
    size = f"{counted(best.tasks, 'task')} with {counted(best.repeats, 'repeat')}"
    size += f" ({counted(best.trials, 'trial')}"
    narrower = best.covers is Covers.THESE_TASKS and given.covers is Covers.SIMILAR_TASKS
    size += ", for a verdict on those tasks alone)" if narrower else ")"
    if given.power >= target:
        return (
            f"{text}; {size} would do."
            if best.trials < given.trials
            else f"{text}, which is enough."
        )
    if all(design.varies != "repeats" for design in others):
        return (
            f"{text}. No practical number of repeats will do, so add tasks: {size} reach "
            f"{target:.0%}."
        )
    return f"{text}. More {best.varies} help most: {size} reach {target:.0%}."


def _percent(power: float) -> str:
    """Rounded down: no design is certain, and none that misses a target should seem to meet it."""
    return f"{min(99, int(power * 100))}%"


def plan_tables(plan: Plan) -> list[Table]:
    assumed, metric = plan.assumptions, verdict_metric(plan.metric, plan.reward_range)
    noise = ("Noise: two like trials disagree", format_value(assumed["noise"]))
    if metric.name != PASS_RATE:
        noise = ("Noise: the variance of a pair's difference", f"{assumed['noise']:.3g}")
    spread, minutes = assumed["spread"], assumed["minutes_per_trial"]
    shown = {
        "tasks": ("Tasks", f"{assumed['tasks']:,}"),
        "noise": noise,
        "spread": ("Spread of the tasks' effects", metric.size_in_words(spread or 0)),
        "cost_per_trial": ("Cost per trial", format_value(assumed["cost_per_trial"], Unit.USD)),
        "minutes_per_trial": (
            "Minutes per trial",
            MISSING if minutes is None else f"{minutes:,.1f}",
        ),
        "concurrency": ("Trials at a time", str(assumed["concurrency"])),
    }
    basis = [
        [label, value, "unknown" if value == MISSING else plan.sources[name]]
        for name, (label, value) in shown.items()
    ]
    designs = [
        [
            _LABELS[each.varies],
            f"{each.tasks:,}",
            f"{each.repeats:,}",
            f"{each.trials:,}",
            _percent(each.power),
            format_value(each.cost_usd, Unit.USD),
            MISSING if each.hours is None else f"{each.hours:,.1f}",
            each.covers.removesuffix("_tasks"),
        ]
        for each in plan.designs
    ]
    caption = f"Trials are those of all conditions: {', '.join(plan.conditions)}."
    caption += " A verdict covers these tasks alone, or similar ones too."
    if plan.detectable_effect:
        effect = metric.size_in_words(plan.detectable_effect)
        caption += f" As given, {effect} is the least effect with {plan.target_power:.0%} power."
    return [
        Table(
            f"From the pilot run {plan.pilot}" if plan.pilot else "Assumptions",
            ["", "Value", "Source"],
            basis,
        ),
        Table(
            f"To detect {metric.size_in_words(plan.effect)} of {metric.words}",
            ["", "Tasks", "Repeats", "Trials", "Power", "Cost", "Hours", "Covers"],
            designs,
            caption=caption,
        ),
    ]
