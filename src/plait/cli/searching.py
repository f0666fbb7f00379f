"""`plait search`, `similar` and `compare`."""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

import plait
from plait.cli.display import counted, note, show_json, show_table
from plait.cli.options import collection_option, db_option, existing_collection, where_option

TIMINGS = 5
NOT_FOR = {
    "hybrid": (),
    "keyword": ("alpha", "fusion", "using", "effort"),
    "vector": ("alpha", "fusion", "phrase", "prefix", "typos"),
}

query_argument = click.argument("query", nargs=-1, required=True, callback=lambda _, __, words: " ".join(words))
limit_option = click.option("-n", "--limit", type=int, default=10, show_default=True, help="How many results.")


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those of `search` and `similar`."""
    options = (
        limit_option,
        click.option("--offset", type=int, default=0, help="How many results to skip."),
        click.option("--autocut", type=int, metavar="N", help="Stop at the N-th jump in the scores."),
        where_option,
        click.option("--group-by", metavar="FIELD", help="Show the best for each value, as of `file`."),
        click.option("--group-size", type=int, default=1, show_default=True),
        click.option("--sort", multiple=True, metavar="FIELD", help="Order by this field; -FIELD for descending."),
        click.option("--total", is_flag=True, help="Count all that the search could return."),
        click.option("--facet", "facets", multiple=True, metavar="FIELD", help="Count those by this field's values."),
        click.option("--using", metavar="NAME", help="Which of several named vectors to search."),
        click.option("--rerank", is_flag=True, help="Reorder the first results with a cross-encoder."),
        click.option("--reranker", metavar="NAME", help="Rerank with this one.  [default: ms-marco-MiniLM-L6-v2]"),
        click.option("--diversity", type=float, default=0, help="From 0 to 1: prefer results unlike those before."),
        click.option("--rerank-depth", type=int, default=100, show_default=True, help="How many those reorder."),
        click.option("--explain", is_flag=True, help="Show what each side and each term gave."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line."),
        click.option("--highlight", is_flag=True, help="With --json, add snippets."),
        db_option,
        collection_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@query_argument
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "vector"]), default="hybrid", show_default=True)
@click.option("--alpha", type=float, help="The weight of meaning against words, 0 to 1.  [default: 0.5, unless tuned]")
@click.option(
    "--fusion", type=click.Choice(["auto", "cross", "relative", "ranked"]), help="[default: auto, unless tuned]"
)
@click.option("--effort", type=float, help="From 0.01 to 100: more misses fewer near vectors.  [default: 1]")
@click.option("--phrase", is_flag=True, default=None, help="Find only the query's words one after another.")
@click.option("--prefix", is_flag=True, default=None, help="Let the last word be unfinished.")
@click.option("--typos", is_flag=True, default=None, help="Also find words that differ by a letter or two.")
@page_options
def search(query: str, mode: str, as_json: bool, db: Path, name: str | None, **given: Any) -> None:
    """Search a collection."""
    from plait.schema import FUNCTION

    options = {option: value for option, value in given.items() if value is not None}
    for option in options.keys() & NOT_FOR[mode]:
        raise click.UsageError(f"--{option} does not apply to --mode {mode}.")
    if options.pop("phrase", False):
        query, options["phrases"] = "", [query]
    with existing_collection(db, name) as collection:
        if mode != "keyword" and given["alpha"] != 0:
            space = collection.schema.vectors[collection.schema.space(given["using"])]
            lack = f"collection {collection.name!r} has no embedder that a command can run"
            if space.embedder in (None, FUNCTION) and mode == "vector":
                raise plait.InvalidInput(f"{lack}; use --mode keyword")
            if space.embedder in (None, FUNCTION) and space.width:
                note(f"{lack}, so this is a keyword search")
                mode, options = "keyword", {o: value for o, value in options.items() if o not in NOT_FOR["keyword"]}
        method: Any = {"hybrid": collection.search, "keyword": collection.keyword, "vector": collection.nearest}[mode]
        _show(partial(method, query), as_json, options)


@click.command()
@click.argument("key", metavar="ID")
@page_options
def similar(key: str, as_json: bool, db: Path, name: str | None, **options: Any) -> None:
    """Find other objects like the one with this id."""
    with existing_collection(db, name) as collection:
        _show(partial(collection.similar, key), as_json, options)


def _show(find: Callable[..., plait.Results], as_json: bool, options: dict[str, Any]) -> None:
    options["rerank"] = options.pop("reranker", None) or options["rerank"]
    results = find(**options | {"highlight": options["highlight"] or not as_json})
    if not as_json:
        from plait.cli.hits import show_results

        if not results:
            note("no results")
        show_results(results, options["offset"] + 1)
        return
    for hit in results:
        snippets = {field: snippet.as_dict() for field, snippet in (hit.highlights or {}).items()}
        extras = {"explanation": hit.explanation, "group": hit.group, "highlights": snippets or None}
        show_json(
            {"id": hit.id, "score": hit.score, "data": hit.data} | {k: v for k, v in extras.items() if v is not None}
        )
    if results.total is not None or results.facets:
        show_json(
            {"total": results.total, "facets": {f: list(own.items()) for f, own in (results.facets or {}).items()}}
        )


@click.command()
@query_argument
@limit_option
@where_option
@db_option
@collection_option
def compare(query: str, db: Path, name: str | None, **page: Any) -> None:
    """Run the four keyword algorithms on one query, and compare their work."""
    from plait.lab.experiment import COMPARED

    rows, rankings = [], []
    with existing_collection(db, name) as collection:
        for algorithm in COMPARED:
            run = partial(collection.keyword, query, algorithm=algorithm, select=(), **page)
            hits, seconds = run(), min(timeit.repeat(run, number=1, repeat=TIMINGS))
            postings, scored, blocks, decoded = msgspec.structs.astuple(hits.stats)
            rankings.append([(hit.id, hit.score) for hit in hits])
            same = "same" if rankings[-1] == rankings[0] else "DIFFERENT"
            rows.append(
                (algorithm, same, _share(scored, postings), _share(decoded, blocks), f"{seconds * 1e6:,.0f} µs")
            )
    title = f"{counted(len(hits), 'hit')} from {counted(postings, 'posting')} in {counted(blocks, 'block')}"
    show_table(("algorithm", "hits", "postings scored", "blocks decoded", "time"), rows, title)
    sys.exit(any(ranking != rankings[0] for ranking in rankings))


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})" if whole else "0"
