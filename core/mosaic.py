"""Rasters with the same bands, side by side on one grid."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from .grid import Grid, Window
from .raster import Raster, no_data
from .warp import warp


class Mosaic(Raster):
    """Where tiles overlap, the first that has data is taken. Tiles must lie on the grid."""

    def __init__(self, tiles: Sequence[Raster], grid: Grid, sparse: bool = False) -> None:
        self.name, self.grid, self.bands = tiles[0].name, grid, tiles[0].bands
        self._tiles, self._sparse = tiles, sparse
        self._windows = [grid.overlap(tile.grid) for tile in tiles]
        # Among tiles, one that only lies a part of a pixel aside is moved there, and not blurred.
        self.sources = [
            warp(tile, grid.crop(window), len(tiles) > 1 and _alike(tile.grid, grid))
            for tile, window in zip(tiles, self._windows, strict=True)
        ]
        self.plots = self._windows if sparse else ()

    def compute(self, window: Window) -> np.ndarray:
        values = None
        for source, place in zip(self.sources, self._windows, strict=True):
            if not (part := place.clip(window)).size:
                continue
            found = source.read(Window(part.row - place.row, part.col - place.col, *part.shape))
            if values is None and part == window:
                values = found
                continue
            values = no_data(len(self.bands), window) if values is None else values
            target = values[:, *part.within(window)]
            np.copyto(target, found, where=np.isnan(target).all(axis=0))
        return no_data(len(self.bands), window) if values is None else values

    def select(self, positions: Sequence[int]) -> Raster:
        return Mosaic([tile.select(positions) for tile in self._tiles], self.grid, self._sparse)


def _alike(first: Grid, second: Grid) -> bool:
    return bool(np.allclose(first.pixel_size, second.pixel_size, rtol=1e-3, atol=0))


def hull(windows: Sequence[Window]) -> Window:
    row, col, height, width = np.transpose(windows)
    return Window.around(np.r_[col, col + width], np.r_[row, row + height])


def clusters(windows: Sequence[Window], gap: float) -> list[Window]:
    """Return the hull of each group of windows that come within `gap` pixels of each other."""
    starts, sizes = np.split(np.array(windows), 2, axis=1)
    reaches = (starts[:, None] <= starts + sizes + gap).all(axis=2)
    count, group = connected_components(reaches & reaches.T, directed=False)
    return [hull([windows[at] for at in np.flatnonzero(group == n).tolist()]) for n in range(count)]
