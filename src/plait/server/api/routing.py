"""What the native API's routes share."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from plait.database import Database
from plait.errors import InvalidInput, shown
from plait.server.settings import Settings
from plait.server.weaviate.rest.routing import encode

# Or a long list of wrong items would make an error for each.
type Listed[T] = Annotated[list[T], Field(fail_fast=True)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


async def _only_known_parameters(request: Request) -> None:
    """FastAPI would ignore the others, and a mistyped deletion could take more than was meant."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params.keys() - known:
        raise InvalidInput(f"this call has no parameter {shown(name)}")


def router_at(prefix: str) -> APIRouter:
    return APIRouter(prefix=prefix, dependencies=[Depends(_only_known_parameters)])


async def _database(request: Request) -> Database:
    return request.app.state.catalog.db  # type: ignore[no-any-return]


async def _settings(request: Request) -> Settings:
    return request.app.state.catalog.settings  # type: ignore[no-any-return]


Db = Annotated[Database, Depends(_database)]
Served = Annotated[Settings, Depends(_settings)]


def as_json(value: object) -> Response:
    return Response(encode(value), media_type="application/json")
