"""A mistake gets an error that names it, and never an internal one."""

import http.client

import grpc
import pytest
from server_kit import EVERY_TYPE, EVERY_VALUE, beacon, message, properties, uid
from weaviate.classes.query import Rerank
from weaviate.exceptions import WeaviateBaseError
from weaviate.proto.v1 import batch_pb2, weaviate_pb2_grpc

from plait import limits

LOCAL = "text2vec-transformers"
WRONG = [None, True, -1, 10**30, 1e300, "", "x\0", [], [[]], {}, {"a": [None]}]


@pytest.mark.parametrize(
    ("definition", "named"),
    [
        ({"vectorizer": "text2vec-openai"}, "text2vec-openai"),
        ({"vectorConfig": {"a": {"vectorizer": {"multi2vec-clip": {}}}}}, "multi2vec-clip"),
        ({"moduleConfig": {LOCAL: {"inferenceUrl": "http://models.invalid"}}}, "inferenceUrl"),
        ({"moduleConfig": {LOCAL: {"model": "./folder"}}}, "model"),
        ({"moduleConfig": {LOCAL: {"vectorizeClassName": "no"}}}, "vectorizeClassName"),
        ({"moduleConfig": {LOCAL: {"properties": "title"}}}, "list of properties"),
        ({"vectorIndexConfig": {"multivector": {"enabled": True}}}, "multi-vector"),
        ({"vectorIndexConfig": {"hnsw": 1, "multivector": {"enabled": True}}}, "multi-vector"),
        ({"replicationConfig": {"factor": 3}}, "replication"),
        ({"properties": [{"name": "a", "dataType": ["text"], "tokenization": "kagome_ja"}]}, "kagome_ja"),
        ({"properties": properties(a="Absent")}, "Absent"),
    ],
)
def test_a_class_that_cannot_be_honoured(server, name, definition, named):
    reply = server.http.post("/v1/schema", json={"class": name, **definition})
    assert reply.status_code == 422 and named in message(reply)
    assert server.http.get(f"/v1/schema/{name}").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "status", "named"),
    [
        ("POST", "/v1/backups/filesystem", 422, "plait backup"),
        ("GET", "/v1/authz/roles", 422, "roles"),
        ("GET", "/v1/objects?include=featureProjection", 422, "featureProjection"),
        ("GET", "/v1/objects?limit=-1", 422, "limit"),
        ("GET", "/v1/objects/not-an-id", 422, "UUID"),
        ("POST", "/v1/objects", 400, "JSON"),
        ("GET", "/v1/absent", 404, "no such path"),
        ("GET", "/absent", 404, "Not Found"),
    ],
)
def test_paths(server, method, path, status, named):
    reply = server.http.request(method, path)
    assert reply.status_code == status and named in message(reply)


def test_searches_that_need_a_module(server, client, name):
    server.create(name, [{"text": "elm"}])
    collection = client.collections.use(name)
    for named, search in {
        "generative": lambda: collection.generate.bm25("elm", single_prompt="{text}"),
        "reranker": lambda: collection.query.bm25("elm", rerank=Rerank(prop="text")),
        "near_image": lambda: collection.query.near_image("AAAA"),
    }.items():
        with pytest.raises(WeaviateBaseError, match=f"plait does not support {named}"):
            search()


