"""The HTTP application: Weaviate's routes, the native API and the metrics, behind one guard."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.requests import Request
from starlette.responses import Response

import plait
from plait.errors import InvalidInput
from plait.server import metrics, native
from plait.server.access import Access
from plait.server.guard import Guard, failure
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.rest import node, objects, schema


async def _invalid(_: Request, error: Exception) -> Response:
    """FastAPI's own answer would repeat the whole input."""
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return failure(InvalidInput(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}"))


def _metrics(request: Request) -> Response:
    return Response(metrics.report(request.app.state.catalog.db), media_type="text/plain; version=0.0.4")


def make_app(catalog: Catalog, access: Access) -> FastAPI:
    app = FastAPI(
        title="plait",
        version=plait.__version__,
        routes=[*schema.route, *objects.route, *node.route],
        exception_handlers={RequestValidationError: _invalid},
        docs_url=None,  # those pages load scripts from the internet
        redoc_url=None,
    )
    app.state.catalog = catalog
    app.include_router(native.router)
    app.add_route("/metrics", _metrics, name="metrics", include_in_schema=False)
    app.add_middleware(Guard, access=access)
    return app
