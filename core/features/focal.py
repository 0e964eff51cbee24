"""Statistics in square windows, at a cost that does not grow with the window."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..bands import Band, computed_from
from ..errors import LandfuseError
from ..grid import Window
from ..jit import kernel
from ..raster import Raster

_WIDEST = 501


def parse_sizes(text: str) -> list[int]:
    words = re.findall(r"[^\s,;]+", text)
    if not words or not all(
        word.isdecimal() and int(word) % 2 and 3 <= int(word) <= _WIDEST for word in words
    ):
        raise LandfuseError(
            f'"{text}" cannot be read as window sizes. Type odd numbers of pixels from 3 to '
            f"{_WIDEST}, as in: 3, 7, 15"
        )
    return sorted(set(map(int, words)))


class Focal(Raster):
    """A window holds only the pixels that have data. A pixel with none stays empty."""

    def __init__(self, source: Raster, sizes: Sequence[int], statistics: Sequence[str]) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self._sizes, self._statistics = sizes, statistics
        self.bands = tuple(
            Band(f"{band.name}_{name}{size}", role=computed_from([band]), date=band.date)
            for band in source.bands
            for size in sizes
            for name in statistics
        )

    def compute(self, window: Window) -> np.ndarray:
        padded = window.grow(max(self._sizes) // 2)
        values = np.empty((len(self.bands), *window.shape), np.float32)
        rows = iter(values)
        for band in self.sources[0].read(padded):
            for size in self._sizes:
                found = self._measure(band[window.grow(size // 2).within(padded)], size)
                for name in self._statistics:
                    next(rows)[:] = found[name]
        return values

    def _measure(self, band: np.ndarray, size: int) -> dict[str, np.ndarray]:
        wanted, found = set(self._statistics), {}
        if wanted & {"mean", "sd"}:
            found["mean"], found["sd"] = window_mean(band, size)
        if wanted & {"min", "max", "range"}:
            empty, inner = np.isnan(band), (slice(size // 2, -(size // 2)),) * 2
            low = ndimage.minimum_filter(np.where(empty, np.float32(np.inf), band), size)
            high = ndimage.maximum_filter(np.where(empty, np.float32(-np.inf), band), size)
            found["min"], found["max"] = (
                np.where(empty, np.float32(np.nan), end)[inner] for end in (low, high)
            )
            found["range"] = found["max"] - found["min"]
        return found


def window_mean(band: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation round each pixel that has a whole window."""
    return _running_moments(np.ascontiguousarray(band), size)


@kernel
def _running_moments(band: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    height, width = band.shape[0] - size + 1, band.shape[1] - size + 1
    mean, sd = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    # Of each column within the window's rows, and then of each window.
    count, total, squares = np.zeros((3, band.shape[1] + 1))
    n, first, second = np.empty((3, width))
    for row in range(1 - size, height):
        for sign, line in ((1.0, row + size - 1), (-1.0, row - 1)):
            if line >= 0:
                values = band[line]
                for col in range(len(values)):
                    known = values[col] == values[col]
                    value = np.float64(values[col]) if known else 0.0
                    count[col] += sign * known
                    total[col] += sign * value
                    squares[col] += sign * value * value
        if row < 0:
            continue
        a, b, c = count[:size].sum(), total[:size].sum(), squares[:size].sum()
        for col in range(width):
            n[col], first[col], second[col] = a, b, c
            a += count[col + size] - count[col]
            b += total[col + size] - total[col]
            c += squares[col + size] - squares[col]
        centres, means, sds = band[row + size // 2, size // 2 :], mean[row], sd[row]
        for col in range(width):
            middle, void = first[col] / n[col], centres[col] * np.float32(0)  # NaN where empty
            means[col] = middle + void
            sds[col] = np.sqrt(max(second[col] / n[col] - middle * middle, 0.0)) + void
    return mean, sd
