"""An immutable segment, opened for searching, and the view of it that leaves out deleted documents."""

import copy
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from plait.analysis import analyzer_of
from plait.analysis.analyzer import Analyzer
from plait.errors import Damaged
from plait.filters.expression import Filter
from plait.keyword import structs as keyword
from plait.keyword.dictionary import Dictionary
from plait.keyword.lengths import field_lengths, lengths_of
from plait.keyword.phrases import Sequences
from plait.keyword.vocabulary import FieldTerms, Vocabulary
from plait.native.bits import full_bitmap, set_bits
from plait.native.memory import References
from plait.native.topk import Ids
from plait.schema import Schema
from plait.storage.container import Outdated, Tree, read_tree, well_formed
from plait.storage.tables import INDEX_SUFFIX, Span
from plait.storage.vector_files import VectorFile
from plait.vector import structs as vector

INDEX_FORMAT = 5  # raise it for any change to an index: older ones are rebuilt
FILTERS_REMEMBERED = 32


class Segment:
    def __init__(self, span: Span, index: Tree, vectors: VectorFile, schema: Schema) -> None:
        self.span, self.index, self.vectors = span, index, vectors
        self.rows: np.ndarray = index["rows"]  # of each document, counted from the span's first
        self.doc_count = len(self.rows)
        column = index["columns"]["id"]["string"]
        self.ids = Ids(ranks=column["codes"], **column["values"])
        self.fields = {field["name"]: field for part in index["keyword"].values() for field in part["fields"]}
        self.terms: dict[str, FieldTerms] = {}
        self.vocabularies: dict[Analyzer, Vocabulary] = {}
        self.sort_ranks: dict[str, np.ndarray] = {}  # by path, as sorting asks for them
        self.indexes = self._keyword_indexes(schema)
        self.deleted = np.empty(self.doc_count, np.int32)  # views share it, each up to its own count
        self._filters: dict[Filter, tuple[int, np.ndarray]] = {}
        self._filters_lock = threading.Lock()

    @classmethod
    def open(cls, folder: Path, span: Span, vectors: VectorFile, schema: Schema) -> Segment:
        path = folder / (span.name + INDEX_SUFFIX)
        index, _ = read_tree(path, INDEX_FORMAT, at_random=True)
        with well_formed(path):
            if index["name"] != span.name or index["vector"].keys() != vectors.keys():
                raise Damaged(f"{path} belongs to another segment")
            return cls(span, index, vectors, schema)

    def _keyword_indexes(self, schema: Schema) -> References:
        indexes: dict[int, keyword.Index] = {}
        numbers, texts = {name: number for number, name in enumerate(schema.fields)}, schema.text_fields()
        for part in self.index["keyword"].values():
            analyzer = analyzer_of(texts[part["fields"][0]["name"]])
            if part["version"] != analyzer.version:
                raise Outdated(f"its terms were made by analyzer version {part['version']}, not {analyzer.version}")
            index = indexes[analyzer.number] = keyword.Index(
                dictionary=Dictionary(**part["dictionary"]),
                postings=part["postings"],
                fields=References([field_lengths(field, numbers[field["name"]]) for field in part["fields"]]),
                block_shift=part["block_size"].bit_length() - 1,
                counters=np.zeros(part["counters"], np.int64),
            )
            vocabulary = self.vocabularies[analyzer] = Vocabulary(index, self.doc_count)
            for name in (field["name"] for field in part["fields"]):
                own = part["positions"]["fields"].get(name)
                sequences = own and Sequences(codes=part["positions"]["codes"], **own)
                self.terms[name] = FieldTerms(vocabulary, numbers[name], sequences)
        return References([indexes.get(number) for number in range(max(indexes, default=0) + 1)])

    @cached_property
    def vector_structs(self) -> dict[str, vector.Vectors]:
        structs = {}
        for name, data in self.vectors.items():
            part = self.index["vector"][name]
            lists = part["lists"] and vector.lists_struct(part["lists"])
            fields = {**part, "lists": lists or 0, "matrix": data.matrix, "checksums": data.checksums}
            count = len(data.rows)
            structs[name] = vector.Vectors(
                **fields, count=count, has_pieces=count > part["holders"], doc_count=self.doc_count
            )
        return structs

    def docs_of(self, rows: Sequence[int]) -> np.ndarray:
        """The documents of those rows that the segment holds."""
        offsets, by_row = np.array(rows, np.int64) - self.span.first_row, self.index["docs_by_row"]
        docs = by_row[np.minimum(np.searchsorted(self.rows, offsets, sorter=by_row), self.doc_count - 1)]
        return docs[self.rows[docs] == offsets]  # type: ignore[no-any-return]

    def recall_filter(self, where: Filter, deleted_count: int) -> np.ndarray | None:
        # A result says nothing of documents that were already deleted, which an older view still holds.
        known = self._filters.get(where)
        return known[1] if known and known[0] <= deleted_count else None

    def remember_filter(self, where: Filter, deleted_count: int, bitmap: np.ndarray) -> None:
        with self._filters_lock:
            self._filters[where] = deleted_count, bitmap
            if len(self._filters) > FILTERS_REMEMBERED:
                del self._filters[next(iter(self._filters))]


