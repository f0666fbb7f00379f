"""Weaviate's v4 Python client, sync and async."""

import asyncio
import uuid
from datetime import datetime

import pytest
import weaviate
from server_kit import EVERY_TYPE, EVERY_VALUE, beacon, number_of, numbers, properties, uid
from weaviate.classes.config import Configure, DataType, Property, Tokenization
from weaviate.classes.data import DataObject, GeoCoordinate
from weaviate.classes.query import Filter, GroupBy, Metrics, Move, QueryReference, Sort, TargetVectors
from weaviate.classes.tenants import Tenant, TenantActivityStatus
from weaviate.exceptions import WeaviateBaseError

BOOKS = [
    {"title": "The Old Elm", "year": 1990, "tags": ["tree", "old"], "day": "1990-05-01T00:00:00Z", "read": True},
    {"title": "Elm and Oak", "year": 2001, "tags": ["tree"], "day": "2001-01-01T02:00:00+03:00", "read": False},
    {"title": "Oakland", "year": 2010, "tags": [], "read": True, "place": {"latitude": 37.8, "longitude": -122.3}},
    {"title": ""},
]
by = Filter.by_property


@pytest.fixture(scope="module")
def books(server, client):
    types = properties(title="text", year="int", tags="text[]", day="date", read="boolean", place="geoCoordinates")
    server.create("Book", BOOKS, [[1, 0], [1, 0.1], [0, 1], [-1, 0]], properties=types)
    yield client.collections.use("Book")
    client.collections.delete("Book")


def test_every_type_comes_back_on_every_protocol(server, client, name):
    server.create(name, [EVERY_VALUE], properties=EVERY_TYPE)
    collection = client.collections.use(name)
    found = collection.query.fetch_object_by_id(uid(0), return_properties=list(EVERY_VALUE)[:-2]).properties
    phone = found.pop("phone")
    assert (phone.international_formatted, phone.valid) == ("+31 20 123 4567", True)
    assert found == {key: EVERY_VALUE[key] for key in found} | {
        "day": datetime.fromisoformat(EVERY_VALUE["day"]),
        "days": [datetime.fromisoformat(EVERY_VALUE["days"][0])],
        "key": uuid.UUID(uid(7)),
        "keys": [uuid.UUID(uid(8))],
        "place": GeoCoordinate(latitude=52.5, longitude=13.25),
    }
    parts = {"place": "latitude longitude", "phone": "input defaultCountry", "box": "label sizes", "boxes": "label"}
    fields = " ".join(f"{key} {{ {parts[key]} }}" if key in parts else key for key in EVERY_VALUE)
    assert server.get(name, fields=fields) == [EVERY_VALUE]

    again = dict(collection.query.fetch_objects().objects[0].properties)
    assert (again["box"], again["boxes"], "photo" in again) == (EVERY_VALUE["box"], EVERY_VALUE["boxes"], False)
    del again["phone"], again["count"]  # the client sends an int as a float, and takes no phone number that it gave
    collection.data.insert_many([DataObject(again, uuid=uid(1))])
    assert collection.query.fetch_object_by_id(uid(1)).properties == again | {"phone": None, "count": None}


def test_auto_schema_infers_the_class_and_its_types(client, name):
    collection = client.collections.use(name)
    collection.data.insert({"Text": "tofu", "day": "2020-01-01T00:00:00Z", "box": {"n": 1}}, uuid=uid(0))
    collection.data.insert_many([{"text": "violin", "key": uid(5), "flags": [True], "box": {"more": "x"}}])
    config = collection.config.get()
    types = {each.name: each.data_type.value for each in config.properties}
    assert types == {"text": "text", "day": "date", "box": "object", "key": "uuid", "flags": "boolean[]"}
    nested = next(each.nested_properties for each in config.properties if each.name == "box")
    assert [(each.name, each.data_type.value) for each in nested] == [("n", "number"), ("more", "text")]
    assert numbers(collection.query.near_text("food", limit=1)) == [0]
    with pytest.raises(WeaviateBaseError, match="invalid date property 'day'"):
        collection.data.insert({"day": "soon"})


def test_keys_are_matched_whatever_their_case(server, name):
    given = {
        "Class": name,
        "Properties": [{"Name": "a", "datatype": ["int"]}],
        "invertedindexconfig": {"BM25": {"K1": 2}},
    }
    made = server.call("POST", "/v1/schema/", given)
    assert (made["properties"][0]["dataType"], made["invertedIndexConfig"]["bm25"]["k1"]) == (["int"], 2)
    assert server.call("POST", f"/v1/schema/{name}/properties", {"NAME": "b", "DataType": ["int"]})["name"] == "b"
    assert server.call("POST", "/v1/objects", {"CLASS": name, "Properties": {"a": 1}})["properties"] == {"a": 1}


