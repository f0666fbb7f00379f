import asyncio
import threading

import pytest

import plait
from plait.aio import AsyncCollection


async def test_the_loop_runs_while_a_call_waits(tmp_path):
    released = threading.Event()

    def embed(texts):
        assert released.wait(60)  # which only the loop can bring about
        return [[len(text), 1] for text in texts]

    async with plait.aio.open(tmp_path) as db:
        docs = await db.create("docs", embedder=embed)
        adding = asyncio.ensure_future(docs.add({"id": at, "text": "elm " * (at + 1)} for at in range(600)))
        await asyncio.sleep(0.01)
        assert not adding.done() and await docs.count() == 0
        released.set()
        await adding
        found = await asyncio.gather(*(docs.search("elm", offset=at) for at in range(8)))
        assert found == [docs.sync.search("elm", offset=at) for at in range(8)]
        assert [data["id"] async for data in docs.scan()] == list(map(str, range(600)))
        with pytest.raises(plait.NotFound):
            await db.collection("other")
    db = await plait.aio.open(tmp_path, read_only=True)
    assert await db.names() == ["docs"]
    await db.close()


def test_every_method_has_its_twin():
    assert {name for name in vars(plait.Collection) if name[0] != "_"} - set(vars(AsyncCollection)) == {"schema"}
