"""The gRPC server. Every call passes the same check of its key, and has its errors translated."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc

from plait.errors import Busy, Error, Unreachable
from plait.limits import MAX_BODY_BYTES
from plait.server import metrics
from plait.server.access import Access, Forbidden, Unauthenticated
from plait.server.settings import Role, Settings
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.grpc import service
from plait.server.weaviate.grpc.messages import Message, pb
from plait.server.weaviate.vectorizers import refuse_other_urls

THREADS = 256  # each open stream holds one
SERVING = b"\x08\x01"
CALLS: dict[str, tuple[Callable[[Catalog, Message], Message], Role]] = {
    "Search": (service.search, Role.READER),
    "Aggregate": (service.aggregation, Role.READER),
    "TenantsGet": (service.tenants_get, Role.READER),
    "BatchObjects": (service.batch_objects, Role.WRITER),
    "BatchReferences": (service.batch_references, Role.WRITER),
    "BatchDelete": (service.batch_delete, Role.WRITER),
}
CODES: dict[type[Exception], Any] = {
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    Busy: grpc.StatusCode.UNAVAILABLE,
    Unreachable: grpc.StatusCode.UNAVAILABLE,
}
OPTIONS = (
    ("grpc.max_receive_message_length", MAX_BODY_BYTES),
    ("grpc.max_send_message_length", -1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
)


def _fail(name: str, started: float, error: Exception, context: Any) -> NoReturn:
    if not (expected := isinstance(error, Error)):
        logging.getLogger("plait").exception("plait: the gRPC call %s failed", name)
    code: Any = CODES.get(type(error), grpc.StatusCode.UNKNOWN) if expected else grpc.StatusCode.INTERNAL
    metrics.record("grpc", name, code.name, started)
    context.abort(code, str(error)[:1000] if expected else "internal error; see the server's log")
    raise error


class Servicer(pb.weaviate_pb2_grpc.WeaviateServicer):  # type: ignore[misc]
    def __init__(self, catalog: Catalog, access: Access) -> None:
        self._catalog, self._access = catalog, access
        for name, (function, role) in CALLS.items():
            setattr(self, name, self._unary(name, function, role))

    def _admit(self, role: Role, context: Any) -> None:
        headers = context.invocation_metadata()
        self._access.require(role, dict(headers).get("authorization"))
        refuse_other_urls(headers)

    def _unary(self, name: str, function: Callable[[Catalog, Message], Message], role: Role) -> Any:
        def call(request: Message, context: Any) -> Message:
            started = time.perf_counter()
            try:
                self._admit(role, context)
                reply = function(self._catalog, request)
            except Exception as error:
                _fail(name, started, error, context)
            metrics.record("grpc", name, "OK", started)
            return reply

        return call

    def BatchStream(self, requests: Iterator[Message], context: Any) -> Iterator[Message]:
        started = time.perf_counter()
        try:
            self._admit(Role.WRITER, context)
            yield from service.batch_stream(self._catalog, requests)
        except grpc.RpcError:  # the client has gone
            return
        except Exception as error:
            _fail("BatchStream", started, error, context)
        metrics.record("grpc", "BatchStream", "OK", started)


def start(catalog: Catalog, access: Access, settings: Settings, address: str) -> Any:
    server = grpc.server(ThreadPoolExecutor(THREADS, "plait-grpc"), options=OPTIONS)
    pb.weaviate_pb2_grpc.add_WeaviateServicer_to_server(Servicer(catalog, access), server)
    health = {"Check": grpc.unary_unary_rpc_method_handler(lambda request, context: SERVING)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("grpc.health.v1.Health", health)])
    if settings.tls:
        certificate, key = (path.read_bytes() for path in settings.tls)
        server.add_secure_port(address, grpc.ssl_server_credentials([(key, certificate)]))
    else:
        server.add_insecure_port(address)
    server.start()
    return server
