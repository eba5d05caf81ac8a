"""Where independent jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self, TypeVar

from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress, part_of, silent
from dosefind.core.settings import show

if TYPE_CHECKING:
    from dosefind.simulation.cluster import Cluster

WORTH_SHARING = 4.0
"""Seconds of work that repay starting other processes."""

Job = TypeVar("Job")
Found = TypeVar("Found")


class Workers:
    """A `with` block in which jobs can be run. By default all cores are used, once that pays."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        self._count = None if count is None else whole_number("workers", count, 1, 1024)
        if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
            raise InputError(
                f"scheduler: {show(scheduler)} is not an address. Write it as tcp://HOST:PORT."
            )
        if scheduler and count:
            raise InputError("workers: a cluster brings its own. Give workers or a scheduler.")
        self._scheduler, self._stack = scheduler, ExitStack()
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        if self._scheduler:
            from dosefind.simulation.cluster import connect

            self._cluster = self._stack.enter_context(connect(self._scheduler))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self,
        work: Callable[[Job, int | None, Progress], Found],
        jobs: Sequence[Job],
        progress: Progress = silent,
    ) -> Iterator[tuple[int, Found]]:
        """Each job's place and result, as soon as it is done and so in no fixed order.

        `work` is also told how many processes it may use itself, and where to report progress.
        """
        done, began = 0, time.perf_counter()
        while done < len(jobs) and not self._shares(done, len(jobs), time.perf_counter() - began):
            part = part_of(progress, done / len(jobs), (done + 1) / len(jobs))
            yield done, work(jobs[done], self._count, part)
            done += 1
            progress(done / len(jobs))
        calls = [(work, place, jobs[place]) for place in range(done, len(jobs))]
        if not calls:
            return
        if self._cluster:
            results = self._cluster.run(_placed, calls)
        else:
            from joblib import Parallel, cpu_count, delayed

            count = min(self._count or cpu_count(), len(calls))
            parallel = Parallel(count, return_as="generator_unordered")
            results = parallel(delayed(_placed)(*call) for call in calls)
        self._stack.callback(_abandon, results)
        for finished, result in enumerate(results, done + 1):
            yield result
            progress(finished / len(jobs))

    def _shares(self, done: int, jobs: int, seconds: float) -> bool:
        left = jobs - done
        if self._cluster or self._count:
            return bool(self._cluster) or (self._count != 1 and left > 1)
        # The first job also pays for imports, so it is believed only if it was long.
        if left < 2 or seconds < WORTH_SHARING / 16 or not done:
            return False
        return seconds / done * left > WORTH_SHARING


def _placed(
    work: Callable[[Job, int | None, Progress], Found], place: int, job: Job
) -> tuple[int, Found]:
    return place, work(job, 1, silent)


def _abandon(results: Iterator[object]) -> None:
    """Stop any jobs that are left, without joblib's warning that their results go unused."""
    import warnings
    from collections.abc import Generator

    if isinstance(results, Generator):
        with warnings.catch_warnings(action="ignore"):
            results.close()


def checked_progress(progress: object) -> Progress:
    if progress is None:
        return silent
    if not callable(progress):
        raise InputError(
            f"progress: {show(progress)} is no function. Give one that takes a number."
        )
    return progress
