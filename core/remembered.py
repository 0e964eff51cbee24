"""A raster that several others read, computed only once for each tile."""

import numpy as np

from .grid import Window
from .per_thread import PerThread
from .raster import Raster


class Remembered(Raster):
    """Each thread keeps its last window, with the `halo` that its readers are going to want."""

    def __init__(self, source: Raster, halo: int = 0) -> None:
        self.name, self.grid, self.bands = source.name, source.grid, source.bands
        self.sources, self._halo, self._last = [source], halo, PerThread()

    def scratch_bytes(self, pixels: int) -> float:
        return 3 * 4 * len(self.bands) * pixels

    def compute(self, window: Window) -> np.ndarray:
        last = self._last
        if not hasattr(last, "window") or window.clip(last.window) != window:
            wider = window.grow(self._halo).clip(self.grid.window)
            last.values, last.window = self.sources[0].read(wider), wider
        return last.values[:, *window.within(last.window)].copy()