def test_one_object_through_its_life(server, client, name):
    server.create(name)
    data, read = (collection := client.collections.use(name)).data, collection.query.fetch_object_by_id
    data.insert({"a": "x", "b": "y"}, uuid=uid(0), vector=[1, 2])
    created = read(uid(0)).metadata.creation_time
    with pytest.raises(WeaviateBaseError, match="already exists"):
        data.insert({}, uuid=uid(0))
    data.update(uid(0), {"a": "z"})
    found = read(uid(0), include_vector=True)
    assert (found.properties, found.vector) == ({"a": "z", "b": "y"}, {"default": [1, 2]})
    data.replace(uid(0), {"b": "w"})
    found = read(uid(0), include_vector=True)
    assert (found.properties, found.vector, found.metadata.creation_time) == ({"a": None, "b": "w"}, {}, created)
    assert [data.delete_by_id(uid(0)), data.exists(uid(0)), data.delete_by_id(uid(0))] == [True, False, False]


@pytest.mark.parametrize("mode", ["dynamic", "fixed_size", "rate_limit", "stream"])
def test_each_batch_mode_stores_all_but_the_bad_objects(server, client, name, mode):
    server.create(name, properties=properties(n="int", link=name))
    collection = client.collections.use(name)
    with getattr(collection.batch, mode)(*{"fixed_size": [7], "rate_limit": [60_000]}.get(mode, [])) as batch:
        for at in range(30):
            batch.add_object({"n": "x" if at == 5 else at}, uuid=uid(at), vector=[1] * (3 if at == 29 else 2))
        batch.add_reference(uid(0), "link", uid(1))
    assert sorted(number_of(each.object_.uuid) for each in collection.batch.failed_objects) == [5, 29]
    assert [found.properties["n"] for found in collection.iterator(cache_size=8)] == [n for n in range(29) if n != 5]
    assert numbers(collection.query.fetch_objects(filters=Filter.by_ref("link").by_id().equal(uid(1)))) == [0]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (by("title").equal("ELM the"), [0, 1]),
        (by("title").not_equal("old elm"), [1, 2, 3]),
        (by("title").like("oak*"), [1, 2]),
        (by("title").is_none(True), [3]),
        (by("title", length=True).equal(7), [2]),
        (by("year").greater_or_equal(2001) & by("read").equal(True), [2]),
        (by("year").less_than(2000) | Filter.by_id().equal(uid(3)), [0, 3]),
        (Filter.not_(by("year").equal(2001)), [0, 2, 3]),
        (by("tags").contains_all(["tree", "old"]), [0]),
        (by("tags").contains_none(["old"]), [1, 2, 3]),
        (by("tags").is_none(True), [2, 3]),
        (by("day").less_than(datetime.fromisoformat("2001-01-01T00:00:00Z")), [0, 1]),
        (by("place").within_geo_range(GeoCoordinate(latitude=37.8, longitude=-122.2), 9000), [2]),
        (by("place").within_geo_range(GeoCoordinate(latitude=37.8, longitude=-122.2), 8000), []),
        (Filter.by_creation_time().greater_than(datetime.fromisoformat("2001-01-01T00:00:00Z")), [0, 1, 2, 3]),
    ],
)
def test_filters(books, where, expected):
    assert numbers(books.query.fetch_objects(filters=where)) == expected
    assert books.data.delete_many(where, dry_run=True).matches == len(expected)


def test_sorting_cursors_autocut_and_groups(books):
    query = books.query
    assert numbers(query.fetch_objects(sort=Sort.by_property("read", False).by_property("year", False))) == [2, 0, 1, 3]
    assert numbers(query.fetch_objects(after=uid(1), limit=1)) == [2]
    assert numbers(query.near_vector([1, -1], auto_limit=1)) == [0, 1]
    assert numbers(query.near_object(uid(2), distance=0.95)) == [2, 1]
    groups = query.near_vector([1, 0], group_by=GroupBy(prop="tags", number_of_groups=5, objects_per_group=5)).groups
    assert {tag: numbers(group) for tag, group in groups.items()} == {"tree": [0, 1], "old": [0]}


def test_aggregates(books):
    asked = [Metrics("year").integer(), Metrics("tags").text(), Metrics("read").boolean()]
    found = books.aggregate.over_all(return_metrics=asked)
    year, tags, read = (found.properties[key] for key in ("year", "tags", "read"))
    assert (found.total_count, year.count, year.sum_, year.median, year.maximum) == (4, 3, 6001, 2001, 2010)
    assert [(top.value, top.count) for top in tags.top_occurrences] == [("tree", 2), ("old", 1)]
    assert (read.total_true, read.percentage_false) == (2, 1 / 3)
    groups = books.aggregate.near_vector([1, 0], object_limit=2, group_by="tags").groups
    assert [(group.grouped_by.value, group.total_count) for group in groups] == [("tree", 2), ("old", 1)]


def test_explanations(books):
    keyword = books.query.bm25("old", query_properties=["title"], return_metadata=["explain_score"]).objects[0]
    assert keyword.metadata.explain_score == ", BM25F_old_frequency:1, BM25F_old_propLength:3"
    hybrid = books.query.hybrid("oakland", vector=[0, 1], return_metadata=["explain_score"]).objects[0]
    vector_part = f"(Result Set vector,hybridVector) Document {uid(2)}: original score 1, normalized score: 0.75"
    assert hybrid.metadata.explain_score.endswith(f"normalized score: 0.25 - \nHybrid {vector_part}")


