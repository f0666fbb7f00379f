import pytest

import plait


@pytest.fixture
def read(db, tmp_path):
    """Index one file. Gives its objects without `file` and the ids made from it, and the summary."""

    def read(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        summary = plait.index_files(db, tmp_path / name, embed=False, **options)
        objects = list(db["docs"].scan()) if "docs" in db else []
        return [
            {k: v for k, v in data.items() if k != "file" and not (k == "id" and "#" in v)} for data in objects
        ], summary

    return read
