"""Sending the engine's tile tasks to the workers of a Dask scheduler."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

from .errors import Cancelled, LandfuseError
from .progress import Progress

_CONNECT_SECONDS, _NO_WORKER_SECONDS = 10, 60
_UNSET = "To work on this computer, clear the scheduler under Options > Processing > Providers."


class Cluster:
    """A connection, for the length of one tool."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._staffed = time.monotonic()
        self.threads = sum(client.nthreads().values())

    @contextmanager
    def running(self, task: Callable[[Any], Any]) -> Iterator[Callable[[Any], Future[Any]]]:
        """Give a function that submits an item. The task itself is sent only once."""
        from distributed import KilledWorker

        # As a result that the scheduler can make again, so that it outlives any worker.
        held = self._client.submit(_Task(task).itself, pure=False)
        executor = self._client.get_executor(pure=False)
        try:
            yield lambda item: executor.submit(_run, held, item)
        except KilledWorker:
            raise LandfuseError(
                "Several workers died on the same tile, perhaps for lack of memory. Give each of "
                "their threads 2 GB."
            ) from None
        except CancelledError:
            raise self._lost() from None
        finally:
            if self._client.status == "running":
                executor.shutdown(wait=False)

    def check(self) -> None:
        """Called while a task is awaited, which with no worker would be for ever."""
        if self._client.status != "running":
            raise self._lost()
        if time.monotonic() - self._staffed > 2:
            try:
                if self._client.nthreads():
                    self._staffed = time.monotonic()
            except OSError:
                raise self._lost() from None
        if time.monotonic() - self._staffed > _NO_WORKER_SECONDS:
            raise LandfuseError(f"The Dask scheduler at {self._address} has lost all its workers.")

    def _lost(self) -> LandfuseError:
        return LandfuseError(f"The connection to the Dask scheduler at {self._address} was lost.")


class _Task:
    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task

    def itself(self) -> "_Task":
        return self


def _run(held: _Task, item: Any) -> Any:
    try:
        return held.task(item)
    except (LandfuseError, OSError) as error:
        raise LandfuseError(
            f"On a Dask worker: {error} Workers must see the inputs, and Processing's temporary "
            "folder, under the same paths as this computer."
        ) from None


def fingerprint() -> int:
    """Tells whether two machines have the same code for tiles, whatever their line endings."""
    root = Path(__file__).parents[1]
    files = sorted(
        path.as_posix() for part in ("core", "models") for path in (root / part).rglob("*.py")
    )
    return crc32("".join(Path(file).read_text(encoding="utf-8") for file in files).encode())


@contextmanager
def connected(address: str, progress: Progress) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise LandfuseError(
            f'A Dask scheduler is set, but Dask is missing. Install "Dask cluster" in Set Up. {_UNSET}'
        ) from None
    pool = ThreadPoolExecutor(1)
    attempt = pool.submit(
        distributed.Client, address, timeout=_CONNECT_SECONDS, set_as_default=False
    )
    pool.shutdown(wait=False)
    try:
        while not wait([attempt], 0.1).done:
            progress.check()
        client = attempt.result()
    except Cancelled:
        attempt.add_done_callback(lambda late: late.exception() or late.result().close())
        raise
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise LandfuseError(
            f"The Dask scheduler at {address} cannot be reached ({error}). Check the address, which "
            f"looks like tcp://name:8786, and that the scheduler runs. {_UNSET}"
        ) from None
    try:
        _check_workers(client, address)
        cluster = Cluster(client, address)
        progress.info(
            f"Tiles go to {cluster.threads} thread(s) of the Dask scheduler at {address}."
        )
        yield cluster
    finally:
        client.close()


def _check_workers(client: Any, address: str) -> None:
    if not client.nthreads():
        raise LandfuseError(f"The Dask scheduler at {address} has no workers. Start some. {_UNSET}")
    try:
        found = {*client.run(fingerprint).values(), client.run_on_scheduler(fingerprint)}
    except Exception:  # whatever a failed import there becomes on its way here
        found = set()
    if found != {fingerprint()}:
        raise LandfuseError(
            f"The Dask scheduler at {address} or one of its workers lacks this version of Landfuse. "
            "Install the same wheel, with GDAL, on all of them."
        )
