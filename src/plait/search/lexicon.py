"""What the live objects say of terms, in the fields that a search looks in."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from plait.keyword import kernels, structs
from plait.keyword.layout import NEARLY_ZERO, length_norm
from plait.keyword.scratch import scratch
from plait.keyword.vocabulary import Vocabulary
from plait.native.memory import References
from plait.search.keyword_plan import Packed, Planner
from plait.storage.snapshot import Lengths, Snapshot

REMEMBERED = 64  # choices of fields
ZERO = array("q", [0])


class Lexicon(Protocol):
    planner: Planner
    total: int  # of live objects
    remembered: dict[Any, Any]  # for as long as its answers hold

    def holders(self, clauses: Packed) -> Sequence[int]:
        """How many live objects have each term, as an array of int64."""

    def starting(self, scope: int, prefix: str) -> list[str]:
        """It may include terms that no live object has, as may `similar`."""

    def similar(self, scope: int, word: str, most_edits: int) -> dict[str, int]: ...


class LocalLexicon:
    """Of one snapshot, with the `model` that the kernels search. A shard is given the whole collection's `lengths`."""

    def __init__(self, snapshot: Snapshot, planner: Planner, lengths: Mapping[str, Lengths]) -> None:
        schema, self.planner, self.total = snapshot.schema, planner, snapshot.count
        self._segments = [live.segment for live in snapshot.segments]
        self.remembered: dict[Any, Any] = {}
        numbers = {name: number for number, name in enumerate(schema.fields)}
        scopes = [
            structs.Scope(
                analyzer=scope.analyzer.number,
                weights=array("d", [scope.weights.get(name, 0) for name in numbers]),
                counted_field=structs.ANY_FIELD if scope.counted_field is None else numbers[scope.counted_field],
            )
            for scope in planner.scopes
        ]
        means = [total / filled if filled else 0.0 for total, filled in (lengths.get(name, (0, 0)) for name in numbers)]
        self.model = structs.Model(
            segments=References([live.keyword_struct for live in snapshot.segments]),
            ids=snapshot.ids,
            segment_count=len(snapshot.segments),
            scopes=References(scopes),
            slopes=array("d", [length_norm(schema.b, mean)[1] for mean in means]),
            base=length_norm(schema.b, 1)[0],
            k1=max(schema.k1, NEARLY_ZERO**2),
        )

    def holders(self, clauses: Packed) -> Sequence[int]:
        holders = ZERO * clauses[1]
        kernels.count_terms(scratch(1, self.planner.most_fields, 0).work, self.model, *clauses, holders)
        return holders

    def starting(self, scope: int, prefix: str) -> list[str]:
        return [term for vocabulary in self._vocabularies(scope) for term in vocabulary.starting(prefix)]

    def similar(self, scope: int, word: str, most_edits: int) -> dict[str, int]:
        found = (vocabulary.similar(word, most_edits) for vocabulary in self._vocabularies(scope))
        return {term: edits for own in found for term, edits in own.items()}

    def _vocabularies(self, scope: int) -> list[Vocabulary]:
        analyzer = self.planner.scopes[scope].analyzer
        return [segment.vocabularies[analyzer] for segment in self._segments if analyzer in segment.vocabularies]


def lexicon_of(snapshot: Snapshot, search_in: tuple[str, ...] | None) -> LocalLexicon:
    lexicon: LocalLexicon | None = snapshot.derived.get(search_in)
    if lexicon is None:
        planner = snapshot.derived_from_schema.get(search_in) or Planner(snapshot.schema, search_in)
        lexicon = LocalLexicon(snapshot, planner, snapshot.lengths)
        for known, made in ((snapshot.derived, lexicon), (snapshot.derived_from_schema, planner)):
            if len(known) < REMEMBERED:
                known[search_in] = made
    return lexicon
