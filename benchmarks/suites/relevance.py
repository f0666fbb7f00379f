"""nDCG@10 of each kind of search and of the peers' defaults, and how often a known item comes first."""

import csv
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import plait
from benchmarks import machine, truth
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.report import Report, Unavailable, progress

ENGLISH = ("scifact", "cranfield", "cacm")
CHINESE = "cmrc2018"  # kept out of the mean: the default model is English
DEFAULT, KEYWORD, VECTOR = "plait", "plait, `keyword`", "plait, `nearest`"
WEAVIATE = {"relative": "Weaviate's defaults", "ranked": "Weaviate, `rankedFusion`"}
RECALLS, KNOWN_ITEMS = (10, 100), 200
CREDITS = (
    "SciFact (Wadden et al., 2020), Cranfield (Cleverdon et al., 1966), CACM (Fox and Salton, 1983) "
    "and CMRC 2018 (Cui et al., 2019)"
)

Method = Callable[[str, np.ndarray], list[str]]  # from a query and its vector to ids


def run(inputs: Inputs, report: Report) -> None:
    if inputs.data is None:
        raise Unavailable("relevance needs judged queries, which a corpus cannot supply; pass --data")
    folders = {name: inputs.data / "eval" / name for name in (*ENGLISH, CHINESE)}
    if missing := [str(folder) for folder in folders.values() if not folder.is_dir()]:
        raise Unavailable(f"these relevance sets are missing: {', '.join(missing)}")
    scores, known = {}, Counter[tuple[str, str]]()
    # Nothing is timed here, so the model may have every core.
    with machine.running_on(machine.ALL_CORES), plait.open(inputs.work.scratch("relevance")) as db:
        for name, folder in folders.items():
            progress(f"indexing and searching {name}")
            docs = db.create(name)
            docs.add(
                {key: own[key] for key in ("id", "title", "text")} for own in read_jsonl(folder / "corpus.jsonl.gz")
            )
            scores[name] = _evaluate(docs, _methods(db, docs) | _lance(docs, inputs.work.scratch("lance")), folder)
            known.update(_known_items(docs) if name in ENGLISH else {})
    report.figures |= {"scores": scores, "known_items": {" ".join(key): count for key, count in known.items()}}
    _tabulate(scores, report)
    _tabulate_known_items(known, report)


def _ids(search: Callable[..., plait.Results], *query: Any, **options: Any) -> list[str]:
    return [hit.id for hit in search(*query, limit=max(RECALLS), select=(), **options)]


def _hybrid(docs: plait.Collection, text: str, vector: np.ndarray, **options: Any) -> list[str]:
    return _ids(docs.search, text, vector=vector, **options)


def _methods(db: plait.Database, docs: plait.Collection) -> dict[str, Method]:
    """The peers keep one vector for an object, so they are compared with a plait that does too."""
    objects, vectors = zip(
        *((data, v if v is None else np.array(v)) for data, v in docs.scan_with_vectors()), strict=True
    )
    words = dict.fromkeys(("title", "text"), plait.Text(analyzer="word"))
    single, weaviate = db.create(f"{docs.name} single"), db.create(f"{docs.name} weaviate", words, scoring="weaviate")
    for copy in (single, weaviate):
        copy.add(objects, vectors)
    return {
        DEFAULT: partial(_hybrid, docs),
        KEYWORD: lambda text, _: _ids(docs.keyword, text),
        VECTOR: lambda _, vector: _ids(docs.nearest, vector),
        **{f"plait, `{name}`": partial(_hybrid, docs, fusion=name) for name in ("cross", "relative", "ranked")},
        "plait, one vector each": partial(_hybrid, single),
        **{label: partial(_hybrid, weaviate, fusion=name, alpha=0.75) for name, label in WEAVIATE.items()},
    }


def _lance(docs: plait.Collection, folder: Path) -> dict[str, Method]:
    try:
        import lancedb
        from lancedb.index import FTS
    except ModuleNotFoundError as error:
        raise Unavailable(f"the peer package {error.name} is not installed") from error
    held = ((data, vector) for data, vector in docs.scan_with_vectors() if vector is not None)
    rows = [{"id": data["id"], "text": f"{data['title']}\n{data['text']}", "vector": v.tolist()} for data, v in held]
    table = lancedb.connect(folder).create_table("docs", rows)
    table.create_index("text", config=FTS())

    def search(text: str, vector: np.ndarray) -> list[str]:
        query = table.search(query_type="hybrid").vector(vector).text(text.replace('"', " "))  # quotes are its syntax
        return query.select(["id"]).limit(max(RECALLS)).to_arrow()["id"].to_pylist()

    return {f"LanceDB {lancedb.__version__}": search}


