"""The parsers that are our own take anything: they answer, or raise one of plait's errors."""

import re
import shutil
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
import xxhash
from hypothesis import example, given, settings
from hypothesis import strategies as st

import plait
from plait.filters.parse import parse_filter
from plait.server.settings import Embedders, Settings
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.graphql.execution import Posted, execute
from plait.server.weaviate.rest.routing import encode
from plait.storage import container
from plait.storage.segment import Segment
from plait.storage.vector_files import open_vectors

OBJECTS = [
    {"id": at, "text": f"elm oak w{at % 7}", "n": at, "at": "2020-01-01", "tags": ["a"], "box": {"n": 1.5}, "ok": True}
    for at in range(600)
]
VECTORS = np.random.default_rng(0).normal(size=(600, 2))


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with plait.open(tmp_path_factory.mktemp("fuzzed")) as db:
        db.create("Docs", {"at": datetime}, embedder=None).add(OBJECTS, VECTORS)
        yield db


def pieces(text):
    return st.sampled_from(text.split("|"))


FIELD = pieces("text|n|at|tags|box|box.n|ok|id|`a b`|.|box.|not")
VALUE = pieces(
    r'1|-0|1e999|1e-999|.5|99999999999999999999999999|"a"|"*[?"|""|"\\"|2020-01-01|2020-13-45|0001-01-01T00:00+23:59|true|null|[]|[1,"a",null]|[[1]]'
) | st.text(max_size=3).map(repr)
HOW = pieces("=|!=|<|>=|in|not in|has all|has phrase|contains|not like|like|is null|is not")
FILTERS = st.recursive(
    st.tuples(FIELD, HOW, VALUE).map(" ".join) | st.text(max_size=6),
    lambda inner: st.tuples(pieces("|not|("), inner, pieces("and|or|)|) or"), inner).map(" ".join),
    max_leaves=3,
)


@settings(max_examples=1500)
@given(FILTERS)
@example("(" * 5000)
@example("not " * 5000)
def test_filters(filled, text):
    with suppress(plait.InvalidInput):
        assert 0 <= filled["Docs"].count(parse_filter(text)) <= len(OBJECTS)


NAME = pieces(
    "bm25|hybrid|nearVector|nearObject|nearText|where|sort|groupBy|limit|offset|after|autocut|tenant|objectLimit|query|"
    "properties|vector|alpha|distance|certainty|id|beacon|concepts|path|operator|operands|valueInt|valueText|valueNumber|"
    "valueDate|valueBoolean|valueGeoRange|order|groups|objectsPerGroup|searches|targets|targetVectors|searchOperator"
)
ATOM = pieces(
    r'0|1|-1|0.5|1e999|99999999999999999999|"elm"|""|"\u0000"|"n"|"text"|"text^x"|["n"]|'
    r'["len(text)"]|["box","n"]|[]|[1, 0]|'
    r"[1e39, 0]|[1 0]|[0.5]|[[1, 0]]|null|true|$v|$none|"
    "Equal|And|Not|Like|IsNull|ContainsAny|GreaterThan|WithinGeoRange|desc"
)


def _named(values):
    return st.dictionaries(NAME, values, max_size=3).map(lambda own: ", ".join(f"{k}: {v}" for k, v in own.items()))


GRAPHQL_VALUE = st.recursive(
    ATOM, lambda inner: _named(inner).map("{{{}}}".format) | inner.map("[{}]".format), max_leaves=5
)
SOUND = [
    'bm25: {query: "elm", properties: ["text"], searchOperator: {operator: Or, minimumOrTokensMatch: 1}}, autocut: 1',
    'hybrid: {query: "elm", vector: [1, 0], alpha: 0.5, maxVectorDistance: 0.5}, limit: 1, offset: 1',
    'nearVector: {vector: [1, 0], certainty: 0.5}, groupBy: {path: ["n"], groups: 1, objectsPerGroup: 1}',
    'where: {operator: And, operands: [{path: ["n"], operator: Equal, valueInt: 1}]}, sort: {path: ["n"], order: desc}',
    'where: {path: ["text"], operator: Like, valueText: "elm"}, groupBy: ["n"]',
    'where: {path: ["at"], operator: GreaterThan, valueDate: "2020-01-01T00:00:00Z"}',
]


@st.composite
def mutated(draw):
    """A sound query with one or two values replaced."""
    text = draw(st.sampled_from(SOUND))
    for _ in range(draw(st.integers(1, 2))):
        if values := list(re.finditer(r'(?<=: )(?:"[^"]*"|\[[^]{]*]|[\w.]+)', text)):
            found = draw(st.sampled_from(values))
            text = text[: found.start()] + draw(GRAPHQL_VALUE) + text[found.end() :]
    return text


SELECTION = pieces(
    "text|n at box { n }|_additional { id vector distance explainScore group { hits { n } } }|...F|"
    "text { x }|meta { count }|"
    "n { mean median mode } text { topOccurrences(limit: $v) { value } }|"
    "groupedBy { value } at { minimum } ok { totalTrue }|"
    "a: text a: n|... on Docs @skip(if: $v) { n }|__typename|}"
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAME, inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=1500)
@given(pieces("Get|Aggregate"), mutated() | _named(GRAPHQL_VALUE), SELECTION, JSON)
def test_graphql(filled, root, arguments, selection, variable):
    query = f"query($v: X) {{ {root} {{ Docs({arguments}) {{ {selection} }} }} }} fragment F on Docs {{ ...F }}"
    catalog = Catalog(filled, Settings(filled.path, embedder=Embedders(None)))
    (reply,) = execute(catalog, [Posted(query, {"v": variable})])
    assert encode(reply) and reply.keys() & {"data", "errors"}


def test_an_inline_vector_means_what_a_variable_does(filled):
    catalog, wanted = Catalog(filled, Settings(filled.path)), "{ n _additional { score } }"
    texts = [
        f'query($v: X) {{ Get {{ Docs(hybrid: {{query: "vector: [1] w3", vector: {vector}}}) {wanted} }} }} # vector: ['
        for vector in ("$v", "[-0.25, 1e0]", "[-0.25 1,]")
    ]
    first, *others = execute(catalog, [Posted(text, {"v": [-0.25, 1]}) for text in texts])
    assert others == [first] * 2 and first["data"]["Get"]["Docs"][0]["n"] % 7 == 3


@settings(max_examples=400)
@given(st.data())
def test_segment_files(filled, tmp_path_factory, data):
    """Any change fails the checksum. A directory that was changed and sealed again either opens or is refused."""
    with filled["Docs"]._holdings.store.read() as reader:
        span, schema = reader.snapshot.segments[0].segment.span, reader.snapshot.schema
    folder, reseal = (
        shutil.copytree(filled.path / "segments", tmp_path_factory.mktemp("f") / "s"),
        data.draw(st.booleans()),
    )
    changed = bytearray((path := folder / (span.name + data.draw(pieces(".index|.vectors")))).read_bytes())
    sealed = len(changed) - container.SEAL.size
    payload, directory, _ = container.PLACES.unpack_from(changed, sealed - container.PLACES.size)
    changed[data.draw(st.integers(directory if reseal else payload, len(changed) - 1))] ^= data.draw(
        st.integers(1, 255)
    )
    if reseal:
        container.SEAL.pack_into(changed, sealed, xxhash.xxh3_64_intdigest(changed[payload:sealed]), container.MAGIC)
    path.write_bytes(changed)
    with suppress(plait.StorageError):
        Segment.open(folder, span, open_vectors(folder, span), schema)
        assert reseal
