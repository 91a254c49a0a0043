"""Running one job on many batches: here, on this machine's cores, or on a Dask cluster."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeVar

from nermend.core.errors import InputError, quoted

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 20
"""In seconds, for a scheduler to answer and to have a worker."""
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"

_held = threading.local()
_opening = threading.Lock()


@dataclass(frozen=True, slots=True)
class Pool:
    executor: Executor | None = None
    size: int = 1
    _key: bytes = field(default_factory=lambda: os.urandom(16))

    def map(self, setup: Callable[[], Callable[[T], R]], batches: Iterable[T]) -> Iterator[R]:
        """The results in order, with only a few batches under way at a time.

        Each worker calls ``setup`` once to get the job, so a model is opened and never sent.
        If it is a ``partial``, the paths among its arguments are sent as strings.
        """
        if self.executor is None:
            yield from map(setup(), batches)
            return
        run = _Run(self._key, os.urandom(16), Path.cwd().as_posix(), _portable(setup))
        pending = deque[Future[R | InputError]]()
        for batch in batches:
            pending.append(self.executor.submit(_Task(run, batch)))
            if len(pending) > 2 * self.size:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())


HERE = Pool()
"""This process alone."""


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
    pool: bytes
    key: bytes
    folder: str
    setup: Callable[[], Callable[[Any], Any]]


def _portable(value: Any) -> Any:
    """A worker on another system could not unpickle a ``WindowsPath`` or a ``PosixPath``."""
    if isinstance(value, partial):
        keywords = {key: _portable(each) for key, each in value.keywords.items()}
        return partial(value.func, *map(_portable, value.args), **keywords)
    return value.as_posix() if isinstance(value, PurePath) else value


def _result(future: Future[R | InputError]) -> R:
    if isinstance(result := future.result(), InputError):
        raise result
    return result


class _Task:
    """Dask would search the arguments of a call for futures, but it leaves an object alone."""

    def __init__(self, run: _Run, batch: object) -> None:
        self._run, self._batch = run, batch

    def __call__(self) -> Any:
        """An ``InputError`` is returned: a raised one travels with its causes, and their paths."""
        run = self._run
        try:
            jobs = _held.__dict__.setdefault("jobs", {})
            if run.key not in jobs:
                if getattr(_held, "pool", None) != run.pool:  # let the last command's models go
                    jobs.clear()
                # Relative paths mean what they meant to the user.
                with _opening, chdir(run.folder) if Path(run.folder).is_dir() else nullcontext():
                    jobs[run.key], _held.pool = run.setup(), run.pool
            return jobs[run.key](self._batch)
        except InputError as error:
            return InputError(error.cause, error.remedy, _portable(error.path), error.line)


@contextmanager
def _processes(jobs: int) -> Iterator[Pool]:
    from multiprocessing import Pipe

    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    size = min(jobs or cpu_count(), 4 * cpu_count())
    threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cpu_count() // size)))
    lifeline, held = Pipe(duplex=False)
    executor = ProcessPoolExecutor(size, initializer=_start, initargs=(lifeline,), env=threads)
    try:
        yield Pool(executor, size)
    except BrokenProcessPool as error:
        cause = "a worker process died, perhaps for lack of memory"
        raise InputError(cause, "Run it again with fewer --jobs") from error
    finally:
        with lifeline, held:
            executor.shutdown(kill_workers=True)


def _start(lifeline: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process ends it
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    sys.stdout = sys.stderr  # only the main process prints results
    collect_rarely()


def _end_with(lifeline: "Connection") -> None:
    """Nothing is sent down this pipe. It closes when the main process ends, however that ends."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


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
