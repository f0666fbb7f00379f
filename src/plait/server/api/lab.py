"""The lab's calls. They store nothing. The lab has a kernel of its own, so it is loaded only when it is used."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import Field, Strict

from plait.server.api.routing import Body, Listed, as_json, router_at
from plait.server.console.replay import replay_page

router = router_at("/api/lab")

Scores = Listed[Annotated[tuple[str, float], Strict(False)]]


class Setup(Body):
    documents: Listed[str]
    query: str
    k: int = 3
    block_size: int = 4
    k1: float = 1.2
    b: float = 0.75
    analyzer: str = "word"
    stopwords: bool = True


class Ids(Body):
    ids: Listed[int]
    previous: int = Field(-1, description="The last id of the block before.")


class Lists(Body):
    keyword: Scores
    vector: Scores


class Everything(Body):
    link: str = Field(max_length=2**20, description="The fragment of the lab's URL, which fills in the page's form.")
    run: Setup
    pack: Ids
    fuse: Lists


def _run(body: Setup) -> object:
    from plait.lab import experiment

    return experiment.run_experiment(experiment.Setup(**dict(body)))


def _pack(body: Ids) -> object:
    from plait.lab.packing import pack_ids

    return pack_ids(body.ids, body.previous)


def _fuse(body: Lists) -> object:
    from plait.lab.blending import blends

    return blends(body.keyword, body.vector)


@router.post("/run", response_model=dict[str, Any])
def run_lab(body: Setup) -> Response:
    """Index some documents in memory, and give each step of the four keyword algorithms."""
    return as_json(_run(body))


@router.post("/pack", response_model=dict[str, Any])
def pack_block(body: Ids) -> Response:
    """A block of ids as raw numbers, as deltas, bit-packed, and as the index stores it."""
    return as_json(_pack(body))


@router.post("/fuse", response_model=list[dict[str, Any]])
def fuse_lists(body: Lists) -> Response:
    """The ranked and the relative fusion of two lists, from alpha 0 to 1."""
    return as_json(_fuse(body))


@router.post("/export", response_class=Response)
def export_lab(body: Everything) -> Response:
    """One HTML file that replays those three with no server."""
    recording = {"link": body.link, "run": _run(body.run), "pack": _pack(body.pack), "fuse": _fuse(body.fuse)}
    headers = {"Content-Disposition": 'attachment; filename="plait-lab.html"'}
    return Response(replay_page(recording), headers=headers, media_type="text/html")
