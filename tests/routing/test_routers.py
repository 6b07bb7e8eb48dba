"""What every router keeps to, and what each one adds."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.errors import JurorError
from juror.routing import encoders
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.bm25 import Bm25, TermCounts, Weights
from juror.routing.calibration import Shortlist, Thresholds, fit_thresholds
from juror.routing.evaluation import evaluate
from juror.routing.library import IndexedSkill, assemble
from juror.routing.routers.base import Ranking, RouterInfo, Setup, best_first
from juror.routing.routers.cross_encoder import DEFAULT_RERANKER, Reranker
from juror.routing.routers.registry import ROUTERS, build_router
from juror.routing.texts import prompt_text, prompt_windows, skill_passage
from juror.routing.words import count_terms, count_words
from tests.routing.making import SKILLS
from tests.support.needs import model

FILLER = "Our quarterly meeting ran late again, and everybody went home hungry. "


def library(**more):
    return assemble(IndexedSkill(name, name, *texts) for name, texts in (SKILLS | more).items())


def build(name, skills=None, embedding_model="hashing", **setup):
    if name == "cross-encoder":
        model(DEFAULT_RERANKER)
    return build_router(name, skills or library(), Setup(Path("cache"), embedding_model, **setup))


@pytest.mark.parametrize("name", ROUTERS)
def test_a_router_finds_the_skill_and_a_higher_limit_only_lengthens_its_list(name):
    router = build(name)
    ranking = router.route("Merge these scans into one PDF.", 10)
    assert (router.info.name, ranking.skills[0]) == (name, "pdf")
    assert list(ranking.scores) == sorted(ranking.scores, reverse=True)
    assert router.route("Merge these scans into one PDF.", 1).skills == ("pdf",)
    assert router.route("?!", 5) == Ranking()
    assert router.route(FILLER * 300 + "Now rebase my branches.", 1).skills == ("git",)


@pytest.mark.parametrize("name", ["keyword", "embedding", "hybrid"])
def test_the_end_of_a_long_body_counts(name):
    skills = library(misc=("Other things.", FILLER * 500 + "Calibrate the theodolite."))
    assert build(name, skills).route("theodolite calibration", 1).skills == ("misc",)


@pytest.mark.parametrize("prompt", ["合并表格", "ОБЪЕДИНИТЬ", "हिन्दी", "Ｃ＋＋"])  # noqa: RUF001
def test_keywords_match_in_other_scripts(prompt):
    skills = library(other=("用于合并多个表格。 Объединить таблицы. हिन्दी में. C++", ""))
    assert build("keyword", skills).route(prompt, 5).skills == ("other",)


def test_a_library_with_no_words_selects_nothing():
    assert build("hybrid", assemble([IndexedSkill("a", "a", "", "")])).route("pdf", 5) == Ranking()


def test_on_one_field_the_keyword_scores_are_those_of_bm25s():
    bodies = [f"{a} {b} {b} " * n for n, (a, b) in enumerate(SKILLS.values(), 1)]
    skills = [IndexedSkill(str(n), "", "", body) for n, body in enumerate(bodies)]
    ours = Bm25(TermCounts(skills), Weights((1, 1, 1), 1.5, 0.75, 0)).scores("merge lost scans")
    theirs = bm25s.BM25()
    tokens = [[term for term, n in count_terms(body).items() for _ in range(n)] for body in bodies]
    theirs.index(tokens, show_progress=False)
    expected = theirs.get_scores(list(count_terms("merge lost scans")))
    assert ours / ours.max() == pytest.approx(expected / expected.max(), rel=1e-5)


@given(st.lists(st.integers(-2, 3), min_size=1), st.integers(1, 8))
def test_the_best_come_first_and_ties_go_to_the_earlier_id(values, limit):
    kept = (n for n, value in enumerate(values) if value > 0 or 0 not in values)
    expected = sorted(kept, key=lambda n: -values[n])
    assert best_first(np.array(values, np.float32), limit).tolist() == expected[:limit]


@given(st.integers(0, 1900))
def test_a_prompts_windows_lose_no_word_and_its_excerpt_is_bounded(length):
    words = [str(number % 997) for number in range(length)]
    prompt = "\n".join(words)
    assert " ".join(prompt_windows(prompt)).split() == words
    assert prompt_text(prompt).split() == (words if length <= 120 else words[:90] + words[-30:])


def test_a_reranker_is_shown_the_passage_that_matches():
    skill = IndexedSkill("a", "a", "Survey.", FILLER * 200 + "Calibrate the theodolite.")
    assert "theodolite" in skill_passage(skill, set(count_terms("a theodolite")))


def test_a_router_is_shown_the_prompt_alone_and_a_deciding_tie_is_reported():
    class Spy:
        info, seen = RouterInfo("spy"), ()

        def route(self, prompt, limit):
            self.seen += (prompt,)
            return Ranking(("pdf", "docx", "git", "xlsx"), (2.0, 1.0, 1.0, 0.5))

    tasks = tuple(
        RoutingTask(gold, f"?{n}", (gold,), category="x") for n, gold in enumerate(SKILLS)
    )
    spy = Spy()
    found = evaluate(spy, library(), Benchmark("b", tasks), 2)
    assert spy.seen[1:] == ("?0", "?1", "?2", "?3")
    assert [each.task.id for each in found.results if each.tied] == ["docx", "git"]
    assert found.results[2].gold_ranks == (("xlsx", 4),)


def test_the_gated_router_abstains_and_drops_look_alikes_as_dev_taught_it():
    dev = (
        RoutingTask("a", "Merge these scans into one PDF.", ("pdf",), ("docx",)),
        RoutingTask("b", "Rotate the tyres of my bicycle before the race.", ()),
    )
    fitted, unfitted = build("gated", dev=dev), build("gated")
    assert fitted.route("Merge and split these PDF files.", 5).skills == ("pdf",)
    assert "docx" in unfitted.route("Merge and split these PDF files.", 5).skills
    assert fitted.route("Book a table for dinner in Lisbon tonight.", 5) == Ranking()
    assert unfitted.route("Book a table for dinner in Lisbon tonight.", 5).skills
    assert fitted.info.fitted_on == ("a", "b")
    assert "no dev task" in unfitted.info.notes[0]


def test_the_gated_router_drops_neither_of_two_that_tie_and_the_tie_is_reported():
    skills = assemble([*library().skills, IndexedSkill("copy", "pdf", *SKILLS["pdf"])])
    dev = (RoutingTask("a", "Merge these scans into one PDF.", ("copy",), ("pdf", "docx")),)
    asked = Benchmark("b", (RoutingTask("b", "Rotate a PDF.", ("pdf",)),))
    (found,) = evaluate(build("gated", skills, dev=dev), skills, asked).results
    assert (found.ranking[:2], found.tied) == (("copy", "pdf"), True)


def test_a_dev_split_of_easy_prompts_does_not_teach_abstention():
    router = build("gated", dev=(RoutingTask("a", SKILLS["pdf"][0], ("pdf",)),))
    assert router.route("My colleague botched a rebase on Friday night.", 1).skills == ("git",)
    assert router.info.details["abstain_below"] == 0
    assert "did not learn when to abstain" in router.info.notes[0]


def test_routers_share_the_keyword_index_of_a_library_but_not_of_an_edited_one():
    setup = Setup(Path("cache"), "hashing")
    for name in ("keyword", "hybrid", "gated"):
        build_router(name, library(), setup)
    assert len(setup.indexes) == 1
    edited = build_router("keyword", library(git=("Zebras.", "")), setup)
    assert edited.route("zebra", 5).skills == ("git",)


@given(st.text("abcC1 _+#-\n\u2014\u00b2\u0301"))
def test_the_quick_way_to_split_words_agrees_with_the_general_one(text):
    assert list(count_words(f"{text} naïve")) == [*count_words(text), "naïve"]


def test_thresholds_hold_back_no_more_than_the_labels_ask():
    found = Shortlist(Ranking(("a", "b"), (0.8, 0.4)), (0, 0.9))
    task = RoutingTask("t", "?", ("a",))
    assert fit_thresholds([(task, found)]) == Thresholds()
    stray = Shortlist(Ranking(("a",), (0.6,)), (0,))
    assert fit_thresholds([(task, found), (replace(task, gold=()), stray)]).abstain_below == 0.7
    assert fit_thresholds([(replace(task, gold=()), stray)]).apply(stray) == Ranking()


def test_a_model_finds_meaning_and_embeds_each_skill_once_but_each_prompt_anew(monkeypatch):
    monkeypatch.setattr(encoders, "load_sentence_model", cache(encoders.load_sentence_model))
    read, encode = [], encoders.ModelEncoder._encode
    monkeypatch.setattr(
        encoders.ModelEncoder,
        "_encode",
        lambda self, how, texts: read.extend(texts) or encode(self, how, texts),
    )
    router = build(None, embedding_model=model())
    assert router.info.label == f"hybrid ({encoders.DEFAULT_MODEL})"
    assert len(read) == len(SKILLS)
    read.clear()
    router = build(None, library(git=("Version control.", "")), embedding_model=model())
    prompt = "Sum a column of cells."
    assert build("keyword").route(prompt, 1) == Ranking()
    assert router.route(prompt, 1).skills == router.route(prompt, 1).skills == ("xlsx",)
    assert read == ["git: Version control.", prompt, prompt]


def test_an_embedding_model_is_refused_as_a_reranker():
    with pytest.raises(JurorError, match="does not score a pair"):
        Reranker(model())


def test_hashing_stands_in_for_the_default_model_but_never_for_a_named_one(monkeypatch):
    def offline(name):
        raise JurorError(f"cannot get the model {name}.")

    monkeypatch.setattr(encoders, "fetch_model", offline)
    info = build("embedding", embedding_model=None).info
    assert info.model == "hashing"
    assert "cannot get the model" in info.notes[0]
    with pytest.raises(JurorError, match="cannot get"):
        build("embedding", embedding_model="some/model")
