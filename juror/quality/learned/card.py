"""What a file of directions says about itself: its model, data, choices and test figures."""

from pydantic import BaseModel


class Accuracy(BaseModel):
    """Shares of pairs in which the original scores higher; a tie is wrong."""

    pairs: int
    accuracy: float | None
    #: Its 95% Wilson interval.
    interval: tuple[float, float] | None
    #: The lowest share in any one source that has 20 pairs.
    worst_source: float | None = None
    length_only: float | None
    sieve_only: float | None = None
    bag_of_words: float | None
    #: How each metric moved, on average, in standard deviations of real skills.
    moves: dict[str, float | None]


class Padding(BaseModel):
    kind: str
    part: str
    #: The share of skills whose score rose; the mean and the largest change.
    raised: float
    mean: float
    largest: float


class TestFigures(BaseModel):
    #: By weakening method.
    pairs: dict[str, Accuracy]
    #: Pearson's r with the logarithm of the whole skill's length, and of the part that is read.
    length_correlation: float | None
    part_length_correlation: float | None
    #: Of the first: a 95% interval over sources, if there are ten, and the lowest and the highest
    #: in any one source that has 20 skills.
    length_interval: tuple[float, float] | None = None
    length_range: tuple[float, float] | None = None
    paddings: list[Padding]


class Chosen(BaseModel):
    layer: int
    pooling: str
    whitening: float
    quantile: float
    training_pairs: int
    validation_merit: float


class Card(BaseModel):
    backbone: str
    revision: str
    #: Of the weights, so that a copy of the model in a folder is known for the same.
    weights: str
    layers: list[int]
    #: Where the training negatives came from.
    negatives: str
    #: By split, then by source: how many skills.
    skills: dict[str, dict[str, int]]
    copies_dropped: int
    chosen: dict[str, Chosen]
    #: The share of the test skills' bodies that was taken for idle talk.
    sifted_out: float
    #: By metric, on the test split.
    test: dict[str, TestFigures]
