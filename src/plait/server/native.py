"""The library's own calls as JSON, under /api. FastAPI describes them at /openapi.json."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field

from plait.collection import Collection
from plait.database import Database
from plait.errors import InvalidInput, shown
from plait.filters.expression import Filter
from plait.filters.parse import parse_filter
from plait.limits import MAX_BATCH_ITEMS, MAX_GRAPHQL_LENGTH
from plait.schema import DECLARED, Text, kind_of
from plait.server.weaviate.rest.routing import encode


async def _only_known_parameters(request: Request) -> None:
    """FastAPI would ignore the others, and a mistyped deletion could take more than was meant."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params.keys() - known:
        raise InvalidInput(f"this call has no parameter {shown(name)}")


router = APIRouter(prefix="/api/collections", dependencies=[Depends(_only_known_parameters)])

MAX_RERANK_DEPTH = 1000  # a cross-encoder runs once for each result
TYPES = {kind_of(field): declaration for declaration, field in DECLARED.items()}
Vector = list[float] | dict[str, list[float] | None]
Where = Annotated[
    str | None, Field(max_length=MAX_GRAPHQL_LENGTH, description='Such as: year > 2020 and shop = "north"')
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewField(Body):
    type: Literal["text", "keyword", "int", "number", "bool", "datetime", "object"]
    weight: float = 1
    analyzer: str = "standard"
    language: str = "english"

    def declaration(self) -> object:
        if self.type != "text" and self.model_fields_set != {"type"}:
            raise InvalidInput("only a text field takes a weight, an analyzer or a language")
        return Text(self.weight, self.analyzer, self.language) if self.type == "text" else TYPES[self.type]


class NewCollection(Body):
    name: str
    fields: dict[str, NewField] = {}
    embedder: Literal["default"] | None = Field("default", description="The server's model, or null for none.")
    embed: list[str] | None = None
    distance: str = "cosine"
    scoring: Literal["bm25f", "weaviate"] = "bm25f"
    k1: float = 1.2
    b: float = 0.75
    language: str = "english"
    synonyms: list[list[str]] | dict[str, list[str]] | None = None


class Objects(Body):
    objects: list[dict[str, Any]] = Field(max_length=MAX_BATCH_ITEMS)
    vectors: list[Vector | None] | None = None
    replace: Where = None


class Changes(Body):
    id: str
    changes: dict[str, Any] = {}
    vector: Vector | None = None


class Search(Body):
    """Options that are left out have the library's defaults."""

    query: str = ""
    vector: Vector | None = None
    mode: Literal["hybrid", "keyword", "vector"] = "hybrid"
    where: Where = None
    limit: int = 10
    offset: int = 0
    alpha: float = 0.5
    fusion: Literal["auto", "cross", "relative", "ranked"] = "auto"
    search_in: list[str] | None = None
    operator: str | int = "or"
    algorithm: str = "auto"
    phrases: list[str] = []
    prefix: bool = False
    typos: bool | int = False
    using: list[str] | dict[str, float] | None = None
    combine: str = "minimum"
    exact: bool = False
    max_distance: float | None = None
    autocut: int | None = None
    select: list[str] | None = None
    group_by: str | None = None
    group_size: int = 1
    diversity: float = 0
    rerank: bool = Field(False, description="With the default cross-encoder, on a server started with --allow-rerank.")
    rerank_depth: int = Field(100, le=MAX_RERANK_DEPTH)
    explain: bool = False
    with_vectors: bool = False
    highlight: bool | list[str] = False
    total: bool = False
    facets: list[str] | None = None
    sort: list[str] | None = None


class Hit(BaseModel):
    id: str
    score: float
    keyword_score: float | None
    distance: float | None
    data: dict[str, Any]
    explanation: dict[str, Any] | None
    vector: Vector | None
    group: Any
    highlights: dict[str, dict[str, Any]] | None


class Found(BaseModel):
    hits: list[Hit]
    stats: dict[str, int]
    total: int | None
    facets: dict[str, list[tuple[Any, int]]] | None


VECTOR_OPTIONS = {"using", "combine", "exact", "max_distance"}
KEYWORD_OPTIONS = {"search_in", "operator", "algorithm", "phrases", "prefix", "typos"}
NOT_FOR = {"keyword": {"vector", "alpha", "fusion", *VECTOR_OPTIONS}, "vector": {"alpha", "fusion", *KEYWORD_OPTIONS}}


async def _database(request: Request) -> Database:
    return request.app.state.catalog.db  # type: ignore[no-any-return]


Db = Annotated[Database, Depends(_database)]


def _json(value: object) -> Response:
    return Response(encode(value), media_type="application/json")


def _filter(text: str | None) -> Filter | None:
    return None if text is None else parse_filter(text)


@router.get("")
def list_collections(db: Db) -> list[str]:
    return db.names()


@router.post("", response_model=dict[str, Any])
def create_collection(body: NewCollection, db: Db, request: Request) -> Response:
    fields = {name: field.declaration() for name, field in body.fields.items()}
    embedder = body.embedder and request.app.state.catalog.settings.embedder.local
    if body.embedder and not embedder and "embedder" in body.model_fields_set:
        raise InvalidInput("this server was started with --embedder none")
    settings = body.model_dump(include={"embed", "distance", "scoring", "k1", "b", "language", "synonyms"})
    return _json(db.create(body.name, fields, embedder=embedder, **settings).info())


@router.post("/{name:path}/search", response_model=Found)
def search(name: str, body: Search, db: Db, request: Request) -> Response:
    if body.rerank and not request.app.state.catalog.settings.allow_rerank:
        raise InvalidInput("rerank needs a server that was started with --allow-rerank")
    options = {option: getattr(body, option) for option in body.model_fields_set - {"query", "mode"}}
    for option in options.keys() & NOT_FOR.get(body.mode, ()):
        raise InvalidInput(f"{option} does not apply to a {body.mode} search")
    options["where"], collection = _filter(body.where), db[name]
    if body.mode == "vector":
        if body.query and body.vector is not None:
            raise InvalidInput("a vector search takes a query or a vector, not both")
        hits = collection.nearest(options.pop("vector", None) or body.query, **options)
    else:
        hits = (Collection.search if body.mode == "hybrid" else Collection.keyword)(collection, body.query, **options)
    listed = [
        replace(hit, highlights=hit.highlights and {n: s.as_dict() for n, s in hit.highlights.items()}) for hit in hits
    ]
    facets = {field: list(counts.items()) for field, counts in hits.facets.items()} if hits.facets else None
    return _json({"hits": listed, "stats": hits.stats, "total": hits.total, "facets": facets})


@router.post("/{name:path}/objects", response_model=list[str])
def add_objects(name: str, body: Objects, db: Db) -> Response:
    """Store all of the objects or none, and give their ids."""
    return _json(db[name].add(body.objects, body.vectors, replace=_filter(body.replace), progress=False))


@router.patch("/{name:path}/objects", status_code=204)
def update_object(name: str, body: Changes, db: Db) -> None:
    db[name].update(body.id, body.changes, body.vector)


@router.get("/{name:path}/objects", response_model=list[dict[str, Any]])
def get_objects(
    name: str,
    db: Db,
    id: Annotated[list[str] | None, Query()] = None,
    where: str | None = None,
    sort: Annotated[list[str] | None, Query()] = None,
    limit: int = 10,
    offset: int = 0,
) -> Response:
    """The objects with these ids, or else a page of those that pass the filter."""
    if id and (where or sort):
        raise InvalidInput("ids take no filter and no order")
    if id:
        return _json(list(db[name].get_many(id).values()))
    return _json([hit.data for hit in db[name].fetch(where=_filter(where), sort=sort, limit=limit, offset=offset)])


@router.delete("/{name:path}/objects")
def delete_objects(name: str, db: Db, id: Annotated[list[str] | None, Query()] = None, where: str | None = None) -> int:
    """Delete by id or by filter, and give the number deleted."""
    return db[name].delete(id, where=_filter(where))


@router.get("/{name:path}", response_model=dict[str, Any])
def describe_collection(name: str, db: Db) -> Response:
    return _json(db[name].info())


@router.delete("/{name:path}", status_code=204)
def drop_collection(name: str, db: Db) -> None:
    db.drop(name)