def _evaluate(docs: plait.Collection, methods: dict[str, Method], folder: Path) -> dict[str, dict[str, float]]:
    gains = _judgments(folder / "qrels.tsv")
    queries = [query for query in read_jsonl(folder / "queries.jsonl") if query["id"] in gains]
    vectors, scores = docs.embed([query["text"] for query in queries]), {}
    for name, method in methods.items():
        found = [(method(query["text"], v), gains[query["id"]]) for query, v in zip(queries, vectors, strict=True)]
        scores[name] = {"ndcg": fmean(truth.ndcg(*pair) for pair in found)}
        scores[name] |= {
            f"recall@{k}": fmean(len(own.keys() & ids[:k]) / len(own) for ids, own in found) for k in RECALLS
        }
    return scores


def _judgments(path: Path) -> dict[str, dict[str, float]]:
    gains: dict[str, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            gains[row["query-id"]][row["corpus-id"]] = float(row["score"])
    return dict(gains)


def _known_items(docs: plait.Collection) -> Counter[tuple[str, str]]:
    """Ask for an object by its title, or by a word or an identifier that no other object has."""
    rng, objects, counts = random.Random(1), list(docs.scan()), Counter[tuple[str, str]]()
    words = {data["id"]: sorted(set(re.findall(r"\w[\w-]{3,}", f"{data['title']} {data['text']}"))) for data in objects}
    holders = Counter(word for own in words.values() for word in set(map(str.lower, own)))
    unique = [(word, key) for key, own in words.items() for word in own if holders[word.lower()] == 1]
    kinds = {
        "Exact titles": [(data["title"], data["id"]) for data in objects if data["title"]],
        "Rare words and names": [pair for pair in unique if pair[0].isalpha()],
        "Identifiers": [pair for pair in unique if not pair[0].isalpha()],
    }
    for kind, pairs in kinds.items():
        for text, key in rng.sample(pairs, KNOWN_ITEMS):
            counts[kind, "asked"] += 1
            searches = {"keyword": docs.keyword, "cross": partial(docs.search, fusion="cross"), "auto": docs.search}
            for name, search in searches.items():
                counts[kind, name] += [hit.id for hit in search(text, limit=1, select=())] == [key]
    return counts


def _tabulate(scores: dict[str, dict[str, dict[str, float]]], report: Report) -> None:
    def row(method: str, metric: str) -> list[float]:
        english = [scores[name][method][metric] for name in ENGLISH]
        return [*english, fmean(english), scores[CHINESE][method][metric]]

    sets, ndcg = (*ENGLISH, "Mean of the three", CHINESE), {method: row(method, "ndcg") for method in scores[CHINESE]}
    report.note(f"nDCG@10 with linear gains, on {CREDITS}.")
    report.table(("", *sets), ((method, *(f"{value:.3f}" for value in values)) for method, values in ndcg.items()))
    recalls = {k: [row(label, f"recall@{k}") for label in WEAVIATE.values()] for k in RECALLS}
    report.table(
        ("Weaviate's relative fusion against its ranked", *sets),
        ((f"Recall@{k}", *(f"{a / b - 1:+.1%}" for a, b in zip(*both, strict=True))) for k, both in recalls.items()),
    )
    leads = (ndcg[DEFAULT][at] - ndcg[side][at] for side in (KEYWORD, VECTOR) for at in range(len(ENGLISH)))
    report.target("Mean nDCG@10 of default `search`", ndcg[DEFAULT][-2], "at least", 0.6)
    report.target("Its least lead over one side alone", min(leads), "at least", 0)
    report.target(f"Its loss to `keyword` on {CHINESE}", ndcg[KEYWORD][-1] - ndcg[DEFAULT][-1], "at most", 0.01)


def _tabulate_known_items(known: Counter[tuple[str, str]], report: Report) -> None:
    kinds, columns = dict.fromkeys(kind for kind, _ in known), ("asked", "keyword", "cross", "auto")
    report.table(("Known item first", *columns), ((kind, *(known[kind, name] for name in columns)) for kind in kinds))
    least = min(known[kind, "auto"] - known[kind, "keyword"] for kind in kinds)
    report.target("Known items first, beyond those of `keyword`, worst kind", least, "at least", 0)
