"""The lab's recordings agree with real searches."""

from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import plait
from plait.keyword import kernels
from plait.lab.experiment import Setup, run_experiment
from plait.lab.packing import pack_ids
from plait.lab.recording import RecordedSide

WORDS = st.lists(st.sampled_from("elm elm elm oak oak ash yew the Elms max_x".split()), max_size=6).map(" ".join)


def experiment(documents, query, k=3, block_size=4, k1=1.2, b=0.75, analyzer="word", stopwords=True):
    return run_experiment(Setup(documents, query, k, block_size, k1, b, analyzer, stopwords))


@settings(max_examples=80)
@given(
    st.lists(WORDS, min_size=1, max_size=60),
    WORDS,
    st.integers(1, 12),
    st.sampled_from([2, 4, 16]),
    st.sampled_from([0, 1.2, 50]),
    st.sampled_from([0, 0.75, 1]),
    st.sampled_from(["word", "standard", "trigram", "field"]),
)
@example([""], "elm", 1, 2, 1.2, 0.75, "word")
def test_every_run_tells_the_truth(tmp_path_factory, documents, query, k, block_size, k1, b, analyzer):
    query = query[:12] if analyzer == "trigram" else query
    found = experiment(documents, query, k, block_size, k1, b, analyzer)
    with plait.open(tmp_path_factory.mktemp("lab")) as db:
        docs = db.create("docs", {"text": plait.Text(analyzer=analyzer)}, embedder=None, k1=k1, b=b)
        docs.add({"id": f"{doc:03}", "text": each.text} for doc, each in enumerate(found.documents))
        real = [(int(hit.id), hit.score) for hit in docs.keyword(query, limit=k)]
    for run in found.runs:
        assert run.top == run.steps[-1].top == real
        assert sum(len(step.scored) for step in run.steps) == run.stats.postings_scored
        assert sum(len(step.decoded) for step in run.steps) == run.stats.blocks_decoded
        assert all(a.threshold <= b.threshold and a.at <= b.at for a, b in pairwise(run.steps))
        assert run.steps[-1].threshold <= (real[-1][1] if real else 0)
    postings = [(term, p.doc) for term, own in enumerate(found.lists) for block in own.blocks for p in block.postings]
    assert sorted(pair for step in found.runs[0].steps for pair in step.scored) == postings
    for block in (block for own in found.lists for block in own.blocks):
        assert block.last == block.postings[-1].doc
        assert max(p.score for p in block.postings) <= block.bound <= max(p.score for p in block.postings) * 1.001


def test_the_most_that_the_lab_takes_fits_its_trace():
    terms, random = [f"t{n}" for n in range(12)], np.random.default_rng(1)
    documents = [" ".join(random.choice(terms, 30)) for _ in range(200)]
    assert len({tuple(run.top) for run in experiment(documents, " ".join(terms), 5, 2).runs}) == 1


def test_the_kernel_that_serves_queries_leaves_no_trace(monkeypatch):
    traced = experiment(["elm oak", "elm"], "elm oak")
    monkeypatch.setattr(RecordedSide, "_find_best", staticmethod(kernels.find_best))
    for silent, run in zip(experiment(["elm oak", "elm"], "elm oak").runs, traced.runs, strict=True):
        assert (silent.top, silent.stats) == (run.top, run.stats)
        assert silent.documents_scored == 0 < run.documents_scored


@given(st.lists(st.integers(0, 5000), min_size=2, max_size=129))
def test_the_stored_form_decodes_to_its_ids(gaps):
    previous, *ids = (total - 2 for total in accumulate(gap + 1 for gap in gaps))
    last, _, *rest = pack_ids(ids, previous).forms[-1].parts
    steps = [int(part.bits or "0", 2) + 1 for part in rest if part.label == "gap"]
    assert [*accumulate(steps, initial=previous), last.value][1:] == ids


def test_fields_share_a_terms_score_by_their_impacts(make):
    fields = {"title": plait.Text(weight=3), "text": plait.Text(), "note": plait.Text()}
    docs = make(
        [{"title": "elm", "text": "elm elm oak ash", "note": "oak"}, {"title": "a b c", "text": "x y"}], None, fields
    )
    (term,) = docs.keyword("elm", explain=True)[0].explanation.terms
    impacts = {"text": 2 / (0.25 + 0.75 * 4 / 3), "title": 3 / (0.25 + 0.75 * 1 / 2)}
    assert [(part.field, part.frequency, part.length) for part in term.found_in] == [("text", 2, 4), ("title", 1, 1)]
    shares = [term.score * impact / sum(impacts.values()) for impact in impacts.values()]
    assert [part.score for part in term.found_in] == pytest.approx(shares)
