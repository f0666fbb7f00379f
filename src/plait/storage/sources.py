"""Read stored objects with their vectors, to be built into a segment again."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plait.schema import Schema
from plait.storage.builder import BATCH_BYTES, BATCH_OBJECTS, SegmentBuilder
from plait.storage.connections import Connection
from plait.storage.segment import Segment, VectorData
from plait.storage.tables import Span, Tables
from plait.values import Object


class StoredBatch(NamedTuple):
    rows: list[int]
    objects: list[Object]
    with_vector: list[int]
    matrix: np.ndarray

    def add_to(self, builder: SegmentBuilder, schema: Schema, first_row: int) -> None:
        builder.add(schema.fields, [row - first_row for row in self.rows], self.objects, self.with_vector, self.matrix)


def read_span(tables: Tables, connection: Connection, span: Span, vectors: VectorData | None) -> Iterator[StoredBatch]:
    """The live objects of a span, a batch at a time. `vectors` is its vector file, if it has one."""

    def batch(rows: list[int], objects: list[Object]) -> StoredBatch:
        if vectors:
            present, matrix = vectors.read(np.array(rows) - span.first_row, objects)
            return StoredBatch(rows, objects, present.tolist(), matrix)
        found = {} if span.name else tables.vectors_at(connection, rows)
        with_vector = [at for at, row in enumerate(rows) if row in found]
        return StoredBatch(rows, objects, with_vector, np.array([found[rows[at]] for at in with_vector], np.float32))

    rows, objects, size = [], [], 0
    for row, data, data_size in tables.objects_between(connection, span.first_row, span.last_row):
        rows.append(row)
        objects.append(data)
        size += data_size + (vectors.matrix.strides[0] if vectors else 0)
        if len(rows) == BATCH_OBJECTS or size >= BATCH_BYTES:
            yield batch(rows, objects)
            rows, objects, size = [], [], 0
    if rows:
        yield batch(rows, objects)


def build_in_memory(
    tables: Tables, connection: Connection, schema: Schema, span: Span, vectors: VectorData | None = None
) -> list[Segment]:
    """Segments for a span that has no usable index file: usually one, and none if no object is left."""
    segments, first_row, sink = [], span.first_row, io.BytesIO()
    builder = SegmentBuilder(schema, sink)

    def finish(last_row: int) -> None:
        index, tree = builder.finish()
        data = VectorData(tree, sink.getbuffer(), "memory") if tree else None
        segments.append(Segment(span._replace(first_row=first_row, last_row=last_row), index, data, schema))

    for batch in read_span(tables, connection, span, vectors):
        if builder.load >= 1:
            finish(batch.rows[0] - 1)
            first_row, sink = batch.rows[0], io.BytesIO()
            builder = SegmentBuilder(schema, sink)
        batch.add_to(builder, schema, first_row)
    if builder.doc_count:
        finish(span.last_row)
    return segments
