"""Each segment's mean and spread in every band, and its size and shape."""

from pathlib import Path

import numpy as np

from ..bands import Band, computed_from
from ..grid import Window
from ..progress import Progress
from ..raster import Raster
from .table import SegmentBands, segments_on

_SHAPE = ("area", "compactness", "elongation")


def segment_statistics(
    source: Raster,
    segments: Raster,
    spread: bool,
    shape: bool,
    scratch: Path | None,
    progress: Progress,
) -> Raster:
    segments, (across, down) = segments_on(segments, source), source.grid.pixel_size
    endings = ("segment_mean", "segment_sd") if spread else ("segment_mean",)
    names = [f"{band.name}_{ending}" for ending in endings for band in source.bands]
    names += [f"segment_{name}" for name in _SHAPE] if shape else []

    def measure(window: Window, member: np.ndarray, count: int) -> np.ndarray:
        def total(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(member, None if weights is None else weights.ravel(), count + 1)[
                :count
            ]

        around = segments.read(window.grow(1))[0]
        own, (x, y) = around[1:-1, 1:-1], np.meshgrid(*window.centres())
        edges = down * (1.0 * (own != around[1:-1, :-2]) + (own != around[1:-1, 2:]))
        edges += across * (1.0 * (own != around[:-2, 1:-1]) + (own != around[2:, 1:-1]))
        columns = [total(weights) for weights in (None, edges, x, y, x * x, y * y, x * y)]
        for band in source.read(window):
            known = ~np.isnan(band)
            filled = np.where(known, band, 0).astype(float)
            columns += [
                columns[0] if known.all() else total(known),
                total(filled),
                total(filled**2),
            ]
        return np.array(columns, float).T

    def finish(sums: np.ndarray) -> np.ndarray:
        (count, perimeter), (x, y, xx, yy, xy) = sums[:2], sums[2:7] / sums[0]
        mean, squares = sums[8::3] / sums[7::3], sums[9::3] / sums[7::3]
        rows = [*mean, *(np.sqrt(np.maximum(squares - mean**2, 0)) if spread else ())]
        # The axes of the ellipse with the same moments. A pixel's own width adds a twelfth.
        xx, yy = (xx - x * x + 1 / 12) * across**2, (yy - y * y + 1 / 12) * down**2
        half = np.hypot((xx - yy) / 2, (xy - x * y) * across * down)
        area, elongation = (
            count * across * down,
            np.sqrt(((xx + yy) / 2 + half) / ((xx + yy) / 2 - half)),
        )
        return np.array(rows + [area, 4 * np.pi * area / perimeter**2, elongation] * shape)

    bands = [Band(name, role=computed_from(source.bands)) for name in names]
    return SegmentBands(segments, source, bands, measure, finish, scratch, progress)
