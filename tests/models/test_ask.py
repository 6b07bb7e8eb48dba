from functools import partial

import pytest
from pydantic import BaseModel

from juror.models.ask import FileCache, UnusableReply, ask, parse
from juror.models.base import Completion, Usage

QUESTION = [{"role": "user", "content": "An even number?"}]


class Number(BaseModel):
    value: int


class Replies:
    name = "scripted"

    def __init__(self, *texts):
        self.texts = list(texts)
        self.calls = []

    def complete(self, messages, **options):
        self.calls.append((messages, options))
        return Completion(self.texts.pop(0), (), Usage(), "stop", {})


def even(reply):
    if (value := parse(reply, Number).value) % 2:
        raise UnusableReply(f"{value} is odd")
    return value


def test_a_refused_reply_goes_back_with_the_reason_and_only_the_last_is_shown():
    model = Replies("no", '{"value": 3}', '{"value": 4}')
    assert ask(model, QUESTION, Number, even, tries=3, seeded=True) == 4
    assert [options["seed"] for _, options in model.calls] == [0, 1, 2]
    _, shown, reason = model.calls[-1][0]
    assert shown["content"] == '{"value": 3}'
    assert "3 is odd" in reason["content"]


def test_an_accepted_reply_is_cached_and_a_refused_one_never(tmp_path):
    asked = partial(ask, messages=QUESTION, shape=Number, read=even, cache=FileCache(tmp_path))
    with pytest.raises(UnusableReply, match="5 is odd"):
        asked(Replies('{"value": 3}', '{"value": 5}'), tries=2)
    assert not list(tmp_path.rglob("*.txt"))
    assert asked(Replies("no", '{"value": 2}'), tries=2) == 2
    assert asked(Replies()) == 2
    assert asked(Replies('{"value": 6}'), cache=FileCache(tmp_path, refresh=True)) == 6
    assert asked(Replies()) == 6
