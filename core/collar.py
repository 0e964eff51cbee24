"""An image without the black edge that many mosaics have in place of declared no data."""

import numpy as np
from scipy import ndimage

from .grid import Window
from .raster import Raster

_SIDE = 5


class WithoutCollar(Raster):
    """A pixel is empty if it lies in a 5 × 5 square that is 0 in every band. A dark speck stays."""

    def __init__(self, source: Raster) -> None:
        self.name, self.grid, self.bands = source.name, source.grid, source.bands
        self.sources = [source]

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window)
        if not ((values[0] == 0).any() and (values == 0).all(axis=0).any()):
            return values
        padded = window.grow(_SIDE - 1)
        blank = ~(np.abs(self.sources[0].read(padded)) > 0).any(axis=0)
        collar = ndimage.maximum_filter(ndimage.minimum_filter(blank, _SIDE), _SIDE)
        np.copyto(values, np.nan, where=collar[window.within(padded)] & (values == 0).all(axis=0))
        return values
