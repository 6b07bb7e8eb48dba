"""A card's figures as tables."""

from dataclasses import dataclass

from juror.quality.learned.card import Accuracy, Card, TestFigures


@dataclass(frozen=True)
class CardTable:
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(card: Card) -> list[CardTable]:
    tested = [
        (metric, method, each)
        for method in next(iter(card.test.values())).pairs
        for metric, figures in card.test.items()
        for each in [figures.pairs[method]]
        if each.pairs
    ]
    kinds = list(dict.fromkeys(each.kind for f in card.test.values() for each in f.paddings))
    return [
        CardTable(
            "Chosen on validation data",
            ["Metric", "Layer", "Pooling", "Whitening", "Threshold", "Training pairs"],
            [
                [key, str(c.layer), c.pooling, f"{c.whitening:g}", f"{c.quantile:.0%}", pairs]
                for key, c in card.chosen.items()
                for pairs in [str(c.training_pairs)]
            ],
        ),
        CardTable(
            "Test pairs in the right order",
            [
                "Metric",
                "Weakening",
                "Pairs",
                "Right",
                "95% interval",
                "Worst source",
                "Length only",
                "Bag of words",
                "Sieve only",
            ],
            [[metric, method, *_accuracy(each)] for metric, method, each in tested],
        ),
        CardTable(
            "How each weakening moves each score, in standard deviations",
            ["Weakened", "Weakening", *card.test],
            [[key, method, *map(_signed, each.moves.values())] for key, method, each in tested],
        ),
        CardTable(
            "Correlation with length",
            ["Metric", "r, whole skill", "95% interval", "In single sources", "r, part read"],
            [[metric, *_length(figures)] for metric, figures in card.test.items()],
        ),
        CardTable(
            "The share of skills whose score padding raises",
            ["Metric", *(kind.capitalize() for kind in kinds)],
            [[metric, *_raised(figures, kinds)] for metric, figures in card.test.items()],
        ),
    ]


def _accuracy(found: Accuracy) -> list[str]:
    interval = " to ".join(map(_share, found.interval or [None]))
    others = found.worst_source, found.length_only, found.bag_of_words, found.sieve_only
    return [str(found.pairs), _share(found.accuracy), interval, *map(_share, others)]


def _length(found: TestFigures) -> list[str]:
    spans = found.length_interval, found.length_range
    shown = (" to ".join(map(_signed, span or [None])) for span in spans)
    return [_signed(found.length_correlation), *shown, _signed(found.part_length_correlation)]


def _raised(figures: TestFigures, kinds: list[str]) -> list[str]:
    """Of the places where a kind of padding is put, the worst is shown."""
    raised = [max(each.raised for each in figures.paddings if each.kind == kind) for kind in kinds]
    return list(map(_share, raised))


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _signed(value: float | None) -> str:
    return "-" if value is None else f"{value:+z.2f}"
