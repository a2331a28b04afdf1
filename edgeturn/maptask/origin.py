"""Keeps other sites in the same browser away from the engine and the recordings."""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

# Any port, as a tunnel may change it. Any other name could be a site's own, rebound to loopback.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@web.middleware
async def own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    headers = request.headers
    if not _LOOPBACK.fullmatch(host := headers.get("Host", "")):
        raise web.HTTPForbidden(text="edgeturn maptask answers only as 127.0.0.1 or localhost")
    own_origin = f"http://{host}"
    is_link = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    is_own = headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none") or is_link
    if not is_own or headers.get("Origin", own_origin) != own_origin:
        raise web.HTTPForbidden(text="edgeturn maptask answers only its own page")
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
