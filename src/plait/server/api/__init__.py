"""The library's own calls as JSON, under /api. FastAPI describes them at /openapi.json."""

from plait.server.api import collections, files, lab

ROUTERS = (lab.router, files.router, collections.router)
