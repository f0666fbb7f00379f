"""`plait search` and `plait compare`."""

import sys
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

import plait
from plait.cli.display import counted, note, show_hit, show_json, show_table
from plait.cli.options import collection_option, db_option, existing_collection, where_option

ALGORITHMS = ("exhaustive", "wand", "blockmax-wand", "maxscore")
TIMINGS = 5

query_argument = click.argument("query", nargs=-1, required=True, callback=lambda _, __, words: " ".join(words))
limit_option = click.option("-n", "--limit", type=int, default=10, show_default=True, help="How many results.")


@click.command()
@query_argument
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "vector"]), default="hybrid", show_default=True)
@click.option("--alpha", type=float, help="The weight of meaning against words, 0 to 1.  [default: 0.5]")
@click.option("--fusion", type=click.Choice(["cross", "relative", "ranked"]), help="[default: cross]")
@limit_option
@click.option("--offset", type=int, default=0, help="How many results to skip.")
@click.option("--autocut", type=int, metavar="N", help="Stop at the N-th jump in the scores.")
@where_option
@click.option("--using", metavar="NAME", help="Which of several named vectors to search.")
@click.option("--explain", is_flag=True, help="Show what each side and each term gave.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@db_option
@collection_option
def search(
    query: str,
    mode: str,
    alpha: float | None,
    fusion: str | None,
    using: str | None,
    as_json: bool,
    db: Path,
    name: str | None,
    **page: Any,
) -> None:
    """Search a collection."""
    fusing = {option: value for option, value in (("alpha", alpha), ("fusion", fusion)) if value is not None}
    if fusing and mode != "hybrid":
        raise click.UsageError(f"--{next(iter(fusing))} applies only to --mode hybrid.")
    if using is not None and mode == "keyword":
        raise click.UsageError("--using does not apply to --mode keyword.")
    with existing_collection(db, name) as collection:
        schema = collection.schema
        space = schema.vectors[schema.space(using)] if mode != "keyword" else None
        if space and space.embedder is None and mode == "vector":
            raise plait.InvalidInput(f"collection {collection.name!r} has no embedder; use --mode keyword")
        if space and space.width and space.embedder is None and alpha != 0:
            note(f"collection {collection.name!r} has no embedder for the query, so this is a keyword search")
            mode, fusing = "keyword", {}
        method: Any = {"hybrid": collection.search, "keyword": collection.keyword, "vector": collection.nearest}[mode]
        hits = method(query, **fusing, **page, **({} if mode == "keyword" else {"using": using}))
    for rank, hit in enumerate(hits, page["offset"] + 1):
        if as_json:
            explained = {"explanation": hit.explanation} if hit.explanation else {}
            show_json({"id": hit.id, "score": hit.score, "data": hit.data, **explained})
        else:
            show_hit(rank, hit)
    if not hits and not as_json:
        note("no results")


@click.command()
@query_argument
@limit_option
@where_option
@db_option
@collection_option
def compare(query: str, db: Path, name: str | None, **page: Any) -> None:
    """Run the four keyword algorithms on one query, and compare their work."""
    rows, rankings = [], []
    with existing_collection(db, name) as collection:
        for algorithm in ALGORITHMS:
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
