"""What every raster that is computed from a survey's points shares."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..bands import Band
from ..grid import Grid, Window
from ..jit import kernel
from ..raster import Raster, no_data
from .store import BUCKET
from .survey import Lattice, Survey

GAP_SPACINGS = 2.5  # the radius of a void, in point spacings
_EDGE = 2e-5  # metres: a point on the line between two cells belongs to the later one
_TILE_POINTS = 2_000_000


class Layout(NamedTuple):
    """A window's place in the frame, as plain numbers that a kernel can take."""

    left: float  # of the grid
    top: float
    across: float  # a cell's size
    down: float
    grid_height: int
    grid_width: int
    row: int
    col: int
    height: int
    width: int


class PointRaster(Raster):
    """Subclasses set `reach`, and fill in `measure`."""

    reach = 0.0  # how many metres round a window its values depend on
    work = 1.0  # how many times each point is held at once

    def __init__(self, survey: Survey, names: Iterable[str], grid: Grid | None = None) -> None:
        self.survey, self.name, self.grid = survey, survey.name, grid or survey.grid
        self.bands = tuple(Band(name, role="lidar") for name in names)
        size = self.grid.width, self.grid.height
        corners = np.array(
            survey.clouds[0].frame.axes.to_pixel(self.grid.to_map([0, size[0]], [0, size[1]]))
        )
        self.origin, self.pixel = corners[:, 0], (corners[:, 1] - corners[:, 0]) / size
        self.spacing = survey.store.spacing / math.sqrt(self.pixel.prod())  # in cells

    def measure(self, window: Window, buckets: Window, ground: Lattice, values: np.ndarray) -> None:
        """Write into `values`, which start as no data, from the points in `buckets`."""
        raise NotImplementedError

    @property
    def tile_scale(self) -> float:
        """Coarse cells hold many points each, so their tiles are smaller."""
        cells = _TILE_POINTS / (self.work * self.survey.store.crowding * self.pixel.prod())
        return min(2.0 ** math.floor(math.log2(math.sqrt(cells) / 512)), 1)

    def scratch_bytes(self, pixels: int) -> float:
        points = pixels * self.work * self.survey.store.crowding * self.pixel.prod()
        return 100 * pixels + 60 * min(points, _TILE_POINTS)

    def compute(self, window: Window) -> np.ndarray:
        ends = np.array(
            [[window.col, window.col + window.width], [window.row, window.row + window.height]]
        )
        ends = np.array(self.metres(*ends)) + np.array([-1, 1]) * (self.reach + 2 * _EDGE)
        buckets = Window.around(*ends / BUCKET).clip(self.survey.store.buckets)
        values = no_data(len(self.bands), window)
        if buckets.size:
            self.measure(window, buckets, self.survey.ground_under(buckets), values)
        return values

    def metres(self, col: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.origin[0] + col * self.pixel[0], self.origin[1] + row * self.pixel[1]

    def surveyed(self, window: Window) -> np.ndarray:
        """Tell which cells touch the box round all the points."""
        store = self.survey.store
        across, down = (
            (centres > store.low[axis] - size / 2) & (centres <= store.high[axis] + size / 2)
            for centres, axis, size in zip(
                self.metres(*window.centres()), "xy", self.pixel, strict=True
            )
        )
        return np.outer(down, across)

    def layout(self, window: Window) -> Layout:
        left, top, across, down = map(float, (*self.origin, *self.pixel))
        return Layout(left, top, across, down, *map(int, (*self.grid.window.shape, *window)))


@kernel
def _step(position: float, size: float, count: int) -> int:
    cell = math.floor((position + _EDGE) / size)
    # A point on the grid's far edge is still on the grid.
    return cell - 1 if cell == count and position - _EDGE <= count * size else cell


@kernel
def cells_of(x: np.ndarray, y: np.ndarray, at: Layout) -> np.ndarray:
    """Return each point's flat position in the window, or -1 outside it."""
    cells = np.empty(len(x), np.int64)
    for n in range(len(x)):
        col = _step(x[n] - at.left, at.across, at.grid_width) - at.col
        row = _step(y[n] - at.top, at.down, at.grid_height) - at.row
        cells[n] = row * at.width + col if 0 <= row < at.height and 0 <= col < at.width else -1
    return cells
