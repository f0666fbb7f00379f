import random

import oracle
import pytest
from support import ALGORITHMS, ids, lettered, scored

import plait
from plait import F
from plait.filters.parse import parse_filter

VALVES = lettered("valve under the sink", "sink under the valve", "valve under old sink")


@pytest.mark.parametrize("analyzer", ["word", "standard"])
def test_case_13_a_phrase_is_exact_despite_its_stopword(make, analyzer):
    docs = make(VALVES, [[1, 0]] * 3, {"text": plait.Text(analyzer=analyzer)})
    for query in ("", "valve under the sink"):
        assert ids(docs.keyword(query, phrases=["valve under the sink"])) == ["A"]
        assert ids(docs.search(query, vector=[1, 0], phrases="valve under the sink")) == ["A"]


@pytest.mark.parametrize("analyzer", ["word", "standard"])
@pytest.mark.parametrize(
    "query", ["valve:", '"valve', "(valve", "valve AND", "-valve", "valve^", "{valve}?", "valve\\", "valve\0"]
)
def test_case_13_punctuation_is_text(make, analyzer, query):
    docs = make(VALVES, [[1, 0], [0, 1], [1, 1]], {"text": plait.Text(analyzer=analyzer)})
    assert scored(docs.keyword(query)) == scored(docs.keyword("valve")) != []
    assert scored(docs.search(query, vector=[1, 0])) == scored(docs.search("valve", vector=[1, 0]))


@pytest.mark.parametrize("seed", range(4))
def test_phrases_agree_with_a_scan(make, separate_segments, seed):
    rng = random.Random(seed)
    words = [f"w{number}" for number in range(400)]  # enough for codes of two bytes
    shares = [1 / (rank + 1) ** (0.7, 1.5)[seed % 2] for rank in range(len(words))]

    def text():
        return " ".join(rng.choices(words, shares, k=rng.choice([0, 2, 9, 60])))

    docs, objects = make(fields={"title": plait.Text(), "tags": plait.Text()}), {}
    for size in (3000, 40, 300):
        batch = [{"id": str(rng.randrange(4000)), "title": text(), "tags": [text(), text()]} for _ in range(size)]
        docs.add(batch)
        objects |= {data["id"]: data for data in batch}
    for _ in range(40):
        source = rng.choice([text for data in rng.sample(list(objects.values()), 9) for text in data["tags"] if text])
        start = rng.randrange(len(source.split()))
        phrase = " ".join(source.split()[start : start + rng.randint(1, 4)])
        names = rng.choice([["title"], ["tags"], ["title", "tags"]])
        expected = {
            key
            for key, data in objects.items()
            if any(f" {phrase} " in f" {item} " for name in names for item in oracle.items(data[name]))
        }
        plain = [pair for pair in scored(docs.keyword(phrase, search_in=names, limit=4000)) if pair[0] in expected]
        found = docs.keyword("", phrases=[phrase], search_in=names, limit=4000, algorithm=rng.choice(ALGORITHMS))
        assert scored(found) == plain and len(plain) == len(expected)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("to be or not to be", ["A"]),
        ("code E-1042 twice", ["B"]),
        ("E 1042", ["B"]),
        ("图书馆借", ["C"]),
        ("馆图", []),
        ("CREME brulees", ["D"]),
        ("salt pepper", []),
        ("sea salt", ["E"]),
        ("unknown words", []),
    ],
)
def test_phrases_in_real_text(make, phrase, expected):
    texts = (
        "To be, or not to be",
        "halted, code E-1042 twice",
        "明天去图书馆借书",
        "Crème brûlée",
        ["sea salt", "pepper"],
    )
    assert ids(make(lettered(*texts)).keyword("", phrases=[phrase])) == expected


def test_every_phrase_is_required_and_the_query_still_ranks(make):
    docs = make(lettered("red kettle on a blue stove", "blue stove, red kettle, tea", "red kettle, tea"))
    assert ids(docs.keyword("tea", phrases=["red kettle", "blue stove"])) == ["B", "A"]
    assert ids(docs.keyword("tea", phrases=["red kettle"], where=F("id") != "B")) == ["C", "A"]
    assert docs.count(~F("text").has_phrase("blue stove")) == docs.count(parse_filter('text has phrase "a blue"')) == 1


def test_a_phrase_that_cannot_be_answered_is_refused(make):
    docs = make(VALVES, fields={"text": plait.Text(positions=False), "title": plait.Text()})
    with pytest.raises(plait.InvalidInput, match=r"'text'.*positions=False"):
        docs.keyword("", phrases=["the sink"])
    with pytest.raises(plait.InvalidInput, match="1,025 terms"):
        docs.keyword("", phrases=["a " * 1025], search_in="title")
    with pytest.raises(plait.InvalidInput, match="must be a string"):
        docs.keyword("", phrases=[7])


@pytest.mark.parametrize("analyzer", ["standard", "word", "field"])
def test_a_phrase_of_stopwords_is_found_whatever_else_is_asked(make, analyzer):
    docs = make(lettered("to be", "be to"), fields={"text": plait.Text(analyzer=analyzer)})
    assert ids(docs.keyword("hamlet", phrases=["to be"])) == ids(docs.keyword("", phrases=["to be"])) == ["A"]
