"""Handlers are plain functions of a `Call` that return JSON. They run in threads."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.errors import InvalidInput, NotFound, shown
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.classes import Class
from plait.server.weaviate.definitions import parsed, without_nulls
from plait.server.weaviate.vectorizers import refuse_other_urls

encode = msgspec.json.Encoder(enc_hook=np.ndarray.tolist).encode


class BadRequest(InvalidInput):
    """A body that is not JSON."""


class Call(NamedTuple):
    catalog: Catalog
    path: Mapping[str, str]
    query: Mapping[str, str]
    raw: bytes

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.raw)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadRequest(f"the body is not valid JSON: {error}") from None

    def body[T](self, shape: type[T]) -> T:
        return parsed(self.json(), shape, "the request's body")

    def settings[T](self, shape: type[T]) -> T:
        """A body in which null means the default."""
        return parsed(without_nulls(self.json()), shape, "the request's body")

    def cls(self) -> Class:
        return self.catalog.get(self.path["cls"])

    def number(self, name: str) -> int | None:
        if (text := self.query.get(name)) and not (text.isdecimal() and len(text) < 19):
            raise InvalidInput(f"{name} must be a whole number, not {shown(text)}")
        return int(text) if text else None


Handler = Callable[[Call], Any]


class Routes(list[Route]):
    def __call__(self, method: str, *paths: str, status: int = 200) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            def answer(call: Call) -> Response:
                found = handler(call)
                return Response(b"" if found is None else encode(found), status, media_type="application/json")

            async def endpoint(request: Request) -> Response:
                refuse_other_urls(request.headers.items())
                call = Call(request.app.state.catalog, request.path_params, request.query_params, await request.body())
                return await run_in_threadpool(answer, call)

            endpoint.__name__ = handler.__name__  # the operation's name in the metrics
            self.extend(Route(f"/v1{path}", endpoint, methods=[method]) for path in paths)
            return handler

        return register


def found[T](value: T | None, what: str) -> T:
    if value is None:
        raise NotFound(f"{what} was not found")
    return value
