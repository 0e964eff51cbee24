"""Metrics of all the points in a cell, or within a radius of its centre."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..errors import LandfuseError
from ..grid import Window
from ..jit import kernel
from ..raster import Raster
from ..warp import warp
from .distribution import describe
from .metric_sets import RATIOS
from .point_raster import GAP_SPACINGS, Layout, PointRaster, cells_of
from .survey import Lattice, Survey


@dataclass(frozen=True)
class Settings:
    radius: float | None = None  # metres; 0 is the cell itself, and None is chosen by the density
    layers: tuple[float, ...] = (0.5, 2, 5)  # the heights between layers
    canopy_above: float = 2.0
    rough: bool = False  # circles may lie up to a radius apart, which is several times quicker

    @property
    def layer_names(self) -> list[str]:
        ends = [f"{height:g}" for height in (0, *self.layers)]
        return [f"layer_{low}_{high}" for low, high in pairwise([*ends, "up"])]


def parse_layers(text: str) -> tuple[float, ...]:
    """Read "0.5, 2, 5". With semicolons between the heights, a comma is a decimal one."""
    words = re.findall(r"[^\s,;m]+", text.replace(",", ".") if ";" in text else text)
    try:
        heights = [float(word) for word in words]
    except ValueError:
        heights = []
    heights = heights[1:] if heights[:1] == [0] and not re.match(r"\s*0,\d", text) else heights
    if not 0 < len(heights) <= 100 or not all(a < b < 1000 for a, b in pairwise([0, *heights])):
        raise LandfuseError(
            f'"{text}" cannot be read as the heights between layers. Type rising heights in metres, '
            "with a decimal point, as in: 0.5, 2, 5"
        )
    return tuple(heights)


def metrics(survey: Survey, names: Sequence[str], settings: Settings) -> Raster:
    """Where cells are finer than the pulses, they need a radius, and get one by default."""
    pixel, spacing = min(survey.grid.pixel_size), survey.store.spacing
    radius = settings.radius
    if radius is None:
        radius = GAP_SPACINGS * spacing if spacing > pixel else 0
    # Circles less than half a radius apart hold nearly the same points, so interpolate between.
    step = max(int(radius / (1 if settings.rough else 2) / pixel), 1)
    return warp(_Metrics(survey, names, settings, radius, step), survey.grid)


class _Metrics(PointRaster):
    def __init__(
        self, survey: Survey, names: Sequence[str], settings: Settings, radius: float, step: int
    ) -> None:
        super().__init__(survey, names, survey.grid.scaled(step, step))
        self._settings, self.reach = settings, radius
        self._area = math.pi * radius**2 or self.pixel.prod()
        self.work = max(self._area / self.pixel.prod(), 1)

    def measure(self, window: Window, buckets: Window, ground: Lattice, values: np.ndarray) -> None:
        parts = []
        for points in self.survey.store.batches(buckets):
            if self.reach:
                cell, point = _within(points.x, points.y, self.layout(window), self.reach)
            else:
                cell = cells_of(points.x, points.y, self.layout(window))
                cell = cell[point := np.flatnonzero(cell >= 0)]
            height = np.maximum(points["z"] - ground.at(points.x, points.y), 0).astype(np.float32)
            parts.append(
                (cell, height[point], points["intensity"][point], points["number"][point] == 1)
            )
        cell, height, intensity, first = (
            map(np.concatenate, zip(*parts, strict=True)) if parts else np.zeros((4, 0), int)
        )
        names, count = [band.name for band in self.bands], np.bincount(cell, minlength=window.size)

        def tally(chosen: np.ndarray) -> np.ndarray:
            return np.bincount(cell, chosen, window.size)

        def asked(*starts: str) -> bool:
            return any(name.startswith(starts) for name in names)

        found = {"density": np.where(count, count / self._area, np.nan)}
        for variable, column, users in (("height", height, RATIOS), ("intensity", intensity, ())):
            if asked(variable, *users):
                found |= {f"{variable}_{k}": v for k, v in describe(cell, column, count).items()}
        firsts = tally(first)
        with np.errstate(invalid="ignore", divide="ignore"):
            for level in ("mean", "mode") if asked(*RATIOS) else ():
                above = height > found[f"height_{level}"][cell]
                total = tally(above)
                found[f"first_above_{level}"] = tally(above & first) / firsts
                found[f"all_above_{level}"] = total / count
                found[f"all_above_{level}_per_first"] = np.where(firsts, total / firsts, np.nan)
            if asked("cover"):
                found["cover"] = tally(first & (height > self._settings.canopy_above)) / firsts
            if asked("layer"):
                layer = np.digitize(height, self._settings.layers)
                found |= {
                    name: tally(layer == at) / count
                    for at, name in enumerate(self._settings.layer_names)
                }
        for row, name in zip(values, names, strict=True):
            row[:] = found[name].reshape(window.shape)


@kernel
def _within(
    x: np.ndarray, y: np.ndarray, at: Layout, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return every (cell, point) in which the point is within `radius` of the cell's centre."""
    cells, points = np.empty(0, np.int64), np.empty(0, np.int64)
    for storing in (False, True):
        count = 0
        for n in range(len(x)):
            col, row = (x[n] - at.left) / at.across - 0.5, (y[n] - at.top) / at.down - 0.5
            top, bottom = math.ceil(row - radius / at.down), math.floor(row + radius / at.down)
            for j in range(max(top, at.row), min(bottom + 1, at.row + at.height)):
                half = math.sqrt(max(radius**2 - ((j - row) * at.down) ** 2, 0.0)) / at.across
                for i in range(
                    max(math.ceil(col - half), at.col),
                    min(math.floor(col + half) + 1, at.col + at.width),
                ):
                    if storing:
                        cells[count], points[count] = (j - at.row) * at.width + i - at.col, n
                    count += 1
        if not storing:
            cells, points = np.empty(count, np.int64), np.empty(count, np.int64)
    return cells, points
