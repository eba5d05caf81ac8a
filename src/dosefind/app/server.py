"""The server: Shiny behind the guard, on this computer's loopback address only."""

import errno
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from shiny import App

from dosefind.app.guard import Guard
from dosefind.app.request import MAX_UPLOAD
from dosefind.app.session import server
from dosefind.app.workers import Message, Workers
from dosefind.core.errors import InputError

HOST = "127.0.0.1"
USUAL_PORT = 8050
MAX_MESSAGE = 6 * MAX_UPLOAD
"""Bytes in one request: a design, patients and scenarios, each as a file and as text."""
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


def run(opening: Message, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is given the address once it takes connections."""
    workers = Workers()
    app = App(
        STATIC / "index.html",
        server(opening, workers),
        static_assets={"/static": STATIC},
        test_mode=False,
    )
    app.on_shutdown(workers.close)
    config = uvicorn.Config(
        Guard(app),
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws_max_size=MAX_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    with listen(port) as listening:
        try:
            workers.start(2)
            announce(f"http://{HOST}:{listening.getsockname()[1]}/")
            uvicorn.Server(config).run([listening])
        finally:
            workers.close()