class LiveSegment:
    """A segment as one snapshot sees it."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.live: np.ndarray | None = None  # a bitmap, once anything is deleted
        self.deleted_count = 0
        self.vector_counts = {name: part["holders"] for name, part in segment.index["vector"].items()}
        self.row_sum = int(segment.rows.sum()) + segment.doc_count * segment.span.first_row
        self.lengths = {name: (field["total"], field["filled"]) for name, field in segment.fields.items()}
        self.keyword_struct = self._keyword_struct()

    @property
    def count(self) -> int:
        return self.segment.doc_count - self.deleted_count

    def rows(self, bitmap: np.ndarray | None) -> np.ndarray:
        """Of the documents in a bitmap, or of all, ascending."""
        rows = self.segment.rows if bitmap is None else self.segment.rows[set_bits(bitmap)]
        return np.asarray(np.sort(rows) + self.segment.span.first_row)

    def _keyword_struct(self) -> keyword.Segment:
        return keyword.Segment(
            indexes=self.segment.indexes,
            index_count=len(self.segment.indexes.items),
            doc_count=self.segment.doc_count,
            live=0 if self.live is None else self.live,
            deleted=self.segment.deleted,
            deleted_count=self.deleted_count,
        )

    def without(self, rows: Sequence[int]) -> LiveSegment:
        """The next view. Views of a segment must form one line, as they share its list of deletions."""
        segment = self.segment
        if not rows or not len(docs := segment.docs_of(rows)):
            return self
        if len(docs) > self.count:
            raise Damaged("the list of deletions is damaged. Restore the database from a backup")
        view = copy.copy(self)
        view.live = full_bitmap(segment.doc_count) if self.live is None else self.live.copy()
        np.bitwise_and.at(view.live.view(np.uint8), docs >> 3, (~(1 << (docs & 7))).astype(np.uint8))
        view.deleted_count += len(docs)
        segment.deleted[self.deleted_count : view.deleted_count] = docs
        view.row_sum -= int(segment.rows[docs].sum()) + len(docs) * segment.span.first_row
        view.vector_counts = {
            name: count - int(np.count_nonzero(segment.index["vector"][name]["numbers"][docs] >= 0))
            for name, count in self.vector_counts.items()
        }
        view.lengths = {}
        for name, (total, filled) in self.lengths.items():
            lost = lengths_of(segment.fields[name], docs)
            view.lengths[name] = total - int(lost.sum()), filled - int(np.count_nonzero(lost))
        view.keyword_struct = view._keyword_struct()
        return view
