"""Serve the pages and their scripts and styles."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

STATIC = Path(__file__).parent / "static"
PAGES = {"console.html": "/", "lab.html": "/lab"}
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# With trusted types required and none defined, the browser refuses to parse any string as HTML.
FORBIDDEN = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types"
OWN = "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": f"{FORBIDDEN}; {OWN}",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _route(file: Path) -> Route:
    def page(_: Request) -> Response:
        return Response(file.read_bytes(), headers=HEADERS, media_type=TYPES[file.suffix])

    return Route(PAGES.get(file.name, f"/static/{file.name}"), page, include_in_schema=False)


ROUTES = [_route(file) for file in sorted(STATIC.iterdir()) if file.suffix in TYPES]
PATHS = frozenset(route.path for route in ROUTES)
