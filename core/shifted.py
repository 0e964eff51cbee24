"""Bands that are moved by a few pixels, or parts of one, on their own grid."""

import math
from collections.abc import Sequence

import numpy as np

from .grid import Window
from .raster import Raster


class Shifted(Raster):
    """Each band takes its values from (rows down, columns right) of where it did.

    The same pixels have data as before: one that would take an empty value keeps its own.
    """

    def __init__(self, source: Raster, shifts: Sequence[Sequence[float]]) -> None:
        self.name, self.grid, self.bands = source.name, source.grid, source.bands
        self.sources = [source]
        # Codes and angles have no values in between.
        self._shifts = [
            np.round(shift) if band.categorical or band.name.endswith("_phase") else shift
            for band, shift in zip(source.bands, shifts, strict=True)
        ]
        self._halo = math.ceil(np.abs(shifts).max())

    def compute(self, window: Window) -> np.ndarray:
        padded = window.grow(self._halo)
        values = self.sources[0].read(padded)
        result = values[:, *window.within(padded)].copy()
        for own, band, (down, right) in zip(result, values, self._shifts, strict=True):
            moved = _part(band, self._halo + down, window.height)
            moved = _part(moved.T, self._halo + right, window.width).T
            np.copyto(own, moved, where=~np.isnan(own + moved))
        return result


def _part(values: np.ndarray, first: float, count: int) -> np.ndarray:
    """Return `count` rows, from one that may lie between two."""
    whole, share = int(first), np.float32(first % 1)
    rows = values[whole : whole + count]
    return rows + share * (values[whole + 1 : whole + count + 1] - rows) if share else rows
