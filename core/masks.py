"""Rasters with some of their ground left out."""

from collections.abc import Callable, Sequence

import numpy as np

from .grid import Window
from .labels.shapes import Shapes
from .raster import Raster, no_data
from .warp import require_overlap, warp


class Masked(Raster):
    """The source where `keep` is true, and no data elsewhere."""

    def __init__(self, source: Raster, keep: Callable[[Window], np.ndarray]) -> None:
        self.name, self.grid, self.bands = source.name, source.grid, source.bands
        self.sources, self._keep = [source], keep

    def compute(self, window: Window) -> np.ndarray:
        keep = self._keep(window)
        if not keep.any():
            return no_data(len(self.bands), window)
        values = self.sources[0].read(window)
        if not keep.all():
            np.copyto(values, np.nan, where=~keep)
        return values

    def select(self, positions: Sequence[int]) -> Raster:
        return Masked(self.sources[0].select(positions), self._keep)


def filled(raster: Raster) -> Callable[[Window], np.ndarray]:
    """Return a function that tells where a raster has data in any band."""
    return lambda window: ~np.isnan(raster.read(window)).all(axis=0)


def without(source: Raster, masks: Sequence[Shapes | Raster]) -> Raster:
    """Leave out what lies in the polygons, and where a raster has a value other than 0."""
    for mask in masks:
        source = Masked(source, _outside(mask, source))
    return source


def _outside(mask: Shapes | Raster, source: Raster) -> Callable[[Window], np.ndarray]:
    if isinstance(mask, Shapes):
        runs = mask.on(source.grid)
        return lambda window: ~runs.mask(window)
    require_overlap(mask, source.grid, source.name)
    values = warp(mask, source.grid, nearest=True)
    return lambda window: ~(np.abs(values.read(window)) > 0).any(axis=0)
