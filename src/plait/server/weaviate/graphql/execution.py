"""Run a document's queries. One that fails gives null and an error, and the others still answer."""

from typing import Any

from plait.errors import Error, InvalidInput, unsupported
from plait.limits import MAX_GRAPHQL_QUERIES
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.definitions import Shape
from plait.server.weaviate.graphql.aggregate import run_aggregate
from plait.server.weaviate.graphql.document import Selected, check_selection, merged, no_field, read_document
from plait.server.weaviate.graphql.get import run_get
from plait.server.weaviate.reads import Links
from plait.server.weaviate.tuning import Json

REFUSED = {"Explore": "Explore; search each class", "__schema": "introspection", "__type": "introspection"}


class Posted(Shape):
    query: str
    variables: Json | None = None
    operation_name: str | None = None


def execute(catalog: Catalog, posted: list[Posted]) -> list[Json]:
    replies, links, left = [], Links(), MAX_GRAPHQL_QUERIES
    for each in posted:
        reply: Json = {"data": {}}
        try:
            roots = merged(read_document(each.query, each.variables or {}, each.operation_name or None))
            _check(catalog, roots)
        except InvalidInput as error:
            roots, reply = [], {"errors": [_error(error, None)]}
        if (left := left - max(1, sum(len(root.fields) for root in roots))) < 0:
            raise InvalidInput(f"one request can hold {MAX_GRAPHQL_QUERIES} queries")
        replies.append(_run(catalog, roots, links) if roots else reply)
    return replies


def _error(error: Error, path: list[str] | None) -> Json:
    return {"message": str(error), "locations": [], "path": path}


def _check(catalog: Catalog, roots: list[Selected]) -> None:
    for root in roots:
        if root.name not in ("Get", "Aggregate"):
            raise unsupported(REFUSED[root.name]) if root.name in REFUSED else no_field(root, "WeaviateObj")
        check_selection(root, dict.fromkeys(field.name for field in root.fields))
        for field in merged(root.fields):
            if not catalog.resolve(field.name):
                raise no_field(field, f"{root.name}ObjectsObj")


def _run(catalog: Catalog, roots: list[Selected], links: Links) -> Json:
    data, errors = {root.key: dict[str, Any]() for root in roots}, []
    for root in roots:
        for field in merged(root.fields):
            try:
                found = run_get(catalog, field, links) if root.name == "Get" else run_aggregate(catalog, field)
            except Error as error:
                found = None
                errors.append(_error(error, [root.key, field.key]))
            data[root.key][field.key] = found
    return {"data": data, "errors": errors} if errors else {"data": data}
