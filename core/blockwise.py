"""Rasters whose method is not local, and so is run on fixed blocks with a margin."""

from abc import abstractmethod

import numpy as np

from .engine import TILE
from .grid import Window
from .raster import Raster

BLOCK = 2 * TILE


class Blockwise(Raster):
    """The blocks lie on one lattice over the grid, so no window or tile size changes a value."""

    margin: int

    @abstractmethod
    def compute_block(self, area: Window) -> np.ndarray:
        """Return the values for a block and its margin, as if nothing lay beyond them."""

    @property
    def tile_scale(self) -> float:
        """A tile of the engine is then one block."""
        return 2 if self.depth <= 32 else 4 if self.depth <= 400 else 8

    def scratch_bytes(self, pixels: int) -> float:
        return 60 * (BLOCK + 2 * self.margin) ** 2

    def compute(self, window: Window) -> np.ndarray:
        values = np.empty((len(self.bands), *window.shape), np.float32)
        for block in window.lattice(BLOCK):
            area, wanted = block.grow(self.margin).clip(self.grid.window), block.clip(window)
            values[:, *wanted.within(window)] = self.compute_block(area)[:, *wanted.within(area)]
        return values