def test_named_vectors(client, name):
    spaces = [
        Configure.Vectors.self_provided(name="own"),
        Configure.Vectors.text2vec_transformers(name="meaning", source_properties=["a"]),
    ]
    collection = client.collections.create(name, vector_config=spaces)
    rows = [("tofu", "violin", [1, 0]), ("violin", "tofu", [0, 1])]
    collection.data.insert_many(
        [DataObject({"a": a, "b": b}, uid(at), {"own": own}) for at, (a, b, own) in enumerate(rows)]
    )
    query = collection.query
    assert numbers(query.near_text("food", target_vector="meaning")) == [0, 1]
    assert numbers(query.near_text("food", target_vector="meaning", move_to=Move(1, objects=uid(1)))) == [1, 0]
    vectors = query.fetch_object_by_id(uid(0), include_vector=True).vector | {"own": [0, 1]}
    for weights, order in (({"own": 9, "meaning": 1}, [1, 0]), ({"own": 0.1, "meaning": 9}, [0, 1])):
        assert numbers(query.near_vector(vectors, target_vector=TargetVectors.manual_weights(weights))) == order
    with pytest.raises(WeaviateBaseError, match="several vectors"):
        query.near_text("food")


def test_references_and_aliases(server, client, name):
    server.create(name, [{"n": 0, "link": [beacon(name, 2)]}, {"n": 1}, {"n": 2}])
    client.alias.create(alias_name=f"{name}Alias", target_collection=name)
    collection = client.collections.use(f"{name}Alias")

    def linked():
        found = collection.query.fetch_object_by_id(uid(0), return_references=QueryReference(link_on="link"))
        return [each.properties["n"] for each in found.references["link"].objects]

    collection.data.reference_add(uid(0), "link", uid(1))
    assert linked() == [2, 1]
    assert numbers(collection.query.fetch_objects(filters=Filter.by_ref_count("link").equal(2))) == [0]
    collection.data.delete_by_id(uid(2))
    assert linked() == [1]
    collection.data.reference_replace(uid(0), "link", [uid(0)])
    assert linked() == [0]
    assert client.alias.delete(alias_name=f"{name}Alias") and not client.alias.exists(alias_name=f"{name}Alias")


def test_tenants_keep_apart(server, client, name):
    server.create(name, multiTenancyConfig={"enabled": True})
    server.create(f"{name}Other", multiTenancyConfig={"enabled": True})
    collection = client.collections.use(name)
    collection.tenants.create(["ann", "bob"])
    ann, bob = map(collection.with_tenant, ("ann", "bob"))
    ann.data.insert({"text": "elm"}, uuid=uid(0))
    assert [numbers(each.query.bm25("elm")) for each in (ann, bob)] == [[0], []]
    assert [found["class"] for found in server.call("GET", "/v1/objects?tenant=ann")["objects"]].count(name) == 1
    collection.tenants.update(Tenant(name="ann", activity_status=TenantActivityStatus.INACTIVE))
    for asked, reason in ((ann, "not active"), (collection.with_tenant("cy"), "not found"), (collection, "without")):
        with pytest.raises(WeaviateBaseError, match=reason):
            asked.query.bm25("elm")
    collection.tenants.remove("ann")
    collection.tenants.create("ann")
    assert len(ann) == 0


@pytest.mark.parametrize("tokenization", [Tokenization.GSE, Tokenization.GSE_CH])
def test_chinese_is_split_into_words(client, name, tokenization):
    text = Property(name="text", data_type=DataType.TEXT, tokenization=tokenization)
    collection = client.collections.create(name, properties=[text], vector_config=Configure.Vectors.self_provided())
    texts = ["我们在北京大学学习", "今天天气很好", "大家学得很快"]
    collection.data.insert_many([DataObject({"text": text}, uid(at)) for at, text in enumerate(texts)])
    assert [numbers(collection.query.bm25(word))[0] for word in ("大学", "天气", "大家")] == [0, 1, 2]


def test_the_async_client(server, name):
    async def program():
        async with weaviate.use_async_with_local(**server.connection()) as client:
            collection = await client.collections.create(name, vector_config=Configure.Vectors.self_provided())
            inserts = (collection.data.insert({f"p{at}": "elm"}, uuid=uid(at), vector=[1, at]) for at in range(8))
            await asyncio.gather(*inserts)
            async with collection.batch.stream() as batch:
                await batch.add_object({"p0": "oak"}, uuid=uid(8), vector=[-1, 0])
            found = await asyncio.gather(collection.query.bm25("oak"), collection.query.hybrid("elm", vector=[1, 0]))
            return list(map(numbers, found)), [number_of(each.uuid) async for each in collection.iterator()]

    (keyword, hybrid), listed = asyncio.run(program())
    assert (keyword, hybrid, listed) == ([8], list(range(9)), list(range(9)))
