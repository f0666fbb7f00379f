"""A server in processes of its own, and the searches that are sent to it."""

import re
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import psutil
import weaviate
from weaviate.classes.config import Configure, DataType, Property
from weaviate.classes.data import DataObject
from weaviate.proto.v1 import search_get_pb2

import plait
from benchmarks.inputs import VectorSet

NAME = "Passage"
OBJECTS = 100_000
BATCH = 1_000


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    grpc_port: int

    def client(self) -> weaviate.WeaviateClient:
        return weaviate.connect_to_local("127.0.0.1", self.port, self.grpc_port, skip_init_checks=True)

    def raw_search(self) -> Callable[..., bytes]:
        """On a connection of its own. Bytes go in and out, which leaves the cores to the server."""
        channel = grpc.insecure_channel(f"127.0.0.1:{self.grpc_port}", [("grpc.use_local_subchannel_pool", 1)])
        return channel.unary_unary("/weaviate.v1.Weaviate/Search")

    def _processes(self) -> list[psutil.Process]:
        return [first := psutil.Process(self.pid), *first.children()]

    def cpu_seconds(self) -> float:
        """User and system time, over all threads."""
        return sum(sum(process.cpu_times()[:2]) for process in self._processes())

    def memory_bytes(self) -> int:
        """Resident, less mapped files."""
        return sum(memory.rss - memory.shared for memory in map(psutil.Process.memory_info, self._processes()))


@contextmanager
def serving(folder: Path, workers: int) -> Iterator[Server]:
    options = ["--db", str(folder), "--port", "0", "--grpc-port", "0", "--workers", str(workers)]
    with (log := folder.with_suffix(".log")).open("w") as stream:
        process = subprocess.Popen([sys.executable, "-m", "plait", "serve", *options], stderr=stream)
    try:
        while not (ports := re.search(r":(\d+) and gRPC port (\d+)", log.read_text())):
            if process.poll() is not None:
                raise RuntimeError(f"the server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield Server(process.pid, int(ports[1]), int(ports[2]))
    finally:
        process.terminate()
        process.wait()


def uuid_of(row: int) -> uuid.UUID:
    return uuid.UUID(int=row)


def fill(server: Server, data: VectorSet) -> float:
    """Returns the objects written in a second."""
    rows, start = range(min(OBJECTS, len(data.texts))), time.perf_counter()
    with server.client() as client:
        text = Property(name="text", data_type=DataType.TEXT)
        passages = client.collections.create(NAME, properties=[text], vector_config=Configure.Vectors.self_provided())
        for at in range(0, len(rows), BATCH):
            batch = [
                DataObject({"text": data.texts[row]}, uuid_of(row), data.vectors[row].tolist())
                for row in rows[at : at + BATCH]
            ]
            if (written := passages.data.insert_many(batch)).has_errors:
                raise RuntimeError(f"the server refused objects: {written.errors}")
    return len(rows) / (time.perf_counter() - start)


def compact(folder: Path) -> None:
    with plait.open(folder) as db:
        db[NAME].compact()


def requests(data: VectorSet) -> dict[str, list[bytes]]:
    """By the name of the library's call that does the same."""

    def request(**search: dict) -> bytes:
        wanted = {"metadata": {"uuid": True, "score": True}, "properties": {"return_all_nonref_properties": True}}
        return search_get_pb2.SearchRequest(collection=NAME, limit=10, **wanted, **search).SerializeToString()

    pairs = [(text, {"vectors": [{"vector_bytes": vector.tobytes()}]}) for text, vector in data.pairs]
    return {
        "keyword": [request(bm25_search={"query": text}) for text, _ in pairs],
        "nearest": [request(near_vector=vector) for _, vector in pairs],
        "search": [request(hybrid_search={"query": text, "alpha": 0.5, **vector}) for text, vector in pairs],
    }
