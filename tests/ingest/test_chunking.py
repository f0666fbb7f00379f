"""Cutting text, and `plait.chunk`."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import plait
from plait import models
from plait.analysis.cutting import cut, estimate_tokens

PARTS = [
    "elm",
    "Oak.",
    "x" * 40,
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "木。",
    "\f",
    "\n# ",
    "\n## ",
    "\n```\n",
    "\n---\n",
    "é",
    "?",
]
texts = st.lists(st.sampled_from(PARTS), max_size=80).map("".join)


def more_together_than_apart(text):
    return len(text) + len(text.split()) ** 2 // 4


def prose(paragraphs):
    rng = random.Random(0)
    words = "the elm oak grows beside a quiet river while birds sing".split()
    return [" ".join(rng.choices(words, k=rng.randrange(10, 70))).capitalize() + "." for _ in range(paragraphs)]


@given(texts, st.integers(1, 30), st.sampled_from([len, estimate_tokens, more_together_than_apart]))
def test_cuts_fit_and_leave_out_only_space(text, size, measure):
    spans = cut(text, size, measure)
    parts = [text[start:end] for start, end in spans]
    assert all(part == part.strip() != "" and measure(part) <= size for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert spans == sorted(spans)


def test_cuts_fall_between_sentences():
    text = "One two e.g. three. Four five six seven. Eight nine."
    assert [text[a:b] for a, b in cut(text, 24, len)] == ["One two e.g. three.", "Four five six seven.", "Eight nine."]


@given(texts, st.integers(16, 80))
def test_pieces_fit_with_their_labels_and_point_into_the_text(text, size):
    pieces = plait.chunk(text, size=size, measure=len, title="A title that is rather long")
    for piece in pieces:
        assert piece.text == text[piece.start : piece.end]
        assert len("\n".join(filter(None, [piece.title, piece.heading, piece.text]))) <= size
    covered = {at for piece in pieces for at in range(piece.start, piece.end)}
    if "#" not in text and "---" not in text:
        assert all(at in covered for at, character in enumerate(text) if character.isalpha())


def test_heading_paths():
    text = "# Trees\nAll.\n## *Elm*\n### Bark\nRough.\n```\n# code\n```\n## Empty\n\nOak\n---\nTall.\n# Birds\nSmall."
    assert [(p.title, p.headings, p.text) for p in plait.chunk(text, embedder=None, title="notes")] == [
        ("Trees", (), "All."),
        ("Trees", ("Elm", "Bark"), "Rough.\n```\n# code\n```"),
        ("Trees", ("Empty",), "## Empty"),
        ("Trees", ("Oak",), "Tall."),
        ("notes", ("Birds",), "Small."),
    ]


def test_front_matter_and_pages():
    pieces = plait.chunk('---\ntitle: "Elms"\n---\nOne.\fTwo.', embedder=None)
    assert [(piece.title, piece.page, piece.text[-4:]) for piece in pieces] == [
        ("Elms", 1, "One."),
        ("Elms", 2, "Two."),
    ]


def test_markdown_is_the_same_whatever_the_window(monkeypatch):
    text = "".join(f"## Part {n}\n\n{words}\n\n```\n\n# code\n\n```\n\n" for n, words in enumerate(prose(60)))
    whole = plait.chunk(text, embedder=None)
    monkeypatch.setattr("plait.ingest.text_files.WINDOW", 100)
    assert plait.chunk(text, embedder=None) == whole


def test_an_edit_moves_few_cuts():
    paragraphs = prose(400)
    before = {piece.text for piece in plait.chunk("\n\n".join(paragraphs), embedder=None)}
    after = {piece.text for piece in plait.chunk("\n\n".join(["Something new. " * 20, *paragraphs]), embedder=None)}
    assert len(after - before) < 10 < len(before) / 5


def test_pieces_fit_the_model():
    model, long = models.load("default"), "Internationalisation " * 200
    pieces = plait.chunk(f"# {long}ending\n## {long}\n{' '.join(prose(30))} {'한국어' * 300}")
    assert max(model.count(f"{piece.title}\n{piece.heading}\n{piece.text}") for piece in pieces) <= model.room
    assert any("ending" in piece.text for piece in pieces)


@pytest.mark.parametrize(("document", "options"), [(5, {}), ("elm", {"size": 1}), ("elm", {"size": 10_000})])
def test_bad_arguments(document, options):
    with pytest.raises(plait.InvalidInput):
        plait.chunk(document, **options)
