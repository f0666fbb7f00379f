"""Parquet files. Fields become typed columns, and whatever a column cannot hold exactly goes in the notes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from plait.errors import InvalidInput, missing_extra
from plait.ingest.reading import Source
from plait.ingest.records import NOTES, VECTOR, Record, pieces_note, split_off_notes
from plait.values import Object

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise missing_extra("Parquet", "parquet") from None

ROWS_READ = 1024
GROUP_BYTES = 32 * 2**20
TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
    datetime: pa.timestamp("us", "UTC"),
}

Shape = tuple[type, bool]  # a type, and whether it is a list of them


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except InvalidInput:
        raise
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InvalidInput(f"it cannot be read as Parquet ({str(error).splitlines()[0]})") from None


def count_rows(path: Path) -> tuple[int, int]:
    """And their bytes, once unpacked."""
    with _opened(path) as file:
        return file.metadata.num_rows, sum(
            file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)
        )


def read_parquet(source: Source, wanted: range | None = None) -> Iterator[Record]:
    """All its rows, or those in a range."""
    with _opened(source.path) as file:
        wanted = range(file.metadata.num_rows) if wanted is None else wanted
        for number, row in enumerate(_rows(file, wanted), wanted.start + 1):
            fields = {name: value for name, value in row.items() if value is not None or name == VECTOR}
            if isinstance(fields.get(NOTES), str):
                fields[NOTES] = json.loads(fields[NOTES])
            yield Record(f"row {number}", fields)


def _batches(file: Any, wanted: range) -> Iterator[Any]:
    end = 0
    for group in range(file.num_row_groups):
        start, end = end, end + file.metadata.row_group(group).num_rows
        for batch in file.iter_batches(ROWS_READ, [group]) if start < wanted.stop and end > wanted.start else ():
            first, start = start, start + len(batch)
            if start > wanted.start:
                yield batch[max(wanted.start - first, 0) : wanted.stop - first]
            if start >= wanted.stop:
                return


def _rows(file: Any, rows: range) -> Iterator[Object]:
    stored = file.schema_arrow
    if repeated := [name for name, count in Counter(stored.names).items() if count > 1]:
        raise InvalidInput(f"it has several columns named {repeated[0]!r}")
    wanted = pa.schema([field.with_type(_in_microseconds(field.type)) for field in stored])
    foreign = [field for field in wanted if _is_foreign(field.type)]
    for batch in _batches(file, rows):
        for row in (batch if wanted == stored else batch.cast(wanted, safe=False)).to_pylist():
            yield row | {field.name: _storable(row[field.name], field.type, field.name) for field in foreign}


def _in_microseconds(kind: Any) -> Any:
    """pandas writes nanoseconds, which a datetime cannot hold."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz) if kind.unit == "ns" else kind
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        inner = _in_microseconds(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    return pa.time64("us") if pa.types.is_time64(kind) else kind


def _is_foreign(kind: Any) -> bool:
    """Whether it has values of a type that objects lack."""
    own = pa.types.is_decimal(kind) or pa.types.is_time(kind) or pa.types.is_map(kind) or kind == pa.uuid()
    return own or any(_is_foreign(kind.field(at).type) for at in range(kind.num_fields))


def _storable(value: Any, kind: Any, column: str) -> Any:
    if isinstance(value, list) and pa.types.is_map(kind):
        return {str(key): _storable(item, kind.item_type, column) for key, item in value}
    if isinstance(value, list):
        return [_storable(item, kind.value_type, column) for item in value]
    if isinstance(value, dict):
        return {key: _storable(item, kind.field(key).type, column) for key, item in value.items()}
    if isinstance(value, Decimal):
        number = int(value) if kind.scale <= 0 else float(value)
        if Decimal(repr(number)) != value:
            raise InvalidInput(f"column {column!r} holds {value}, which a float would round; cast it to double or text")
        return number
    return str(value) if isinstance(value, UUID | time) else value


def _shape(value: Any) -> Shape | None:
    kinds = set(map(type, value)) if isinstance(value, list) else {type(value)}
    return (kinds.pop(), isinstance(value, list)) if len(kinds) == 1 and kinds <= TYPES.keys() else None


def usual_shapes(objects: Iterable[Object]) -> dict[str, Shape]:
    seen: dict[str, Counter[Shape]] = defaultdict(Counter)
    for data in objects:
        for name, value in data.items():
            if (shape := _shape(value)) and name not in (VECTOR, NOTES):
                seen[name][shape] += 1
    shapes = {name: counts.most_common(1)[0][0] for name, counts in seen.items()}
    floats = {name: (float, listed) for name, (kind, listed) in shapes.items() if (float, listed) in seen[name]}
    return {"id": (str, False), **shapes, **floats}


def _row(data: Object, shapes: dict[str, Shape]) -> tuple[Object, Object]:
    row, left = {}, {}
    for name, value in data.items():
        shape, column = _shape(value), shapes.get(name)
        items = value if isinstance(value, list) else [value]
        if shape and shape == column:
            in_range = shape[0] is not datetime or all(1 < item.year < 9999 for item in items)
            row[name] = value if in_range else None
            if in_range and (shape[0] is not datetime or all(item.tzinfo == UTC for item in items)):
                continue
        elif shape == (int, False) and column == (float, False):
            row[name] = float(value)
        left[name] = value
    fields, notes = split_off_notes(left)
    return row, {**notes, "fields": {**fields, **notes.get("fields", {})}} if left else {}


def write_parquet(
    file: IO[bytes], items: Iterator[tuple[Object, Any]], schema: Object, shapes: dict[str, Shape]
) -> int:
    columns = {name: pa.list_(TYPES[kind]) if listed else TYPES[kind] for name, (kind, listed) in shapes.items()}
    spaces, vector_type = schema["vectors"], pa.list_(pa.float32())
    vectors = pa.struct(dict.fromkeys(spaces, vector_type)) if len(spaces) > 1 else vector_type
    layout = pa.schema({**columns, VECTOR: vectors, NOTES: pa.string()})
    vector_size = 4 * sum(space["width"] or 0 for space in spaces.values())
    count, rows, size = 0, [], 0
    with pq.ParquetWriter(file, layout, compression="zstd", write_page_checksum=True) as writer:
        for count, (data, vector) in enumerate(items, 1):
            row, notes = _row(data, shapes)
            notes |= pieces_note(vector)
            if count == 1:
                notes["schema"] = schema
            rows.append({**row, VECTOR: vector, NOTES: json.dumps(notes) if notes else None})
            size += 256 + len(repr(data)) + len(rows[-1][NOTES] or "") + vector_size
            if size >= GROUP_BYTES:
                writer.write_table(pa.Table.from_pylist(rows, layout))
                rows, size = [], 0
        writer.write_table(pa.Table.from_pylist(rows, layout))
    return count
