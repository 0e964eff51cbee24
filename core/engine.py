"""The one engine: tasks on threads, in order, in bounded memory, with progress and cancel."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from .grid import Window
from .progress import Progress
from .raster import Raster, probe_windows

Item = TypeVar("Item")
Result = TypeVar("Result")

TILE = 512
_MEMORY = 750_000_000  # bytes, for all the tiles that are being worked on
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.0


def thread_count() -> int:
    """Return LANDFUSE_THREADS where it is set, else the number of cores, up to 16."""
    asked = os.environ.get("LANDFUSE_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(int(asked), 1) if asked.isdecimal() else min(cores or 1, 16)


def run_tasks(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    count: int,
    progress: Progress,
    task_bytes: int = 1,
    anywhere: bool = False,
) -> Iterator[Result]:
    """Yield `task(item)` for each of about `count` items, in their order.

    Items are drawn only as threads come free. A task that is still running a second after a
    cancel or a failure is left to end alone, so tasks must only compute: the caller writes.
    A task that may run `anywhere` goes to the job's cluster, and must close over only data.
    """
    cluster = progress.cluster if anywhere else None
    threads = cluster.threads if cluster else thread_count()
    room = (4 if cluster else 1) * _MEMORY / task_bytes  # with a cluster, only results wait here
    threads = min(threads, math.ceil(room))
    pending: deque[Future[Result]] = deque()
    done = 0

    def next_result() -> Result:
        nonlocal done
        while not wait([pending[0]], _POLL_SECONDS).done:
            progress.check()
            if cluster:
                cluster.check()
        progress.check()
        done += 1
        progress.show(min(done / max(count, 1), 1))
        return pending.popleft().result()

    with cluster.running(task) if cluster else _on_threads(task, threads, pending) as submit:
        for item in items:
            progress.check()
            pending.append(submit(item))
            if len(pending) >= 2 * threads:
                yield next_result()
        while pending:
            yield next_result()


@contextmanager
def _on_threads(
    task: Callable[[Item], Result], threads: int, pending: Iterable[Future[Result]]
) -> Iterator[Callable[[Item], Future[Result]]]:
    pool = ThreadPoolExecutor(threads, thread_name_prefix="landfuse")
    try:
        yield lambda item: pool.submit(task, item)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        wait([future for future in pending if not future.cancelled()], _GRACE_SECONDS)


def run_all(
    task: Callable[[Item], Result], items: Sequence[Item], progress: Progress
) -> list[Result]:
    """Return `task(item)` for a few items whose results are small."""
    return list(run_tasks(task, items, len(items), progress))


def run_tiles(
    task: Callable[[Window], Result], raster: Raster, progress: Progress
) -> Iterator[tuple[Window, Result]]:
    """Yield each tile of `raster`, row by row, with the task's result for it."""
    narrowing = 1 if raster.depth <= 32 else 2 if raster.depth <= 400 else 4
    size = max(int(TILE // narrowing * raster.tile_scale), 1)
    tiles, count = _tiles(raster, size)
    # A tile is held about four times: as read, as worked on, as a result, and waiting its turn.
    task_bytes = 4 * 4 * raster.depth * size * size
    # Tiles and plots take their turns, so of each kind of step only the largest counts.
    kinds = sorted((step.scratch_bytes(size * size), type(step).__name__) for step in raster.steps)
    task_bytes += int(sum({kind: most for most, kind in kinds}.values()))
    return run_tasks(
        lambda window: (window, task(window)), tiles, count, progress, task_bytes, True
    )


def _tiles(raster: Raster, size: int) -> tuple[Iterable[Window], int]:
    whole = raster.grid.window
    if not raster.plots:
        return whole.tiles(size), -(-whole.height // size) * -(-whole.width // size)
    tiles = sorted({tile.clip(whole) for plot in raster.plots for tile in plot.lattice(size)})
    return tiles, len(tiles)


def probe(raster: Raster, progress: Progress) -> np.ndarray:
    """Return (band, pixel) values from all over a raster, without reading the whole of it.

    Empty pixels, and those that are 0 in every band (an undeclared collar), are left out.
    """

    def filled(window: Window) -> np.ndarray:
        values = raster.read(window).reshape(len(raster.bands), -1)
        return values[:, (np.abs(values) > 0).any(axis=0)]

    found = np.hstack(run_all(filled, probe_windows(raster.grid, raster.plots), progress.aside()))
    if found.size:
        return found
    # The data lie between the probes, as in a strip along a river.
    tiles = run_tiles(filled, raster, progress.aside())
    return next((values for _, values in tiles if values.size), found)
