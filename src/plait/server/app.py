"""The HTTP application: Weaviate's routes, the native API, the pages and the metrics, behind one guard."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

import plait
from plait.errors import InvalidInput
from plait.server import api, metrics
from plait.server.access import Access
from plait.server.console import pages
from plait.server.guard import Guard, TooLarge, failure
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.rest import node, objects, schema


async def _invalid(_: Request, error: Exception) -> Response:
    """FastAPI's own answer would repeat the whole input."""
    assert isinstance(error, RequestValidationError)
    if isinstance(error.body, bytes) and error.body:  # it was not taken for JSON
        return failure(InvalidInput("the body must be JSON, sent with the header Content-Type: application/json"))
    first = error.errors()[0]
    return failure(InvalidInput(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}"))


async def _unanswered(_: Request, error: Exception) -> Response:
    """FastAPI's own refusals, in the shape of ours. It wraps whatever goes wrong while it reads a body."""
    assert isinstance(error, HTTPException)
    if isinstance(error.__cause__, TooLarge):
        return failure(error.__cause__)
    return JSONResponse({"error": [{"message": error.detail}]}, error.status_code, error.headers)


def report_metrics(request: Request) -> Response:
    return Response(metrics.report(request.app.state.catalog.db), media_type="text/plain; version=0.0.4")


def make_app(catalog: Catalog, access: Access) -> FastAPI:
    app = FastAPI(
        title="plait",
        version=plait.__version__,
        routes=[*schema.route, *objects.route, *node.route, *pages.ROUTES],
        exception_handlers={RequestValidationError: _invalid, HTTPException: _unanswered},
        docs_url=None,  # those pages load scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.catalog = catalog
    for router in api.ROUTERS:
        app.include_router(router)
    app.add_route("/metrics", report_metrics, include_in_schema=False)
    app.add_middleware(Guard, access=access)
    return app
