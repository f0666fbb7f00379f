"""Programs for Weaviate's v3 client. Run as `v3.py URL PROGRAM [ARGUMENT ...]`; each prints what it saw as JSON."""

import json
import sys
from pathlib import Path

import weaviate
from weaviate.gql.get import HybridFusion

client = weaviate.Client(sys.argv[1])


def uid(number):
    return f"00000000-0000-0000-0000-{number + 1:012x}"


def rows(query):
    reply = query.do()
    return reply.get("errors") or next(iter(next(iter(reply["data"].values())).values()))


def quiz(path):
    """As in Weaviate's tutorials: the vectorizer is the server's default, and the properties are inferred."""
    client.schema.delete_class("JeopardyQuestion")
    client.schema.create_class({"class": "JeopardyQuestion"})
    with client.batch(batch_size=100) as batch:
        for row in json.loads(Path(path).read_text()):
            batch.add_data_object({"question": row["Question"], "answer": row["Answer"]}, "JeopardyQuestion")

    def questions():
        return client.query.get("JeopardyQuestion", ["question", "answer"])

    return {
        "count": rows(client.query.aggregate("JeopardyQuestion").with_meta_count())[0]["meta"]["count"],
        "hybrid": rows(questions().with_hybrid(query="food", alpha=0.5).with_limit(5)),
        "bm25": rows(questions().with_bm25(query="food")),
        "near": rows(questions().with_near_text({"concepts": ["food"]})),
    }


def fill_shop():
    maker = {"class": "OldMaker", "vectorizer": "none", "properties": [{"name": "name", "dataType": ["string"]}]}
    types = {"name": "text", "kind": "text", "price": "int", "maker": "OldMaker"}
    properties = [{"name": name, "dataType": [kind]} for name, kind in types.items()]
    client.schema.create({"classes": [{"class": "OldItem", "vectorizer": "none", "properties": properties}, maker]})
    client.data_object.create({"name": "Acme"}, "OldMaker", uid(9))
    items = [("green tea", "drink", 3), ("black tea leaves", "drink", 5), ("rye bread", "food", 4)]
    with client.batch(batch_size=2, dynamic=True, num_workers=2) as batch:
        for at, (name, kind, price) in enumerate(items):
            batch.add_data_object({"name": name, "kind": kind, "price": price}, "OldItem", uid(at), [1, at])
    with client.batch as batch:
        batch.add_reference(uid(0), "OldItem", "maker", uid(9), "OldMaker")
    client.data_object.reference.add(uid(1), "maker", uid(9), from_class_name="OldItem", to_class_name="OldMaker")


def shop():
    fill_shop()

    def items(*more):
        return client.query.get("OldItem", ["name", *more])

    def names(query):
        return [row["name"] for row in rows(query)]

    cheap = {"path": ["price"], "operator": "LessThan", "valueInt": 5}
    tea = {"path": ["name"], "operator": "ContainsAny", "valueTextArray": ["tea", "milk"]}
    by_acme = {"path": ["maker", "OldMaker", "name"], "operator": "Equal", "valueString": "Acme"}
    ranked = items().with_hybrid("bread", 0.5, [1.0, 0.0], ["name^2"], HybridFusion.RANKED)
    groups = items("_additional { group { count groupedBy { value } hits { price } } }").with_group_by(["kind"], 2, 5)
    prices = client.query.aggregate("OldItem").with_fields("groupedBy { value } price { mean maximum }")
    seen = {
        "ready": [client.is_ready(), client.is_live(), weaviate.__version__[:4]],
        "and": names(items().with_where({"operator": "And", "operands": [cheap, tea]})),
        "through": names(items().with_where(by_acme)),
        "linked": rows(items("maker { ... on OldMaker { name } }").with_limit(1)),
        "sorted": names(items().with_sort({"path": ["price"], "order": "desc"}).with_offset(1)),
        "after": names(items().with_after(uid(0)).with_limit(1)),
        "certain": names(items().with_near_vector({"vector": [1, 2], "certainty": 0.9})),
        "object": rows(items().with_near_object({"id": uid(1)}).with_additional(["id", "vector"]).with_limit(1)),
        "ranked": rows(ranked.with_additional("score").with_limit(1)),
        "groups": [row["_additional"]["group"] for row in rows(groups.with_near_vector({"vector": [1, 0]}))],
        "prices": rows(prices.with_group_by_filter(["kind"])),
        "several": client.query.multi_get([items().with_limit(1).with_alias(key) for key in "ab"]).do()["data"],
        "generate": rows(items().with_generate(single_prompt="{name}"))[0]["message"],
    }
    client.data_object.update({"price": 9}, "OldItem", uid(2))
    seen["updated"] = client.data_object.get_by_id(uid(2), class_name="OldItem")["properties"]
    client.data_object.replace({"name": "bun"}, "OldItem", uid(2))
    seen["replaced"] = client.data_object.get_by_id(uid(2), class_name="OldItem")["properties"]
    seen["valid"] = [client.data_object.validate({"price": price}, "OldItem")["valid"] for price in (1, "one")]
    client.schema.update_config("OldItem", {"invertedIndexConfig": {"bm25": {"k1": 2.0}}})
    seen["k1"] = client.schema.get("OldItem")["invertedIndexConfig"]["bm25"]["k1"]
    seen["deleted"] = client.batch.delete_objects("OldItem", tea)["results"]["successful"]
    client.data_object.delete(uid(2), "OldItem")
    seen["left"] = [
        client.data_object.exists(uid(2), "OldItem"),
        client.data_object.get(class_name="OldItem")["objects"],
    ]
    return seen


print(json.dumps({"quiz": quiz, "shop": shop}[sys.argv[2]](*sys.argv[3:])))
