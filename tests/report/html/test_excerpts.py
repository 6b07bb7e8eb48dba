import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.report.html.excerpts import excerpt, fair_length, find_quote


@given(st.integers(0, 3000), st.integers(0, 900), st.data())
def test_an_excerpt_accounts_for_every_character_and_keeps_every_quote(size, length, data):
    text = "".join(chr(0x4E00 + place) for place in range(size))
    ends = st.tuples(st.integers(0, size), st.integers(0, size))
    quotes = [(min(pair), max(pair)) for pair in data.draw(st.lists(ends, max_size=3))]
    place, marked = 0, set()
    for kind, value in excerpt(text, length, quotes):
        taken = value if kind == "gap" else len(value)
        assert kind == "gap" or value == text[place : place + taken]
        marked.update(range(place, place + taken) if kind == "quote" else ())
        place += taken
    assert place == size
    assert marked == {place for span in quotes for place in range(*span)}


def test_a_long_text_keeps_its_start_and_its_end():
    pieces = excerpt("a" * 500 + "z" * 500, 300)
    assert pieces == [("text", "a" * 200), ("gap", 700), ("text", "z" * 100)]


@given(st.lists(st.integers(0, 500), max_size=20), st.integers(0, 4000))
def test_the_fair_length_is_the_longest_that_fits(lengths, allowance):
    length = fair_length(lengths, allowance)
    assert sum(min(each, length) for each in lengths) <= allowance
    longer = sum(min(each, length + 1) for each in lengths)
    assert longer > allowance or length >= max(lengths, default=0)


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("run make -j2 now", "make -j2", "make -j2"),
        ("make -j2", "shell: make -j2", "make -j2"),
        ("if a:\n    b(1)\n", "if a: b(1)", "if a:\n    b(1)"),
        (
            "$ python /s/pdf/scripts/f.py -v;",
            "python scripts/f.py -v",
            "python /s/pdf/scripts/f.py -v",
        ),
        ('open("/s/pdf/a.json")', 'open("a.json")', 'open("/s/pdf/a.json")'),
        ("b then a", "a then b", None),
        ("anything", " \n", None),
    ],
)
def test_a_quote_is_found_as_the_judge_saw_it(text, quote, found):
    span = find_quote(text, quote)
    assert (span and text[slice(*span)]) == found
