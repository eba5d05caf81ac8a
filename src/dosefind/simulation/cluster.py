"""Jobs on an existing Dask cluster. Its scheduler runs again whatever a lost worker had."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from dosefind.core.errors import InputError
from dosefind.core.settings import show

T = TypeVar("T")

CONNECTING = 10.0
"""Seconds to wait for the scheduler."""
IDLE = 120.0
"""Seconds to wait while it has no workers. A cluster that scales on demand starts with none."""
IN_FLIGHT = 2000


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            'scheduler: Dask is not installed. In a dosefind clone, run: pip install ".[cluster]"'
        ) from None
    client_class: Any = distributed.Client
    try:
        client = client_class(address, timeout=CONNECTING, set_as_default=False, name="dosefind")
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"scheduler: {show(address)} cannot be used ({show(str(error))}). Write the address "
            "that the scheduler printed, as tcp://HOST:PORT."
        ) from None
    except OSError:
        raise InputError(
            f"scheduler: no answer from {show(address)} within {CONNECTING:g} s. Check the address "
            "and that the scheduler is running, or leave it out to use this machine."
        ) from None
    try:
        yield Cluster(client, address)
    finally:
        client.close()


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._place = client, f"scheduler {show(address)}"

    def run(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        """The result of each call, in the order that they finish."""
        from distributed import KilledWorker

        finished: SimpleQueue[Any] = SimpleQueue()
        running: set[Any] = set()
        waiting, release = iter(calls), version("dosefind")
        try:
            for _ in calls:
                for call in islice(waiting, IN_FLIGHT - len(running)):
                    job = _Call(release, function, call)
                    running.add(future := self._client.submit(job.run, pure=False))
                    future.add_done_callback(finished.put)
                future = self._next(finished)
                result: T = future.result()
                running.remove(future)
                yield result
        except KilledWorker:
            raise InputError(
                f"{self._place}: one job died on several workers in turn. Give them more memory."
            ) from None
        except (CancelledError, OSError):
            raise self._lost() from None
        except (ImportError, RuntimeError) as error:
            raise InputError(
                f"{self._place}: the cluster could not run the work ({type(error).__name__}). "
                f"Install dosefind {release} on the scheduler and on every worker."
            ) from error

    def _next(self, finished: "SimpleQueue[Any]") -> Any:
        staffed = time.monotonic()
        while True:
            try:
                return finished.get(timeout=min(1, IDLE))
            except Empty:
                if self._client.status != "running":
                    raise self._lost() from None
                if self._client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > IDLE:
                    raise InputError(
                        f"{self._place}: it has had no workers for {IDLE:g} s. Start some."
                    ) from None

    def _lost(self) -> InputError:
        return InputError(f"{self._place}: the connection was lost. Check it, and run this again.")


class _Call:
    """Opaque to Dask, which would otherwise search the arguments for tasks of its own."""

    def __init__(self, release: str, function: Callable[..., Any], call: tuple[Any, ...]) -> None:
        self._release, self._function, self._call = release, function, call

    def run(self) -> Any:
        if (found := version("dosefind")) != self._release:
            raise InputError(
                f"scheduler: a worker has dosefind {found}, and this machine has {self._release}. "
                "Install the same release everywhere."
            )
        return self._function(*self._call)
