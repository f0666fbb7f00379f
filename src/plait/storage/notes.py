"""Small JSON values by key, for programs that keep settings beside their collections."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from plait import checks
from plait.errors import InvalidInput, shown
from plait.storage import tables
from plait.storage.connections import Pool
from plait.storage.objects import to_json


def _encoded(value: object) -> bytes:
    """The encoder would turn NaN into null, and dates, bytes and number keys into text, in silence."""
    with suppress(RecursionError):  # the encoder can go deeper than the decoder
        if msgspec.json.decode(stored := to_json(value)) == value:
            return stored
    raise InvalidInput(f"notes must be JSON, and {shown(value)} would not come back as it is")


class Notes:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def get(self, key: str) -> Any:
        return self._between(checks.text("a note's key", key), key).get(key)

    def starting(self, prefix: str = "") -> dict[str, Any]:
        """The notes whose keys begin with `prefix`, in order."""
        return self._between(checks.text("a prefix", prefix), prefix + "\U0010ffff")

    def update(self, notes: Mapping[str, Any]) -> None:
        """Set them all in one commit. None deletes a note."""
        if not isinstance(notes, Mapping):
            raise InvalidInput(f"notes must be a dict from keys to values, not {shown(notes)}")
        stored = {checks.text("a note's key", k): None if v is None else _encoded(v) for k, v in notes.items()}
        with self._pool.writing() as connection:
            tables.put_notes(connection, stored)

    def _between(self, first: str, last: str) -> dict[str, Any]:
        with self._pool.reading() as connection:
            found = tables.notes_between(connection, first, last)
        return {key: msgspec.json.decode(value) for key, value in found}
