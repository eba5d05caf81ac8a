"""One open page. It asks on lanes, and a new request on a lane takes the place of the last."""

import asyncio
import json
from contextlib import suppress

from starlette.status import WS_1003_UNSUPPORTED_DATA
from starlette.websockets import WebSocket, WebSocketDisconnect

from dosefind.app.messages import Message, Opening
from dosefind.app.tasks import TASKS, WRITING
from dosefind.app.workers import Workers


class Lane:
    """Runs one task for one page, a request at a time. Each message carries its request's ticket,
    by which the page tells the answer to its present inputs from any other."""

    def __init__(self, task: str, page: WebSocket, workers: Workers) -> None:
        self._task, self._page, self._workers = task, page, workers
        self._running: asyncio.Task[None] | None = None
        self._unwanted: asyncio.Future[None] | None = None

    def cancel(self) -> None:
        if self._unwanted and not self._unwanted.done() and self._task not in WRITING:
            self._unwanted.set_result(None)

    def ask(self, ticket: object, request: object) -> None:
        self.cancel()
        before = self._running
        unwanted = self._unwanted = asyncio.get_running_loop().create_future()

        async def deliver(message: Message) -> None:
            address = {"task": self._task, "ticket": ticket}
            with suppress(WebSocketDisconnect, RuntimeError):  # The page has just closed.
                await self._page.send_text(json.dumps(message | address))

        async def run() -> None:
            if before:
                await asyncio.wait([before])
            if not unwanted.done():
                await self._workers.run(self._task, request, deliver, unwanted)

        self._running = asyncio.create_task(run())


async def serve_page(page: WebSocket, *, opening: Opening, workers: Workers) -> None:
    """Each message names a task, and has a ticket and a request. A request of null cancels."""
    lanes = {task: Lane(task, page, workers) for task in TASKS}
    await page.accept()
    try:
        await page.send_text(json.dumps({"opening": await asyncio.to_thread(opening)}))
        while True:
            asked = await page.receive_json()
            if asked["request"] is None:
                lanes[asked["task"]].cancel()
            else:
                lanes[asked["task"]].ask(asked["ticket"], asked["request"])
    except WebSocketDisconnect:
        pass
    except (ValueError, LookupError, TypeError, RecursionError):
        await page.close(WS_1003_UNSUPPORTED_DATA)
    finally:
        for lane in lanes.values():
            lane.cancel()
