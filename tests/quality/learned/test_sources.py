from dataclasses import replace

import pytest

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.learned.corpus import Source, Splits, texts_of, without_copies
from juror.quality.learned.sources import read_splits
from tests.support.backbones import made_up_skill, write_skills


class Warnings(Observer):
    def __init__(self):
        self.said = []

    def warn(self, message):
        self.said.append(message)


def names(splits):
    return [[each.name for each in some] for some in (splits.train, splits.validation, splits.test)]


@pytest.fixture
def folders(tmp_path):
    seeds = {"a": range(4), "b": range(4, 7), "c": range(7, 9), "d": range(9, 10)}
    return [write_skills(tmp_path / "all" / name, some) for name, some in seeds.items()]


def test_a_source_is_never_divided(folders):
    assert names(read_splits(folders, [], [], Observer())) == [["a", "d"], ["b"], ["c"]]


def test_a_named_test_folder_is_the_whole_test(folders):
    splits = read_splits(folders[1:], [], folders[:1], Observer())
    assert names(splits) == [["b", "d"], ["c"], ["a"]]


def test_one_folder_is_split_by_its_subfolders_with_a_warning(folders, tmp_path):
    observer = Warnings()
    assert names(read_splits([tmp_path], [], [], observer)) == [["a", "d"], ["b"], ["c"]]
    assert "4 subfolders are taken as the sources" in observer.said[0]


def test_a_folder_given_twice_is_refused(folders):
    with pytest.raises(JurorError, match="overlap"):
        read_splits([folders[0].parent], [], folders[:1], Observer())


def test_one_skill_is_too_few(folders):
    with pytest.raises(JurorError, match="too few skills"):
        read_splits(folders[3:], [], [], Observer())


def test_near_copies_of_test_skills_are_not_trained_on():
    first, second, third = map(made_up_skill, range(3))
    edited = replace(first, description="Other words.", body=first.body[:-200] + "A new end.")
    renamed = replace(second, description=first.description.upper())
    splits = without_copies(
        Splits([Source("x", (edited, renamed, third))], [], [Source("y", (first,))])
    )
    assert (texts_of(splits.train), texts_of(splits.test), splits.copies) == ([third], [first], 2)
