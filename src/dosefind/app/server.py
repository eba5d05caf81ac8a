"""The server: one page and one websocket, on this computer's loopback address only."""

import errno
import mimetypes
import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles

from dosefind.app.guard import Guard
from dosefind.app.messages import MAX_MESSAGE, Opening
from dosefind.app.session import serve_page
from dosefind.app.workers import Workers
from dosefind.core.errors import InputError

HOST = "127.0.0.1"
USUAL_PORT = 8050
STATIC = Path(__file__).parent / "static"


def listen(port: int | None) -> socket.socket:
    """A socket on that port. Without one, the usual port or else any that is free."""
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port: {port} is not a port. Write a number from 1024 to 65535.")
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise InputError(f"--port: {port} {cause}. Choose another, or leave it out.") from None


def run(
    prepare: Callable[[], Opening],
    folder: Path | None,
    port: int | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` is given the address once it takes connections.

    `prepare` reads what a new page shows, while the first worker starts. `folder` is a study's.
    """
    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    with listen(port) as listening, closing(Workers(folder)) as workers:
        workers.start(1)
        routes = [
            WebSocketRoute("/websocket/", partial(serve_page, opening=prepare(), workers=workers)),
            Mount("/", StaticFiles(directory=STATIC, html=True)),
        ]
        config = uvicorn.Config(
            Guard(Starlette(routes=routes)),
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        announce(f"http://{HOST}:{listening.getsockname()[1]}/")
        uvicorn.Server(config).run([listening])
