"""`operator="and"` and phrases against Lucene, and what highlights, prefixes and typos cost."""

from functools import partial
from itertools import islice
from statistics import fmean

import plait
from benchmarks import databases
from benchmarks.inputs import FORMS, QUESTIONS, VECTOR_PASSAGES, Inputs, read_jsonl
from benchmarks.peers import lucene
from benchmarks.report import Report, progress
from benchmarks.timing import RULE, best_passes, pass_over

K = 10
LONG_TEXT = 4  # passages joined, which is about as long as a piece of a file


def run(inputs: Inputs, report: Report) -> None:
    _against_lucene(inputs, report)
    _options(inputs, report)


def _against_lucene(inputs: Inputs, report: Report) -> None:
    logs = [inputs.log(name) for name in FORMS]
    folder, build = databases.whole_corpus(inputs, positions=True)
    with lucene.started(inputs, logs, positions=True) as peer, plait.open(folder) as db:
        keyword, rows = partial(db[databases.NAME].keyword, limit=K, select=()), []
        searches = {"and": partial(keyword, operator="and"), "phrase": lambda text: keyword("", phrases=[text])}
        progress("warming up Lucene")
        peer.warm_up([K])
        for log in logs:
            search = searches[log.form]
            times = best_passes({"plait": pass_over(search, log.queries), "lucene": peer.timed_pass(log, K)})
            same = fmean(len(search(q)) == len(hits) for q, hits in zip(log.queries, peer.hits(log, K), strict=True))
            ratio = times["lucene"] / times["plait"]
            rows.append((log.name, f"{times['plait']:,.0f}", f"{times['lucene']:,.0f}", f"{ratio:.2f}", f"{same:.1%}"))
            report.figures[log.name] = times
            report.target(f"{log.name} against Lucene", ratio, "at least", 1, "x")
    report.figures["with_positions"] = {"plait": build, "lucene": peer.build}
    report.note(
        f"{build['objects']:,} passages with positions, which make an index of {build['index_bytes'] / 1e6:,.0f} MB "
        f"against Lucene's {peer.build['index_bytes'] / 1e6:,.0f}. Mean µs a query for the top {K}: {RULE}."
    )
    report.table(("Queries", "plait", "Lucene", "Lucene / plait", "As many hits"), rows)


def _options(inputs: Inputs, report: Report) -> None:
    progress("timing the options of a keyword search")
    texts = [passage["text"] for passage in islice(read_jsonl(inputs.corpus), VECTOR_PASSAGES)]
    objects = [
        {"text": " ".join(texts[at : at + LONG_TEXT]), "bucket": at % 80} for at in range(0, len(texts), LONG_TEXT)
    ]
    queries = inputs.log(QUESTIONS).queries[:300]
    with plait.open(inputs.work.scratch("options")) as db:
        docs = db.create(databases.NAME, embedder=None)
        docs.add(objects)
        passes = {
            "none": pass_over(docs.keyword, queries),
            "`highlight=True`": pass_over(partial(docs.keyword, highlight=True), queries),
            "`total=True`": pass_over(partial(docs.keyword, total=True), queries),
            "`facets=`": pass_over(partial(docs.keyword, facets="bucket"), queries),
            "`typos=True`": pass_over(partial(docs.keyword, typos=True), queries),
            "`prefix=True`, less the last two letters": pass_over(lambda q: docs.keyword(q[:-2], prefix=True), queries),
        }
        times = report.figures["options"] = best_passes(passes)
    words = fmean(len(data["text"].split()) for data in objects)
    report.note(f"Mean µs for ten of {len(objects):,} objects of {words:.0f} words, with default settings.")
    report.table(("Option", "µs"), ((name, f"{us:,.0f}") for name, us in times.items()))
    report.target("Highlights for ten hits", (times["`highlight=True`"] - times["none"]) / 1000, "under", 1, " ms")
