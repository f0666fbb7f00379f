"""Every protocol, and the library, gives the ranking that the oracle works out."""

import json

import oracle
import pytest
from server_kit import articles, properties, uid
from weaviate.classes.query import BM25Operator, Filter, HybridFusion

import plait

OBJECTS, VECTORS = articles()
BY_ID = {uid(at): data for at, data in enumerate(OBJECTS)}
KEYWORDS = oracle.Keywords(BY_ID, dict.fromkeys(("title", "body"), plait.Text(analyzer="word")), "weaviate")
QUERY = [0.5, -1, 0.25, 2, 0, 1, -0.5, 0.125]
SIMILARITIES = oracle.similarities("cosine", dict(zip(BY_ID, VECTORS, strict=True)), QUERY)
RECENT = 'where: {path: ["year"], operator: GreaterThan, valueInt: 2004}'
LIMIT = 20


@pytest.fixture(scope="module")
def collection(server, client):
    server.create("Article", OBJECTS, VECTORS, properties=properties(title="text", body="text", year="int"))
    yield client.collections.use("Article")
    client.collections.delete("Article")


def from_grpc(result):
    return [(str(found.uuid), found.metadata.score) for found in result.objects]


def from_graphql(server, arguments, measure="score"):
    rows = server.get("Article", f"{arguments}, limit: {LIMIT}", f"_additional {{ id {measure} }}")
    return [(row["_additional"]["id"], float(row["_additional"][measure])) for row in rows]


def from_native(server, **search):
    hits = server.call("POST", "/api/collections/Article/search", search | {"limit": LIMIT})["hits"]
    return [(hit["id"], hit["score"]) for hit in hits]


def assert_all_rank(rankings, scores):
    best = [scores[key] for key in oracle.ranked(scores, LIMIT)]
    assert best
    for ranking in rankings:
        assert [key for key, _ in ranking] == [key for key, _ in rankings[0]]
        assert [score for _, score in ranking] == pytest.approx(best, abs=1e-6)
        assert [scores[key] for key, _ in ranking] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    ("query", "search_in", "operator"),
    [
        ("elm", [], "or"),
        ("the oak oak yew", [], "or"),
        ("ash fir", ["title^2.5", "body"], "or"),
        ("ash fir", [], "and"),
    ],
)
def test_keywords(server, collection, query, search_in, operator):
    joined = BM25Operator.and_() if operator == "and" else None
    grpc = collection.query.bm25(
        query, query_properties=search_in, operator=joined, limit=LIMIT, return_metadata=["score"]
    )
    given = f'query: "{query}", properties: {json.dumps(search_in)}, searchOperator: {{operator: {operator.title()}}}'
    rankings = [
        from_grpc(grpc),
        from_graphql(server, f"bm25: {{{given}}}"),
        from_native(server, mode="keyword", query=query, search_in=search_in, operator=operator),
    ]
    assert_all_rank(rankings, KEYWORDS.scores(query, search_in, operator))


def test_vectors_with_a_filter(server, collection):
    recent = Filter.by_property("year").greater_than(2004)
    grpc = collection.query.near_vector(QUERY, filters=recent, limit=LIMIT, return_metadata=["distance"])
    graphql = from_graphql(server, f"nearVector: {{vector: {QUERY}}}, {RECENT}", "certainty")
    rankings = [
        [(str(found.uuid), 1 - found.metadata.distance) for found in grpc.objects],
        [(key, 2 * certainty - 1) for key, certainty in graphql],
        from_native(server, mode="vector", vector=QUERY, where="year > 2004"),
    ]
    assert_all_rank(rankings, oracle.passing(SIMILARITIES, BY_ID, ("year", ">", 2004)))


@pytest.mark.parametrize("alpha", [0, 0.4, 1])
@pytest.mark.parametrize("fusion", ["ranked", "relative"])
def test_hybrid(server, collection, fusion, alpha):
    kind = HybridFusion.RANKED if fusion == "ranked" else HybridFusion.RELATIVE_SCORE
    grpc = collection.query.hybrid(
        "elm pine", vector=QUERY, alpha=alpha, fusion_type=kind, limit=LIMIT, return_metadata=["score"]
    )
    called = "rankedFusion" if fusion == "ranked" else "relativeScoreFusion"
    rankings = [
        from_grpc(grpc),
        from_graphql(server, f'hybrid: {{query: "elm pine", vector: {QUERY}, alpha: {alpha}, fusionType: {called}}}'),
        from_native(server, query="elm pine", vector=QUERY, alpha=alpha, fusion=fusion),
    ]
    assert_all_rank(rankings, oracle.fuse(KEYWORDS.scores("elm pine"), SIMILARITIES, alpha, fusion, 100))


def test_hybrid_has_weaviates_defaults(server, collection):
    rankings = [
        from_grpc(collection.query.hybrid("yew", vector=QUERY, limit=LIMIT, return_metadata=["score"])),
        from_graphql(server, f'hybrid: {{query: "yew", vector: {QUERY}}}'),
    ]
    assert_all_rank(rankings, oracle.fuse(KEYWORDS.scores("yew"), SIMILARITIES, 0.75, "relative", 100))
    assert (len(collection.query.fetch_objects().objects), len(server.get("Article"))) == (10, 100)


def test_listings_agree(server, collection):
    expected = sorted(BY_ID, key=lambda key: (-BY_ID[key]["year"], key))[5:25]
    rest = server.call("GET", "/v1/objects?class=Article&sort=year&order=desc&offset=5&limit=20")["objects"]
    graphql = server.get("Article", 'sort: {path: "year", order: desc}, offset: 5, limit: 20')
    native = server.call("GET", "/api/collections/Article/objects?sort=-year&offset=5&limit=20")
    for rows in (rest, [row["_additional"] for row in graphql], native):
        assert [row["id"] for row in rows] == expected


def test_a_class_opens_in_the_library_and_the_command_line(server, collection, cli):
    scores = KEYWORDS.scores("cedar birch")
    with plait.open(server.db) as db:
        oracle.assert_ranking(db["Article"].keyword("cedar birch"), scores, 10)
    shown = cli("search", "cedar birch", "--db", str(server.db), "-c", "Article", "--mode", "keyword", "--json").stdout
    assert [json.loads(line)["id"] for line in shown.splitlines()] == oracle.ranked(scores, 10)


def test_a_collection_of_the_library_is_served_for_reading(server, client):
    with plait.open(server.db) as db:
        notes = db.create("field notes")
        notes.add([{"id": "a", "Main text": "Cooking tofu", "n": 1}, {"id": "b", "Main text": "Violins", "n": 2}])
        served = client.collections.use("Field_notes")
        (found,) = served.query.bm25("cooked", return_metadata=["score"]).objects
        assert found.properties == {"main_text": "Cooking tofu", "n": 1, "plait_id": "a"}
        assert found.metadata.score == pytest.approx(notes.keyword("cooked")[0].score)
        assert served.query.fetch_object_by_id(found.uuid).properties == found.properties
        assert server.get("Field_notes", 'nearText: {concepts: "music"}, limit: 1', "plait_id") == [{"plait_id": "b"}]
        assert "only reads" in str(server.call("DELETE", f"/v1/objects/Field_notes/{found.uuid}", status=422))
        db.drop("field notes")
    assert not client.collections.exists("Field_notes")
