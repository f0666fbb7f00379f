"""Read stored objects with their vectors, to be built into a segment again."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plait.schema import Schema
from plait.storage.builder import BATCH_BYTES, BATCH_OBJECTS, SegmentBuilder
from plait.storage.connections import Connection
from plait.storage.segment import Segment
from plait.storage.stacks import Stack, stacked
from plait.storage.tables import Span, Tables
from plait.storage.vector_files import VectorFile, read_stacks, vector_file
from plait.values import Object


class StoredBatch(NamedTuple):
    rows: list[int]
    objects: list[Object]
    stacks: dict[str, Stack]


def read_span(tables: Tables, connection: Connection, span: Span, vectors: VectorFile) -> Iterator[StoredBatch]:
    """The live objects of a span, a batch at a time. `vectors` is its vector file, if it has one."""

    def batch(rows: list[int], objects: list[Object]) -> StoredBatch:
        if span.name:
            return StoredBatch(rows, objects, read_stacks(vectors, np.array(rows) - span.first_row, objects))
        return StoredBatch(rows, objects, stacked(tables.vectors_at(connection, rows)))

    vector_size = sum(data.matrix.strides[0] for data in vectors.values())
    rows, objects, size = [], [], 0
    for row, data, data_size in tables.objects_between(connection, span.first_row, span.last_row):
        rows.append(row)
        objects.append(data)
        size += data_size + vector_size
        if len(rows) == BATCH_OBJECTS or size >= BATCH_BYTES:
            yield batch(rows, objects)
            rows, objects, size = [], [], 0
    if rows:
        yield batch(rows, objects)


def build_in_memory(
    tables: Tables, connection: Connection, schema: Schema, span: Span, vectors: VectorFile
) -> list[Segment]:
    """Segments for a span that has no usable index file: usually one, and none if no object is left."""
    segments, first_row, sink = [], span.first_row, io.BytesIO()
    builder = SegmentBuilder(schema, sink, io.BytesIO)

    def finish(last_row: int) -> None:
        index, spaces = builder.finish()
        data = vector_file(spaces, sink.getbuffer(), "memory")
        segments.append(Segment(span._replace(first_row=first_row, last_row=last_row), index, data, schema))

    for batch in read_span(tables, connection, span, vectors):
        if builder.load >= 1:
            finish(batch.rows[0] - 1)
            first_row, sink = batch.rows[0], io.BytesIO()
            builder = SegmentBuilder(schema, sink, io.BytesIO)
        builder.add(schema.fields, [row - first_row for row in batch.rows], batch.objects, batch.stacks)
    if builder.doc_count:
        finish(span.last_row)
    return segments
