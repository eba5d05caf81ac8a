"""Processes that do the work, so that the server always answers and any task can be cancelled.

A task is asked to stop at its next message. If it sends none in time, its process is ended and
another takes its place.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from dosefind.app.messages import Message
from dosefind.app.tasks import STOP, work

MAX_BUSY = 6
MAX_IDLE = 4
POLL = 0.005
"""Seconds between looks for a free process."""
GRACE = 1.5
"""Seconds that a task has to stop by itself: about what a new process takes to start."""

_CRASHED = "The calculation ended unexpectedly, perhaps for lack of memory. Your inputs are kept."


class _Worker:
    def __init__(self, folder: Path | None) -> None:
        context = get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs, folder), daemon=True)
        self.process.start()
        theirs.close()
        self._thread = ThreadPoolExecutor(1)
        self.ready = self._thread.submit(self.pipe.recv)

    def receive(self) -> "asyncio.Future[Message]":
        return asyncio.wrap_future(self._thread.submit(self.pipe.recv))

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self._thread.shutdown()
        self.pipe.close()


class Workers:
    """The processes that all of a server's pages share. They keep nothing from task to task."""

    def __init__(self, folder: Path | None = None) -> None:
        """`folder` is that of the study, the only one that a task may read or write."""
        self._folder = folder
        self._all: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._room = asyncio.Semaphore(MAX_BUSY)

    def start(self, count: int) -> None:
        """Add processes, which get ready in the background."""
        for _ in range(count):
            self._idle.append(worker := _Worker(self._folder))
            self._all.add(worker)

    def close(self) -> None:
        while self._all:
            self._all.pop().end()

    async def run(
        self,
        task: str,
        request: object,
        deliver: Callable[[Message], Awaitable[None]],
        unwanted: "asyncio.Future[None]",
    ) -> None:
        """Deliver the task's messages until the last one, or until they are unwanted."""
        async with self._room:
            worker, sound = await self._take(), False
            try:
                worker.ready.result()
                sound = unwanted.done() or await _relay(worker, (task, request), deliver, unwanted)
            except (EOFError, OSError):
                await deliver({"done": True, "problems": [_CRASHED], "retry": True})
            finally:
                self._release(worker, sound)

    async def _take(self) -> _Worker:
        """The first that is free: a busy one often is, long before a new one has started."""
        for lost in [idle for idle in self._idle if not idle.process.is_alive()]:
            self._idle.remove(lost)
            self._release(lost, sound=False)
        while True:
            ready = [worker for worker in self._idle if worker.ready.done()]
            if ready:
                self._idle.remove(ready[-1])
            if not self._idle:
                self.start(1)  # So that quick work need not wait for slow.
            if ready:
                return ready[-1]
            await asyncio.sleep(POLL)

    def _release(self, worker: _Worker, sound: bool) -> None:
        if worker not in self._all:
            return
        if sound and len(self._idle) < MAX_IDLE:
            self._idle.append(worker)
        else:
            self._all.remove(worker)
            worker.end()


async def _relay(
    worker: _Worker,
    job: tuple[str, object],
    deliver: Callable[[Message], Awaitable[None]],
    unwanted: "asyncio.Future[None]",
) -> bool:
    """Returns whether the worker is free for another task."""
    worker.pipe.send(job)
    while True:
        coming = worker.receive()
        either: list[asyncio.Future[Any]] = [coming, unwanted]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if unwanted.done():
            break
        await deliver(coming.result())
        if "done" in coming.result():
            return True
    worker.pipe.send(STOP)
    try:
        async with asyncio.timeout(GRACE):
            while "done" not in await coming:
                coming = worker.receive()
    except TimeoutError:
        return False
    return True
