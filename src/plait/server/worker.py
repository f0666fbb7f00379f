"""One serving process: HTTP on its main thread, and gRPC on a pool of others."""

import asyncio
import ctypes
import gc
import logging
import multiprocessing.connection
import os
import platform
import signal
import socket
import threading
from collections.abc import Callable

import anyio.to_thread
import uvicorn

import plait
from plait.native.jit import compile_all
from plait.opening import open_any
from plait.server.access import Access
from plait.server.app import make_app
from plait.server.settings import Settings, address
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.grpc import listener

GRACE = 20  # seconds that running requests get to finish
HTTP_THREADS = 128
M_ARENA_MAX = -8


class HttpServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_ready: Callable[[], None], on_stop: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_ready, self._on_stop = on_ready, on_stop

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = HTTP_THREADS
        await super().startup(sockets)
        await asyncio.to_thread(self._on_ready)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._on_stop()
        await super().shutdown(sockets)


def _share_one_heap() -> None:
    """glibc would give threads heaps of their own, each as large as its greatest need. Python runs one at a time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def work(
    settings: Settings,
    http_socket: socket.socket,
    on_ready: Callable[[Catalog], None],
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """Serve until SIGINT or SIGTERM, then finish what is running and close the database."""
    _share_one_heap()
    compile_all()
    with open_any(settings.db, settings.shards, settings.ray_address, replicas=settings.replicas) as db:
        catalog, access = Catalog(db, settings), Access(settings)
        certificate, key = settings.tls or (None, None)
        config = uvicorn.Config(
            make_app(catalog, access),
            ws="none",
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,  # longer than clients keep an idle connection, or they would race its closing
            timeout_graceful_shutdown=GRACE,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        rpc = listener.start(catalog, access, settings, address(http_socket.getsockname()[0], settings.grpc_port))

        def stop() -> None:
            rpc.stop(GRACE)
            on_stop()

        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises them again once it has stopped
            signal.signal(number, lambda *_: None)
        gc.freeze()  # what has been loaded stays, so the collector need not walk through it again
        try:
            HttpServer(config, lambda: on_ready(catalog), stop).run([http_socket])
        finally:
            rpc.stop(GRACE).wait()


def assist(settings: Settings, http_socket: socket.socket, parent: multiprocessing.connection.Connection) -> None:
    """A further worker. It stops when its parent closes the pipe, or dies."""

    def watch_parent(_: Catalog) -> None:
        parent.send_bytes(b"ready")
        threading.Thread(target=stop_with_parent, daemon=True).start()

    def stop_with_parent() -> None:
        multiprocessing.connection.wait([parent])
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        work(settings, http_socket, watch_parent)
    except (plait.Error, OSError) as error:
        logging.getLogger("plait").error("plait: a worker stopped: %s", error)
