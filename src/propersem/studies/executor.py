"""Running chunks of replications in order: on threads, on processes or on a Dask cluster."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

from propersem.errors import ModelError

Result = TypeVar("Result")
Chunk = tuple[int, range]
"""Which of the work's parts, and which of its replications."""

_WORTH_PROCESSES = 6.0  # seconds of Python; starting a process takes about 2
_WINDOW = 256  # the least number of chunks that a cluster holds at a time


class _OneBlasThread:
    """Hold BLAS to one thread while any chunk runs, so that sums come out the same everywhere."""

    lock, users = threading.Lock(), 0
    limiter: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not _OneBlasThread.users:
                _OneBlasThread.limiter = _controller().limit(limits=1, user_api="blas")
            _OneBlasThread.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            _OneBlasThread.users -= 1
            if not _OneBlasThread.users:
                _OneBlasThread.limiter.restore_original_limits()


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _run(work: Callable[[int, range], Result], chunk: Chunk) -> Result:
    with _OneBlasThread():
        return work(*chunk)


def chunks_of(part: int, total: int, size: int) -> list[Chunk]:
    """Cut a part's replications into chunks. Their size must not depend on the workers."""
    return [(part, range(first, min(first + size, total))) for first in range(0, total, size)]


@dataclass(frozen=True)
class Executor:
    """Where replications run, and whether a bar shows their progress."""

    n_jobs: int | None = None
    client: Any = None  # a Dask Client, or a scheduler's address
    progress: bool | None = None

    def __post_init__(self) -> None:
        n_jobs = self.n_jobs
        whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
        if n_jobs is not None and not (whole and 0 < abs(n_jobs) <= 1024):
            raise ModelError(
                f"n_jobs must be a number of cores up to 1024, or -1 for all; got {n_jobs!r}."
            )
        if self.progress not in (None, True, False):
            raise ModelError(f"progress must be True, False or None, not {self.progress!r}.")
        if self.client is None:
            return
        if not (isinstance(self.client, str) or hasattr(self.client, "scheduler_info")):
            raise ModelError("client must be a Dask Client, or the address of a scheduler.")
        if n_jobs is not None:
            raise ModelError("n_jobs counts local cores, so it cannot go with a Dask cluster.")

    def map(
        self,
        work: Callable[[int, range], Result],
        chunks: Sequence[Chunk],
        compiled: bool,
        unit: str,
    ) -> Iterator[tuple[Chunk, Result]]:
        """Yield each chunk with its result, in order. `compiled` work frees the interpreter."""
        from propersem.results.progress import progress_bar

        if self.client is None:
            results = _locally(work, chunks, compiled, self.n_jobs)
        else:
            results = _on_cluster(work, chunks, self.client)
        total = sum(len(replications) for _, replications in chunks)
        with closing(results), progress_bar(total, unit, self.progress) as bar:
            for chunk, result in zip(chunks, results, strict=True):
                bar.update(len(chunk[1]))
                yield chunk, result


def _locally(work: Any, chunks: Sequence[Chunk], compiled: bool, n_jobs: int | None) -> Any:
    serial = n_jobs == 1 or len(chunks) == 1
    if not compiled and not serial:
        # Python needs processes, which pay only for long work. The first chunk loads the kernels.
        yield _run(work, chunks[0])
        start = time.perf_counter()
        yield _run(work, chunks[1])
        chunks = chunks[2:]
        serial = (time.perf_counter() - start) * len(chunks) < _WORTH_PROCESSES
    if serial:
        yield from (_run(work, chunk) for chunk in chunks)
        return
    from joblib import Parallel, delayed

    prefer = "threads" if compiled else "processes"
    parallel = Parallel(n_jobs or -1, prefer=prefer, return_as="generator")
    yield from parallel(delayed(_run)(work, chunk) for chunk in chunks)


@contextmanager
def _connected(client: Any) -> Iterator[Any]:
    if not isinstance(client, str):
        yield client
        return
    try:
        from distributed import Client
    except ImportError:
        raise ModelError("A cluster needs Dask: pip install 'propersem[dask]'.") from None
    try:
        opened = Client(client, timeout="10s", set_as_default=False)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot reach a Dask scheduler at {client!r}: {error}") from None
    with opened:
        yield opened


def _on_cluster(work: Any, chunks: Sequence[Chunk], given: Any) -> Any:
    with _connected(given) as client:
        # A task's result is made again if its worker dies, and scattered data are not.
        shared = client.submit(_itself, work, pure=False)
        window = max(_WINDOW, 4 * sum(client.nthreads().values()))
        waiting, running = iter(chunks), deque[Any]()
        try:
            while True:
                for chunk in islice(waiting, window - len(running)):
                    running.append(client.submit(_run, shared, chunk, pure=False))
                if not running:
                    return
                yield running[0].result()
                running.popleft()
        finally:
            client.cancel([shared, *running])


def _itself(work: Any) -> Any:
    return work
