"""Named bands on a grid: the one interface that every file and every computed layer has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .bands import Band
from .grid import Grid, Window

MAX_BANDS = 2000


class Raster(ABC):
    """Bands that are computed or read one window at a time, from any thread."""

    name: str  # the layer's name, for messages
    grid: Grid
    bands: tuple[Band, ...]
    sources: Sequence["Raster"] = ()  # what it is computed from

    @abstractmethod
    def compute(self, window: Window) -> np.ndarray:
        """Return the values of a window that lies wholly on the grid. Callers use `read`."""

    def read(self, window: Window) -> np.ndarray:
        """Return a new float32 array of (band, row, column), with NaN for no data.

        A value never depends on the window that it is read in. Beyond the grid is no data, so a
        method that needs neighbours reads `window.grow(halo)` from its source.
        """
        inside = window.clip(self.grid.window)
        if inside == window and window.size:
            return self.compute(window)
        values = no_data(len(self.bands), window)
        if inside.size:
            values[:, *inside.within(window)] = self.compute(inside)
        return values

    def select(self, positions: Sequence[int]) -> "Raster":
        """Return just these bands, in this order."""
        return self if list(positions) == list(range(len(self.bands))) else _Some(self, positions)

    @cached_property
    def plots(self) -> Sequence[Window]:
        """Where its data lie, if they fill only small parts of the grid. The rest is never read."""
        if all(source.plots and source.grid == self.grid for source in self.sources):
            return sorted({plot for source in self.sources for plot in source.plots})
        return ()

    @property
    def pixels(self) -> int:
        """How many there are to compute."""
        return sum(plot.size for plot in self.plots or [self.grid.window])

    @property
    def depth(self) -> int:
        """The most bands that any step holds at once, which sets the memory that a tile needs."""
        return max([len(self.bands), *(source.depth for source in self.sources)])

    def scratch_bytes(self, pixels: int) -> float:
        """The memory that this step takes for a tile, beyond what `depth` accounts for."""
        return 0

    @property
    def steps(self) -> set["Raster"]:
        """Itself, and everything that it is computed from."""
        return {self}.union(*(source.steps for source in self.sources))

    @property
    def tile_scale(self) -> float:
        """How many times the usual width a tile should have."""
        return max((source.tile_scale for source in self.sources), default=1)


class _Some(Raster):
    def __init__(self, source: Raster, positions: Sequence[int]) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self.bands = tuple(source.bands[at] for at in positions)
        self._positions = list(positions)

    def compute(self, window: Window) -> np.ndarray:
        return self.sources[0].read(window)[self._positions]


class ArrayRaster(Raster):
    """Bands that are already in memory."""

    def __init__(self, name: str, grid: Grid, bands: Sequence[Band], values: np.ndarray) -> None:
        self.name, self.grid, self.bands, self._values = name, grid, tuple(bands), values

    def compute(self, window: Window) -> np.ndarray:
        return self._values[:, *window.within(self.grid.window)].astype(np.float32)


class Blank(Raster):
    """A grid with a name, and no bands."""

    bands = ()

    def __init__(self, name: str, grid: Grid) -> None:
        self.name, self.grid = name, grid

    def compute(self, window: Window) -> np.ndarray:
        return no_data(0, window)


def no_data(bands: int, window: Window) -> np.ndarray:
    return np.full((bands, *window.shape), np.nan, np.float32)


def probe_windows(grid: Grid, plots: Sequence[Window] = ()) -> list[Window]:
    """Return up to 25 small windows, spread evenly, that show what a raster's values are like."""
    size = 64
    if plots:
        middles = (Window(p.row + p.height // 2, p.col + p.width // 2, 0, 0) for p in plots)
        windows = [middle.grow(size // 2).clip(p) for middle, p in zip(middles, plots, strict=True)]
        return windows[:: -(-len(plots) // 25)]
    rows, cols = (
        range(0, length, size)
        if length <= 5 * size
        else (np.arange(5) + 0.5) * length / 5 - size / 2
        for length in (grid.height, grid.width)
    )
    return [Window(int(r), int(c), size, size).clip(grid.window) for r in rows for c in cols]
