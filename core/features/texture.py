"""Haralick's measures of the grey-level co-occurrence matrix, in a window round each pixel."""

import math
from collections.abc import Sequence

import numpy as np

from ..bands import Band, computed_from
from ..engine import probe
from ..grid import Window
from ..jit import kernel
from ..progress import Progress
from ..raster import Raster

MEASURES = ("asm", "contrast", "correlation", "entropy", "variance", "idm", "sum_average")
# The step to the neighbour, in rows and columns, by its angle from east.
DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}
_ONE = 2**30  # running sums are whole numbers, so that they are exact wherever a row starts


def grey_range(grey: Raster, progress: Progress) -> list[float]:
    """Return the 0.5th and 99.5th percentiles: a few wild pixels must not use up the levels."""
    values = probe(grey, progress)
    low, high = np.quantile(values, (0.005, 0.995)).tolist() if values.size else (0, 1)
    return [low, high if high > low else low + 1]


class Texture(Raster):
    """Pairs are counted both ways round, and only where both pixels have data and lie in the window."""

    def __init__(
        self,
        grey: Raster,
        radius: int,
        levels: int,
        ends: Sequence[float],
        angles: Sequence[int],
        averaged: bool,
    ) -> None:
        self.name, self.grid, self.sources = grey.name, grey.grid, [grey]
        self._radius, self._levels, self._ends, self._angles = radius, levels, ends, angles
        self._averaged = averaged
        endings = [""] if averaged else [f"_{angle}" for angle in angles]
        stem = "glcm" if grey.bands[0].nameless else grey.bands[0].name
        self.bands = tuple(
            Band(f"{stem}_{name}{2 * radius + 1}{ending}", role=computed_from(grey.bands))
            for ending in endings
            for name in MEASURES
        )

    def compute(self, window: Window) -> np.ndarray:
        padded, (low, high) = window.grow(self._radius), self._ends
        grey = self.sources[0].read(padded)[0]
        scaled = np.clip(
            (grey - np.float32(low)) * np.float32(self._levels / (high - low)), 0, self._levels - 1
        )
        levels = np.where(np.isnan(grey), -1, scaled).astype(np.int32)
        values = np.zeros((len(self.bands), *window.shape), np.float32)
        counted = np.zeros((1 if self._averaged else len(self._angles), *window.shape), np.float32)
        grouped = values.reshape(len(counted), len(MEASURES), *window.shape)
        for at, angle in enumerate(self._angles):
            at *= not self._averaged
            _add_measures(
                levels, self._radius, self._levels, *DIRECTIONS[angle], grouped[at], counted[at]
            )
        counted[:, np.isnan(grey[window.within(padded)])] = np.nan
        if not (counted == 1).all():
            with np.errstate(invalid="ignore"):
                grouped /= counted[:, None]
        return values


@kernel
def _add_measures(
    grey: np.ndarray,
    radius: int,
    levels: int,
    down: int,
    across: int,
    out: np.ndarray,
    counted: np.ndarray,
) -> None:
    """Slide the window along each row: one column of pairs leaves, and one enters."""
    height, width = counted.shape
    tall, wide = 2 * radius + 1 - down, 2 * radius + 1 - abs(across)
    # For each pair: its cell in the upper half of the matrix, or -1; and what it adds to each sum.
    cells = np.full((grey.shape[0] - down, grey.shape[1] - abs(across)), -1, np.int32)
    terms = np.zeros((5, cells.shape[0], cells.shape[1]), np.int64)
    closeness = np.array([round(_ONE / (1 + d * d)) for d in range(levels)])
    for row in range(cells.shape[0]):
        for col in range(cells.shape[1]):
            a, b = grey[row, col + max(-across, 0)], grey[row + down, col + max(across, 0)]
            if a >= 0 and b >= 0:
                cells[row, col] = 2 * (min(a, b) * levels + max(a, b)) + (a == b)
                terms[0, row, col], terms[1, row, col], terms[2, row, col] = 1, a + b, a * a + b * b
                terms[3, row, col], terms[4, row, col] = (a - b) ** 2, closeness[abs(a - b)]
    # What the (c + 1)th pair of a cell adds to the sums of n² and of n ln n over the whole matrix,
    # at 2c for a cell off the diagonal, and at 2c + 1 for one on it, which counts double.
    most = tall * wide
    squares, logs = np.zeros(2 * most + 2, np.int64), np.zeros(2 * most + 2, np.int64)
    for c in range(most + 1):
        for on in range(2):
            after, before = (c + 1) * (1 + on), c * (1 + on)
            squares[2 * c + on] = (2 - on) * (after * after - before * before)
            logs[2 * c + on] = round(
                (2 - on) * _ONE * (after * math.log(after) - before * math.log(max(before, 1)))
            )
    ln = np.log(2.0 * np.maximum(np.arange(most + 1), 1))
    counts, columns = (
        np.zeros(2 * levels * levels, np.uint32),
        np.zeros((5, cells.shape[1]), np.int64),
    )
    for row in range(1 - tall, height):
        for term in range(5):
            for col in range(cells.shape[1]):
                columns[term, col] += terms[term, row + tall - 1, col] - (
                    terms[term, row - 1, col] if row > 0 else 0
                )
        if row < 0:
            continue
        energy = information = n = total = second = contrast = close = 0
        for col in range(width + 2 * wide - 1):
            leaving = col - wide
            if leaving >= 0:
                for j in range(row, row + tall):
                    cell = cells[np.uint64(j), np.uint64(leaving)]
                    if cell >= 0:
                        counts[np.uint64(cell)] -= 1
                        at = np.uint64(2 * counts[np.uint64(cell)] + (cell & 1))
                        energy, information = energy - squares[at], information - logs[at]
                n, total, second = (
                    n - columns[0, leaving],
                    total - columns[1, leaving],
                    second - columns[2, leaving],
                )
                contrast, close = contrast - columns[3, leaving], close - columns[4, leaving]
            if col >= cells.shape[1]:
                continue  # the last columns only leave, which empties the counts for the next row
            for j in range(row, row + tall):
                cell = cells[np.uint64(j), np.uint64(col)]
                if cell >= 0:
                    at = np.uint64(2 * counts[np.uint64(cell)] + (cell & 1))
                    counts[np.uint64(cell)] += 1
                    energy, information = energy + squares[at], information + logs[at]
            n, total, second = (
                n + columns[0, col],
                total + columns[1, col],
                second + columns[2, col],
            )
            contrast, close = contrast + columns[3, col], close + columns[4, col]
            if leaving >= -1 and n:
                x, share, spread = leaving + 1, 0.5 / n, 2 * n * second - total * total
                out[0, row, x] += energy * share * share
                out[1, row, x] += contrast * 2 * share
                out[2, row, x] += 1 - 2 * n * contrast / spread if spread else 1
                out[3, row, x] += max(ln[n] - information * share / _ONE, 0.0)
                out[4, row, x] += spread * share * share
                out[5, row, x] += close * 2 * share / _ONE
                out[6, row, x] += total * 2 * share
                counted[row, x] += 1
