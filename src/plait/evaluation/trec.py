"""Rankings and judgments in the formats that trec_eval reads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from plait.evaluation.trial import Query, Ranking

UNSAFE = re.compile(r"[\s%]")  # columns are cut at white space


def write_runs(folder: Path, queries: Sequence[Query], runs: Mapping[str, Sequence[Ranking]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, rankings in runs.items():
        with (folder / f"{name}.run").open("w", encoding="utf-8", newline="\n") as file:
            for query, ranking in zip(queries, rankings, strict=True):
                file.writelines(f"{_word(query.id)} Q0 {line} plait-{name}\n" for line in _results(ranking))
    with (folder / "judged.qrels").open("w", encoding="utf-8", newline="\n") as file:
        for query in queries:
            file.writelines(f"{_word(query.id)} 0 {_word(key)} {grade:g}\n" for key, grade in query.grades.items())


def _word(key: str) -> str:
    return UNSAFE.sub(lambda match: quote(match[0]), key)


def _results(ranking: Ranking) -> Iterator[str]:
    """trec_eval ignores ranks and sorts by single-precision scores, so each must be below the last."""
    last = np.float32(np.inf)
    for rank, (key, score) in enumerate(ranking.items(), 1):
        last = min(np.float32(score), np.nextafter(last, np.float32(-np.inf)))
        yield f"{_word(key)} {rank} {last:.9g}"
