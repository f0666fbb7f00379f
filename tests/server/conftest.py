"""One open server for all the tests, each of which keeps to classes of its own."""

import itertools

import pytest

pytest.register_assert_rewrite("server_kit")

from server_kit import Server  # noqa: E402

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "db"
    with Server(folder, "--allow-host", "search.test", DEFAULT_VECTORIZER_MODULE="text2vec-transformers") as running:
        yield running
    assert "Traceback" not in "".join(running.log)


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def name():
    """For a class that does not exist yet."""
    return f"Class{next(NUMBERS)}"
