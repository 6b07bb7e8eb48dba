"""What a file of directions says about itself: its model, data, choices and test figures."""

from pydantic import BaseModel


class TestFigures(BaseModel):
    #: Skills with a weakened copy, and the share of them that outscore it; a tie is wrong.
    pairs: int
    accuracy: float | None
    #: By how many standard deviations of real skills they outscore it, on average.
    gap: float | None
    #: Pearson's r with the logarithm of the length of the part that is read.
    length_correlation: float | None


class Chosen(BaseModel):
    layer: int
    pooling: str
    training_pairs: int


class Card(BaseModel):
    backbone: str
    revision: str
    #: Of the weights, so that a copy of the model in a folder is known for the same.
    weights: str
    layers: list[int]
    #: Where the weakened copies came from.
    negatives: str
    #: By split, then by source: how many skills.
    skills: dict[str, dict[str, int]]
    copies_dropped: int
    #: These two are by metric.
    chosen: dict[str, Chosen]
    test: dict[str, TestFigures]
