"""The true ground area of pixels, whatever the CRS."""

import numpy as np

from ..crs import on_earth
from ..grid import Grid, Window

_STEPS = 32


def area_unit(grid: Grid) -> tuple[str, int]:
    """Return the unit in which a grid's areas are shown, and what `PixelAreas` is divided by for it."""
    return ("Hectares", 10_000) if grid.crs else ("Pixels", 1)


class PixelAreas:
    """Square metres on the ellipsoid, measured on a mesh and interpolated between its nodes."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        cols, rows = grid.mesh(_STEPS)

        def side(across: float, down: float) -> np.ndarray:
            ends = [grid.to_map(cols + s * across, rows + s * down) for s in (0.5, -0.5)]
            return on_earth(*ends[0], grid.crs) - on_earth(*ends[1], grid.crs)

        areas = np.linalg.norm(np.cross(side(1, 0), side(0, 1), axis=0), axis=0)
        self._nodes = np.nan_to_num(areas)

    def read(self, window: Window) -> np.ndarray:
        return self._at(*window.centres())

    def at(self, col: np.ndarray, row: np.ndarray) -> float:
        return float(self._at(np.atleast_1d(col), np.atleast_1d(row))[0, 0])

    def _at(self, cols: np.ndarray, rows: np.ndarray) -> np.ndarray:
        across, down = (
            np.maximum(1 - np.abs(positions[:, None] * _STEPS / size - np.arange(_STEPS + 1)), 0)
            for positions, size in ((cols, self._grid.width), (rows, self._grid.height))
        )
        return down @ self._nodes @ across.T
