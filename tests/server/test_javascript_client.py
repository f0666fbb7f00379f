"""Weaviate's JavaScript client."""

import os
import shutil

import pytest
from server_kit import CLIENTS, HERE, installed, output_of

GREEN, BLACK, RYE = "green tea", "black tea leaves", "rye bread"


def test_a_whole_program(server):
    places = [CLIENTS / "node" / "bin", CLIENTS.with_name("bin"), *os.get_exec_path()]  # as in the Makefile
    node = shutil.which("node", path=os.pathsep.join(map(str, places)))
    command = [node, HERE / "clients" / "javascript.cjs", str(server.port), str(server.grpc_port)]
    seen = output_of(command, NODE_PATH=str(installed("js") / "node_modules"))

    assert "plait does not support generative search" in seen["shop"].pop("generate")
    assert seen["shop"] == {
        "errors": False,
        "bm25": [GREEN, BLACK],
        "explained": ", BM25F_rye_frequency:1, BM25F_rye_propLength:2",
        "text": [RYE],
        "object": [RYE, BLACK, GREEN],
        "weighted": [RYE, BLACK, GREEN],
        "autocut": [GREEN],
        "ranked": [RYE, pytest.approx(0.75 / 60 + 0.25 / 62)],
        "relative": [RYE, 0.75],
        "filtered": [GREEN],
        "through": [GREEN, BLACK],
        "sorted": [BLACK, RYE, GREEN],
        "groups": [["drink", 2], ["food", 1]],
        "linked": [[1, 1], {"name": "Acme"}],
        "price": {"price": {"sum": 12, "mean": 4}},
        "kinds": [["drink", 2], ["food", 1]],
        "cursor": [3, 5, 4],
        "deleted": 2,
        "left": ["bun"],
    }
    assert seen["inferred"]["read"] == [seen["inferred"]["written"]] * 2
    assert seen["inferred"]["nearest"] == 2
    note = "我们在北京大学学习"
    assert seen["tenants"] == {"found": [[note], []], "near": [note], "statuses": ["ACTIVE", "INACTIVE"]}
    assert seen["streamed"] == [False, 2500]
