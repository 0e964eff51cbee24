"""Where pixels lie: a grid, and windows on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .crs import Pair, metres_per_unit, reproject
from .errors import LandfuseError

MAX_PIXELS = 200_000_000_000
# Where QGIS draws an image that has no georeferencing: y falls from 0 at the top.
PIXEL_UNITS = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)


class Window(NamedTuple):
    """A rectangle of pixels. It may reach beyond its grid."""

    row: int
    col: int
    height: int
    width: int

    @classmethod
    def around(cls, cols: np.ndarray, rows: np.ndarray) -> "Window":
        """Return the smallest window that holds these pixel positions, ignoring NaN."""
        known = np.isfinite(cols) & np.isfinite(rows)
        if not known.all():
            cols, rows = cols[known], rows[known]
        if not cols.size:
            return cls(0, 0, 0, 0)
        row, col = math.floor(rows.min() + 1e-6), math.floor(cols.min() + 1e-6)
        bottom, right = math.ceil(rows.max() - 1e-6), math.ceil(cols.max() - 1e-6)
        return cls(row, col, max(bottom - row, 1), max(right - col, 1))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    def grow(self, halo: int) -> "Window":
        return Window(
            self.row - halo, self.col - halo, self.height + 2 * halo, self.width + 2 * halo
        )

    def clip(self, other: "Window") -> "Window":
        """Return the part inside `other`. Its size is 0 where there is none."""
        row, col = max(self.row, other.row), max(self.col, other.col)
        bottom = min(self.row + self.height, other.row + other.height)
        right = min(self.col + self.width, other.col + other.width)
        return Window(row, col, max(bottom - row, 0), max(right - col, 0))

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """Return the slices that cut this window out of an array that covers `outer`."""
        row, col = self.row - outer.row, self.col - outer.col
        return slice(row, row + self.height), slice(col, col + self.width)

    def tiles(self, size: int) -> Iterator["Window"]:
        """Cut into squares, row by row."""
        for row in range(self.row, self.row + self.height, size):
            for col in range(self.col, self.col + self.width, size):
                yield Window(row, col, size, size).clip(self)

    def lattice(self, size: int) -> Iterator["Window"]:
        """Yield the whole squares that it touches, of those that start at multiples of `size`."""
        for row in range(self.row // size * size, self.row + self.height, size):
            for col in range(self.col // size * size, self.col + self.width, size):
                yield Window(row, col, size, size)

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the pixel centres along a row, and down a column."""
        return self.col + 0.5 + np.arange(self.width), self.row + 0.5 + np.arange(self.height)


@dataclass(frozen=True)
class Grid:
    """A size in pixels, GDAL's six-number transform (which may rotate), and a CRS."""

    width: int
    height: int
    transform: tuple[float, ...] = PIXEL_UNITS
    crs: str = ""

    def __post_init__(self) -> None:
        if self.width * self.height > MAX_PIXELS or max(self.width, self.height) >= 2**31:
            raise LandfuseError(
                f"The raster would be {self.width:,} × {self.height:,} pixels, and the limit is "
                f"{MAX_PIXELS:,} in all. Check that the cell size is in metres, and that the "
                "layers lie close together."
            )

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def georeferenced(self) -> bool:
        return bool(self.crs) or self.transform != PIXEL_UNITS

    @cached_property
    def pixel_size(self) -> tuple[float, float]:
        """The width and height of the middle pixel in metres, or in map units with no CRS."""
        middle = self.to_map(self.width / 2, self.height / 2)
        across, down = metres_per_unit(self.crs, *map(float, middle))
        _, a, b, _, c, d = self.transform
        return math.hypot(a * across, c * down), math.hypot(b * across, d * down)

    def to_map(self, col: ArrayLike, row: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return map coordinates. The first pixel's corner is (0, 0) and its centre (0.5, 0.5)."""
        x, a, b, y, c, d = self.transform
        col, row = np.asarray(col), np.asarray(row)
        return x + a * col + b * row, y + c * col + d * row

    def to_pixel(self, points: Pair, crs: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Return the column and row positions of map coordinates, given in `crs` or the grid's."""
        x0, a, b, y0, c, d = self.transform
        east, north = reproject(points, crs, self.crs)
        east, north, area = east - x0, north - y0, a * d - b * c
        return (d * east - b * north) / area, (a * north - c * east) / area

    def mesh(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns and rows of nodes that cut the grid into `steps` parts each way."""
        cols, rows = np.meshgrid(
            np.linspace(0, self.width, steps + 1), np.linspace(0, self.height, steps + 1)
        )
        return cols, rows

    def place_of(self, other: "Grid") -> Window:
        """Return the window round `other`, which may reach beyond this grid."""
        return Window.around(*self.to_pixel(other.to_map(*other.mesh(16)), other.crs))

    def overlap(self, other: "Grid") -> Window:
        """Return the window of this grid that `other` reaches."""
        # Each is tried in the other's CRS, as a whole continent may not convert to a local one.
        theirs = self.to_pixel(other.to_map(*other.mesh(16)), other.crs)
        if np.isfinite(theirs).all():
            return Window.around(*theirs).clip(self.window)
        ours = other.to_pixel(self.to_map(*self.mesh(16)), self.crs)
        return self.window if Window.around(*ours).clip(other.window).size else Window(0, 0, 0, 0)

    def crop(self, window: Window) -> "Grid":
        x, y = self.to_map(window.col, window.row)
        _, a, b, _, c, d = self.transform
        return Grid(window.width, window.height, (float(x), a, b, float(y), c, d), self.crs)

    def scaled(self, across: float, down: float) -> "Grid":
        """Return a grid with the same corner and extent, and pixels this many times as large."""
        x, a, b, y, c, d = self.transform
        return replace(
            self,
            width=max(math.ceil(self.width / across - 1e-6), 1),
            height=max(math.ceil(self.height / down - 1e-6), 1),
            transform=(x, a * across, b * down, y, c * across, d * down),
        )

    def at_resolution(self, across: float, down: float) -> "Grid":
        """Return a grid with the same corner and extent, and pixels of this many metres."""
        return self.scaled(across / self.pixel_size[0], down / self.pixel_size[1])
