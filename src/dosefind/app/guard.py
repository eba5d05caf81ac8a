"""What the server refuses before the app sees it, and the headers on all that it sends."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a tunnel may forward the app to another.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.A)

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
}


def refusal(scope: Scope) -> tuple[int, str] | None:
    """The status and reason with which to refuse a request, if it is to be refused."""
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    # Another site can point its own name at 127.0.0.1, but cannot hide that name.
    if not _LOOPBACK.fullmatch(host):
        return 403, "dosefind answers only at 127.0.0.1 and localhost."
    own = f"http://{host}"
    if scope["type"] == "websocket":
        foreign = headers.get("origin") != own
    else:
        embedded = headers.get("sec-fetch-dest") != "document"
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        foreign = headers.get("origin", own) != own or (from_elsewhere and embedded)
    if foreign:
        return 403, "dosefind answers only its own page."
    if scope.get("method", "GET") not in ("GET", "HEAD"):
        return 405, "dosefind takes files only through its page."
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = refusal(scope)
        if refused is None:
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(refused[1], refused[0])(scope, receive, send_with_headers)
