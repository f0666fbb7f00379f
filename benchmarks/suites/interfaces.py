"""Every kind of search through the library, gRPC, REST, GraphQL and the command line, at three sizes."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from weaviate.proto.v1 import search_get_pb2

import plait
from benchmarks import databases, machine
from benchmarks.inputs import QUESTIONS, Inputs, read_jsonl
from benchmarks.report import Report, progress
from benchmarks.suites.server.served import Server, serving
from benchmarks.timing import Pass, best_passes, pass_over
from plait.filters.parse import parse_filter

SIZES = (1000, 100_000, None)
QUERIES, COMMANDS = 100, 2
COMMAND = (sys.executable, "-m", "plait", "search", "--json")
INTERFACES = ("Library", "gRPC", "REST", "GraphQL", "Command, ms")
TEXT, BOTH = ("text",), ("title", "text")


class Feature(NamedTuple):
    mode: str = "keyword"
    options: dict[str, Any] = {}  # noqa: RUF012
    flags: tuple[str, ...] | None = ()  # None if the command lacks it
    in_weaviate: bool = False


FILTERED = {"where": "bucket < 10"}, ("--where", "bucket < 10"), True
PLAIN = {"keyword": Feature(in_weaviate=True)}
FEATURES = PLAIN | {
    "keyword, filtered": Feature("keyword", *FILTERED),
    "vector": Feature("vector", in_weaviate=True),
    "hybrid": Feature("hybrid", in_weaviate=True),
    "hybrid, filtered": Feature("hybrid", *FILTERED),
    '`operator="and"`': Feature(options={"operator": "and"}, flags=None),
    "`prefix`": Feature(options={"prefix": True}, flags=("--prefix",)),
    "`typos`": Feature(options={"typos": True}, flags=("--typos",)),
    "`highlight`": Feature(options={"highlight": True}, flags=("--highlight",)),
    "`explain`": Feature(options={"explain": True}, flags=("--explain",)),
    "`total`": Feature(options={"total": True}, flags=("--total",)),
    "`facets`": Feature(options={"facets": ["bucket"]}, flags=("--facet", "bucket")),
    "`group_by`": Feature(options={"group_by": "bucket"}, flags=("--group-by", "bucket")),
    "`sort`": Feature(options={"sort": ["bucket"]}, flags=("--sort", "bucket")),
}


def run(inputs: Inputs, report: Report) -> None:
    databases.compile_kernels()
    pairs = [(text, vector.tolist()) for text, vector in inputs.vector_set.pairs[:QUERIES]]
    by_settings, by_feature = [], []
    for size in SIZES:
        for fields, is_default in ((TEXT, False), (BOTH, False), (TEXT, True), (BOTH, True)):
            is_full = fields == BOTH and is_default
            folder = _folder(inputs, size, fields, is_default, is_full)
            with plait.open(folder) as db, serving(folder, workers=1) as server:
                count = f"{len(db[databases.NAME]):,}"
                progress(f"timing the interfaces on {count} objects")
                for name, feature in (FEATURES if is_full else PLAIN).items():
                    cells = _cells(db, server, feature, pairs)
                    if name in PLAIN:
                        by_settings.append((count, len(fields), "default" if is_default else "Lucene's", *cells))
                    else:
                        by_feature.append((name, count, *cells))
    report.note(
        f"Mean µs (p50, p99) for ten objects with their text, over the first {QUERIES} of {QUESTIONS}. The server's "
        "are round trips from one client on another core, with requests encoded beforehand. REST is the native API. "
        f"{inputs.caveat}"
    )
    report.table(("Keyword search: objects", "Fields", "Settings", *INTERFACES), by_settings)
    report.note("With two fields and default settings. Only the command has to embed its query.")
    report.table(("Search", "Objects", *INTERFACES), sorted(by_feature, key=lambda row: list(FEATURES).index(row[0])))


def _folder(inputs: Inputs, size: int | None, fields: tuple[str, ...], is_default: bool, is_full: bool) -> Path:
    if size is None and not is_default:
        return databases.whole_corpus(inputs, fields)[0]
    folder, passages = inputs.work.scratch("interfaces"), enumerate(islice(read_jsonl(inputs.corpus), size))
    objects = [{"id": row, "bucket": row % 100, **{name: own[name] for name in fields}} for row, own in passages]
    with plait.open(folder) as db, machine.running_on(machine.ALL_CORES):
        docs = db.create(
            databases.NAME,
            None if is_default else databases.like_lucene(fields),
            embedder="default" if is_full else None,
        )
        vectors = (inputs.vector_set if size else inputs.large_vector_set).vectors if is_full else None
        docs.add(objects, None if vectors is None else islice(cycle(vectors), len(objects)))
    return folder


def _cells(db: plait.Database, server: Server, feature: Feature, pairs: list) -> list[str]:
    with closing(HTTPConnection("127.0.0.1", server.port)) as http, machine.running_on(machine.OTHER_CORES):
        passes = {
            "Library": _library(db[databases.NAME], feature, pairs),
            "REST": _posted(http, f"/api/collections/{databases.NAME}/search", [_rest(feature, *p) for p in pairs]),
        }
        if feature.in_weaviate:
            passes["gRPC"] = _warmed(server.raw_search(), [_grpc(feature, *pair) for pair in pairs])
            passes["GraphQL"] = _posted(http, "/v1/graphql", [{"query": _graphql(feature, *pair)} for pair in pairs])
        cells = {name: own.cell() for name, own in best_passes(passes, enough=0.4).items()}
    if feature.flags is not None:
        command = [*COMMAND, "--db", db.path, "--mode", feature.mode, *feature.flags]
        run_once = pass_over(
            lambda text: subprocess.run([*command, text], check=True, capture_output=True), [pairs[0][0]]
        )
        cells["Command, ms"] = f"{min(run_once() for _ in range(COMMANDS)) / 1000:,.0f}"
    return [cells.get(name, "") for name in INTERFACES]


def _warmed(search: Callable, queries: list) -> Pass:
    """A slow feature gets one pass, which should not include loading its kernels."""
    search(queries[-1])
    return pass_over(search, queries)


def _library(docs: plait.Collection, feature: Feature, pairs: list) -> Pass:
    options = feature.options | (
        {"where": parse_filter(feature.options["where"])} if "where" in feature.options else {}
    )
    calls: dict[str, Callable] = {
        "keyword": lambda pair: docs.keyword(pair[0], **options),
        "vector": lambda pair: docs.nearest(pair[1], **options),
        "hybrid": lambda pair: docs.search(pair[0], vector=pair[1], **options),
    }
    return _warmed(calls[feature.mode], [(text, np.float32(vector)) for text, vector in pairs])


def _posted(connection: HTTPConnection, path: str, bodies: list[dict]) -> Pass:
    def post(body: bytes) -> None:
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        if b'"errors":' in (answer := reply.read()) or reply.status != 200:
            raise RuntimeError(f"the server refused {path}: {answer[:300]}")

    return _warmed(post, [json.dumps(body).encode() for body in bodies])


def _rest(feature: Feature, text: str, vector: list[float]) -> dict:
    sides = {"keyword": {"query": text}, "vector": {"vector": vector}, "hybrid": {"query": text, "vector": vector}}
    return {"mode": feature.mode, **sides[feature.mode], **feature.options}


def _grpc(feature: Feature, text: str, vector: list[float]) -> bytes:
    near = {"vectors": [{"vector_bytes": np.float32(vector).tobytes()}]}
    search = {
        "keyword": {"bm25_search": {"query": text}},
        "vector": {"near_vector": near},
        "hybrid": {"hybrid_search": {"query": text, "alpha": 0.5, **near}},
    }[feature.mode]
    if feature.options:
        search["filters"] = {"operator": "OPERATOR_LESS_THAN", "target": {"property": "bucket"}, "value_number": 10}
    wanted = {"metadata": {"uuid": True, "score": True}, "properties": {"return_all_nonref_properties": True}}
    return search_get_pb2.SearchRequest(collection=databases.NAME, limit=10, **wanted, **search).SerializeToString()


def _graphql(feature: Feature, text: str, vector: list[float]) -> str:
    search = {
        "keyword": f"bm25: {{query: {json.dumps(text)}}}",
        "vector": f"nearVector: {{vector: {vector}}}",
        "hybrid": f"hybrid: {{query: {json.dumps(text)}, vector: {vector}, alpha: 0.5}}",
    }[feature.mode]
    where = ', where: {path: ["bucket"], operator: LessThan, valueNumber: 10}' * bool(feature.options)
    return f"{{ Get {{ {databases.NAME.title()}(limit: 10, {search}{where}) {{ text _additional {{ id score }} }} }} }}"
