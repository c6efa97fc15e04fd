"""Sharing a replay among cores or machines, with the results in order and only a few in hand."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from imaging.cores import local_cores
from imaging.errors import InputError, StationError
from imaging.extras import require

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

AHEAD = 16  # items a worker, so that one slow item does not idle the rest
TRIAL_S = 2.0
WORTH_PROCESSES_S = 30.0  # of work left, as each process takes seconds to teach its recipe
BUSY_SHARE = 0.88
SWITCH_S = 0.0002  # a thread that comes back from a kernel waits this long for the GIL
CONNECT_S = 20


@dataclass(frozen=True)
class Workers:
    """That many local cores (by default all), or a Dask scheduler's workers."""

    count: int | None = None
    scheduler: str | None = None

    def map(
        self,
        work: Callable[[Item], Outcome],
        items: Iterable[Item],
        total: int,
        trivial: Callable[[Item], bool] = lambda item: False,
    ) -> Iterator[tuple[Item, Outcome]]:
        """`work` and the items must pickle. A `trivial` item is not worth sending anywhere."""
        with (
            _cluster(self.scheduler) if self.scheduler else _local(self.count or local_cores(), total) as (pool, width)
        ):
            window: deque[tuple[Item, Future[Outcome] | None]] = deque()

            def first() -> tuple[Item, Outcome]:
                item, future = window.popleft()
                return item, future.result() if future else work(item)

            for item in items:
                window.append((item, None if trivial(item) else pool.submit(work, item)))
                if len(window) >= AHEAD * width:
                    yield first()
            while window:
                yield first()


ALL_CORES = Workers()


class _Growing(Executor):
    """Threads, which cost nothing to start. If the GIL leaves cores idle on a long job, processes take over."""

    def __init__(self, count: int, total: int, pools: ExitStack) -> None:
        self._count, self._left, self._pools = count, total, pools
        self._pool = self._opened(ThreadPoolExecutor(count, "replay"))
        self._processes: Executor | None = None
        self._warming: list[Future[object]] = []
        self._trial = time.monotonic(), time.process_time(), total
        self._trials = 0

    def submit(self, work, /, *args, **keywords):  # type: ignore[no-untyped-def]
        self._left -= 1
        if self._processes is None and self._count > 1 and self._cores_idle():
            context = multiprocessing.get_context("spawn")
            self._processes = self._opened(ProcessPoolExecutor(self._count, context, _serve_parent))
            self._warming = [self._processes.submit(work, *args) for _ in range(self._count)]
        if self._processes and all(future.done() for future in self._warming):
            self._pool = self._processes
        return self._pool.submit(work, *args)

    def _cores_idle(self) -> bool:
        began_s, cpu_s, left = self._trial
        if (elapsed_s := time.monotonic() - began_s) < TRIAL_S or left - self._left <= 2 * AHEAD * self._count:
            return False
        self._trial = time.monotonic(), time.process_time(), self._left
        self._trials += 1  # the first includes teaching the recipe, so it says little
        busy = (time.process_time() - cpu_s) / elapsed_s / min(self._count, local_cores())
        return (
            self._trials > 1 and busy < BUSY_SHARE and self._left * elapsed_s / (left - self._left) > WORTH_PROCESSES_S
        )

    def _opened(self, pool: Executor) -> Executor:
        self._pools.callback(pool.shutdown, cancel_futures=True)
        return pool


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _local(count: int, total: int) -> Iterator[tuple[Executor, int]]:
    try:
        with ExitStack() as pools:
            pools.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_S)
            yield _Growing(count, total, pools), count
    except BrokenExecutor:
        raise StationError("A replay process died, perhaps for lack of memory. Use fewer with --workers.") from None


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """The scheduler gives the work of a lost worker to the others."""
    require("cluster", "--scheduler")
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        try:
            yield client.get_executor(pure=False), 2 * sum(client.nthreads().values())
        except InputError as error:
            raise InputError(f"{error}\nThat was on the cluster, where every worker must see the same paths.") from None
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise StationError(f"The cluster at {address} could not finish the replay: {error}") from None
