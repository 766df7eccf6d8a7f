"""Runs the trials of some searches in this process, in local ones, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tilec.support.diagnostics import Error, UsageError
from tilec.support.options import number, read_value
from tilec.support.rounding import ceil_div

if TYPE_CHECKING:
    from tilec.api.tuning.search import Search
    from tilec.passes.tile.tiling.tuned import Choices

_MOST_LOSSES = 3
"""Local processes are started again, unless they are lost this often with no result in between."""
_RESUME = "run this again; a tuning file keeps the trials so far"

_Pool = tuple[Executor, Callable[[], int]]
"""An executor, and how many trials it can run at once just now."""


@dataclass(frozen=True)
class Workers:
    jobs: int
    scheduler: str | None

    @staticmethod
    def of(jobs: int | None, scheduler: str | None) -> Workers:
        if jobs is not None and scheduler is not None:
            raise UsageError("--jobs and --scheduler cannot both be given", fix="drop one of them")
        if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
            raise UsageError(f"option 'scheduler' cannot be {scheduler!r}", fix="give tcp://HOST:PORT")
        return Workers(1 if jobs is None else read_value("jobs", number(1, 1024), jobs), scheduler)

    def finish(self, searches: Sequence[Search], progress: Callable[[float], None]) -> None:
        """Run the searches to their ends. `progress` is called with the fraction done as results arrive."""
        losses = 0
        while not all(search.is_done for search in searches):
            try:
                with self._local() if self.scheduler is None else _cluster(self.scheduler) as pool:
                    for _ in _run(searches, *pool):
                        losses, shares = 0, [1 if it.is_done else len(it.tried) / it.most for it in searches]
                        progress(sum(shares) / len(shares))
            except futures.BrokenExecutor:
                if (losses := losses + 1) == _MOST_LOSSES:
                    raise Error(
                        f"the worker processes died {losses} times in a row",
                        fix="use fewer --jobs if memory is short; in a script, tune under "
                        '`if __name__ == "__main__":`',
                    ) from None

    @contextmanager
    def _local(self) -> Generator[_Pool]:
        if self.jobs == 1:
            executor = futures.ThreadPoolExecutor(1)
        else:  # A fork would copy the locks of PyTorch's threads, and the progress bar's.
            executor = futures.ProcessPoolExecutor(
                self.jobs, multiprocessing.get_context("spawn"), _follow_parent
            )
        try:
            yield executor, lambda: self.jobs
        finally:
            executor.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None
    threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()


@contextmanager
def _cluster(address: str) -> Generator[_Pool]:
    """Dask itself gives the trials of a lost worker to another."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise Error("--scheduler needs Dask", fix="pip install 'tilec[dask]'") from None
    try:
        resolve_address(address)  # A Client with a malformed one takes a minute to close.
        client: Any = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "start one with `dask scheduler`, and give the address that it prints"
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}", fix=fix) from None
    try:
        with client:
            yield client.get_executor(pure=False), lambda: sum(client.nthreads().values()) or 1
    except KilledWorker:
        raise Error(
            "a trial ended every Dask worker that took it", fix="give the workers more memory"
        ) from None
    except (futures.CancelledError, OSError, RuntimeError):
        if client.status == "running":
            raise
        raise Error(f"the Dask scheduler at {address} was lost", fix=_RESUME) from None


def _run(searches: Sequence[Search], executor: Executor, width: Callable[[], int]) -> Generator[None]:
    """Yields whenever results have been recorded. With more workers than searches, each search runs ahead."""
    running: dict[Future[int | None], tuple[Search, Choices]] = {}
    while unfinished := [search for search in searches if not search.is_done]:
        ahead = ceil_div(width(), len(unfinished))
        for search in unfinished:
            started = [choices for owner, choices in running.values() if owner is search]
            for choices in search.wanted(ahead) if len(started) < ahead else ():
                if choices not in started:
                    running[executor.submit(search.measure, choices)] = search, choices
        done = futures.wait(running, return_when=futures.FIRST_COMPLETED).done
        failed = [future for future in done if future.cancelled() or future.exception()]
        for future in (arrived := done.difference(failed)):
            search, choices = running.pop(future)
            search.record(choices, future.result())
        if arrived:
            yield
        for future in failed:
            future.result()