@pytest.mark.parametrize("path", ["/v1/batch/objects", "/api/collections"])
def test_a_body_that_is_too_large(server, path):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", path, headers={"Content-Length": str(limits.MAX_BODY_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
    chunks = (b" " * 2**20 for _ in range(limits.MAX_BODY_BYTES // 2**20 + 1))
    assert server.http.post(path, content=chunks, headers={"Content-Type": "application/json"}).status_code == 413


def test_a_date_has_no_hour_24(server, name):
    server.create(name, properties=properties(day="date"))
    reply = server.http.post("/v1/objects", json={"class": name, "properties": {"day": "2024-12-31T24:00:00Z"}})
    assert reply.status_code == 422 and "RFC3339" in message(reply)


def test_a_batch_that_is_too_large(server):
    count = limits.MAX_BATCH_ITEMS + 1
    assert "the limit is" in message(server.http.post("/v1/batch/objects", json={"objects": [{}] * count}))
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
        write = weaviate_pb2_grpc.WeaviateStub(channel).BatchObjects
        with pytest.raises(grpc.RpcError, match="the limit is"):
            write(batch_pb2.BatchObjectsRequest(objects=[{}] * count))
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            write(batch_pb2.BatchObjectsRequest(objects=[{"vector_bytes": bytes(limits.MAX_BODY_BYTES)}]))


def spoiled(value):
    """Copies of some JSON, each with one part replaced by a wrong value."""
    yield from WRONG
    if isinstance(value, dict):
        yield from (value | {key: other} for key, inner in value.items() for other in spoiled(inner))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in spoiled(value[0]))


def leaf(path, operator, value):
    return {"where": {"path": [path], "operator": operator, "valueText": value}}


SEARCHES = [
    {"bm25": {"query": "a", "properties": ["text"], "searchOperator": {"minimumOrTokensMatch": 2}}, "autocut": 1},
    {"hybrid": {"query": "a", "alpha": 0.5, "vector": [1, 2], "maxVectorDistance": 1}, "limit": 1, "offset": 1},
    {"nearVector": {"vectorPerTarget": {"default": [[1, 2]]}, "certainty": 0.5}},
    {"nearObject": {"id": uid(0)}, "groupBy": {"path": ["text"], "groups": 1, "objectsPerGroup": 1}},
    {"sort": [{"path": ["day"]}], "after": ""},
    *(leaf(path, "LessThan", value) for path, value in [("count", 1), ("day", EVERY_VALUE["day"]), ("len(text)", 1)]),
    leaf("_creationTimeUnix", "Equal", "1"),
    leaf("texts", "ContainsAny", ["a"]),
    leaf("text", "Like", "a*"),
    leaf("place", "WithinGeoRange", {"geoCoordinates": EVERY_VALUE["place"], "distance": {"max": 1}}),
]


def test_no_wrong_value_causes_an_internal_error(server, name):
    server.create(name, [EVERY_VALUE], [[1, 2]], properties=[*EVERY_TYPE, *properties(link=name)])
    link = {"from": f"{beacon(name, 0)['beacon']}/link", "to": beacon(name, 0)["beacon"]}
    new_class = {
        "class": name,
        "properties": [{"name": "a", "dataType": ["text"], "moduleConfig": {LOCAL: {"skip": True}}}],
        "vectorConfig": {"v": {"vectorizer": {LOCAL: {"properties": ["a"]}}, "vectorIndexConfig": {"ef": 1}}},
        "invertedIndexConfig": {"bm25": {"b": 1}, "stopwords": {"additions": ["a"]}},
        "objectTtlConfig": {"enabled": True, "defaultTtl": 100},
    }
    requests = [
        ("/v1/schema", new_class),
        ("/v1/objects", {"class": name, "id": uid(0), "vector": [1, 2], "properties": EVERY_VALUE}),
        ("/v1/batch/objects", {"objects": [{"class": name, "vectors": {"default": [1, 2]}, "tenant": ""}]}),
        ("/v1/batch/references", [link]),
        ("/v1/tokenize", {"text": "a", "tokenization": "word", "stopwords": {"preset": "en"}}),
        (f"/api/collections/{name}/search", {"query": "a", "vector": [1, 2], "limit": 1, "operator": 1, "where": None}),
    ]
    for path, body in requests:
        assert [wrong for wrong in spoiled(body) if server.http.post(path, json=wrong).status_code >= 500] == []
    for search in SEARCHES:
        declared, passed = " ".join(f"${key}: Any" for key in search), " ".join(f"{key}: ${key}" for key in search)
        query = f"query ({declared}) {{ Get {{ {name}({passed}) {{ text }} }} }}"
        assert "errors" not in server.graphql(query, **search)
        posts = ({"query": query, "variables": wrong} for wrong in spoiled(search))
        assert [post for post in posts if server.http.post("/v1/graphql", json=post).status_code >= 500] == []
