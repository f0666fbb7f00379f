"""A dataset's queries, made ready to run on one collection any number of times."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from plait import checks
from plait.collection import Collection
from plait.errors import InvalidInput, shown
from plait.evaluation.datasets import Dataset
from plait.evaluation.metrics import Grades
from plait.evaluation.rows import blaming
from plait.storage.objects import as_vector

Ranking = dict[str, float]  # scores by id, best first
EXAMPLES = 3


class Query(NamedTuple):
    id: str
    text: str
    grades: Grades
    vector: Any = None


class Setting(msgspec.Struct, frozen=True):
    """Of a search. An alpha of 0 is keyword search and 1 is vector search, whatever the fusion."""

    alpha: float
    fusion: str
    weights: dict[str, float]


class Trial:
    def __init__(self, dataset: Dataset, collection: Collection, using: str | None, by: str | None) -> None:
        """With `by`, the judgments name values of that field instead of ids."""
        self._collection, self._using, self._by = collection, using, by
        self.notes: list[str] = []
        self.queries = self._judged(dataset)
        self._check_ids()
        self.has_vectors = self._embed()
        schema = collection.schema
        weights = {name: field.weight for name, field in schema.text_fields().items()}
        self.current = Setting(schema.alpha if self.has_vectors else 0.0, schema.fusion, weights)

    def rankings(self, setting: Setting, depth: int) -> list[Ranking]:
        boosts = [f"{name}^{weight!r}" for name, weight in setting.weights.items()]
        search_in = None if setting.weights == self.current.weights else boosts
        page: dict[str, Any] = {"limit": depth, "select": (), "group_by": self._by}
        collection, alpha, found = self._collection, setting.alpha, []
        for _, text, _, vector in self.queries:
            if alpha == 1:
                hits = [] if vector is None else list(collection.nearest(vector, using=self._using, **page))
            elif alpha == 0 or vector is None:
                hits = collection.keyword(text, search_in=search_in, **page)
            else:
                sides = {"vector": vector, "using": self._using, "search_in": search_in}
                hits = collection.search(text, alpha=alpha, fusion=setting.fusion, **sides, **page)
            found.append({hit.id if hit.group is None else str(hit.group): hit.score for hit in hits})
        return found

    def _note(self, what: str, keys: Iterable[str]) -> None:
        if found := list(keys):
            self.notes.append(f"{what}: {len(found):,}, such as {_examples(found)}")

    def _judged(self, dataset: Dataset) -> list[Query]:
        texts = {key: text for key, text in dataset.queries.items() if text.strip()}
        judged = {key: own for key, own in dataset.judgments.items() if any(grade > 0 for grade in own.values())}
        if not judged:
            raise InvalidInput("the judgments name nothing as relevant, with a grade above 0")
        if not judged.keys() & texts.keys():
            raise InvalidInput(
                f"no query is judged: the judgments are for {_examples(judged)}, and the queries are {_examples(texts)}"
            )
        self._note("queries left out, as nothing is judged relevant to them", (k for k in texts if k not in judged))
        self._note("judged queries left out, as they have no text", (key for key in judged if key not in texts))
        return [Query(key, text, judged[key], dataset.vectors.get(key)) for key, text in texts.items() if key in judged]

    def _check_ids(self) -> None:
        relevant = {key: None for query in self.queries for key, grade in query.grades.items() if grade > 0}
        if self._by is None:
            held = self._collection.ids()
        else:
            held = [str(tally.group) for tally in self._collection.tally(by=checks.name("field", self._by))]
        if not (present := relevant.keys() & held):
            raise InvalidInput(
                f"collection {self._collection.name!r} has none of the judged ids, such as {_examples(relevant)}; "
                f"it has {_examples(held)}"
            )
        missing = (key for key in relevant if key not in present)
        self._note("relevant ids that the collection lacks, which count as never found", missing)

    def _embed(self) -> bool:
        """Whether there can be a search by meaning."""
        schema = self._collection.schema
        space = schema.vectors[schema.space(self._using)]
        lacking = [query for query in self.queries if query.vector is None]
        if space.width is None:
            self.notes.append("the collection has no vectors, so only keyword search is measured")
            return False
        if lacking and space.embedder is None:
            what = 'only keyword search is measured, as there is no embedder for the queries with no "vector"'
            self._note(what, (query.id for query in lacking))
            return False
        for query in self.queries:
            if query.vector is not None:
                with blaming(f"query {shown(query.id)}"):
                    as_vector(query.vector, space.width, space.distance)
        made = iter(self._collection.embed([query.text for query in lacking], using=self._using))
        self.queries = [query._replace(vector=next(made)) if query.vector is None else query for query in self.queries]
        return True


def _examples(keys: Iterable[str]) -> str:
    return ", ".join(map(shown, islice(keys, EXAMPLES))) or "none"
