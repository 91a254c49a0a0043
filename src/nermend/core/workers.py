"""Running one job on many batches: here, on this machine's cores, or on a Dask cluster."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from nermend.core.errors import InputError, quoted

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 20
"""In seconds, for a scheduler to answer and to have a worker."""
_IDLE = 60
"""After this many seconds without work a process ends, so that none outlives a killed run."""
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"

_held = threading.local()
_opening = threading.Lock()


@dataclass(frozen=True, slots=True)
class Pool:
    executor: Executor | None = None
    size: int = 1

    def map(self, setup: Callable[[], Callable[[T], R]], batches: Iterable[T]) -> Iterator[R]:
        """The results in order, with only a few batches under way at a time.

        Each worker calls ``setup`` once to get the job, so a model is opened and never sent.
        """
        if self.executor is None:
            yield from map(setup(), batches)
            return
        run, pending = _Run(os.urandom(16), Path.cwd(), setup), deque[Future[R]]()
        for batch in batches:
            pending.append(self.executor.submit(_Task(run, batch)))
            if len(pending) > 2 * self.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def pool_of(jobs: int = 1, scheduler: str | None = None) -> AbstractContextManager[Pool]:
    """``jobs`` processes, or with 0 one for each core, or the workers of a Dask ``scheduler``."""
    if jobs < 0 or (scheduler is not None and jobs != 1):
        cause = f"--jobs {jobs} is out of range" if jobs < 0 else "there is also --scheduler"
        raise InputError(cause, "Give --jobs a number of processes, or give --scheduler alone")
    if scheduler is not None:
        return _cluster(scheduler)
    return nullcontext(Pool()) if jobs == 1 else _processes(jobs)


@dataclass(frozen=True, slots=True)
class _Run:
    key: bytes
    folder: Path
    setup: Callable[[], Callable[[Any], Any]]


class _Task:
    """Dask would search the arguments of a call for futures, but it leaves an object alone."""

    def __init__(self, run: _Run, batch: object) -> None:
        self._run, self._batch = run, batch

    def __call__(self) -> Any:
        run = self._run
        if getattr(_held, "key", None) != run.key:
            # Relative paths mean what they meant to the user.
            with _opening, chdir(run.folder) if run.folder.is_dir() else nullcontext():
                _held.job, _held.key = run.setup(), run.key
        return _held.job(self._batch)


@contextmanager
def _processes(jobs: int) -> Iterator[Pool]:
    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    size = min(jobs or cpu_count(), 4 * cpu_count())
    threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cpu_count() // size)))
    executor = ProcessPoolExecutor(size, timeout=_IDLE, initializer=_start, env=threads)
    try:
        yield Pool(executor, size)
    except BrokenProcessPool as error:
        cause = "a worker process died, perhaps for lack of memory"
        raise InputError(cause, "Run it again with fewer --jobs") from error
    finally:
        executor.shutdown(kill_workers=True)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process ends it
    collect_rarely()


def collect_rarely() -> None:
    """Corpora are millions of small objects with no cycles; frequent collections only cost time."""
    gc.set_threshold(1_000_000)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask", "Install it with pip install 'nermend[dask]'")
    from importlib.metadata import version

    from distributed import Client, KilledWorker

    remedy = "Check the address, as in tcp://host:8786, and that the scheduler has workers"
    try:
        client: Any = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {quoted(address)}", remedy) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise InputError(f"the scheduler {quoted(address)} has no workers", remedy) from error
        for found in client.run(version, "nermend", on_error="return").values():
            if found != (ours := version("nermend")):
                has = f"nermend {found}" if isinstance(found, str) else "no nermend"
                raise InputError(f"a Dask worker has {has}", f"Install nermend {ours} on each")
        try:
            yield Pool(client.get_executor(pure=False), sum(client.nthreads().values()))
        except (KilledWorker, CancelledError) as error:
            cause = "the cluster lost its scheduler, or one batch killed several workers"
            raise InputError(cause, "See the cluster's logs, and run it again") from error
