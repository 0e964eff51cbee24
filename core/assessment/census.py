"""What a class map holds, counted in one pass: each class's area, in all and by zone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..classes import MAX_CLASSES, Legend
from ..engine import run_tiles
from ..grid import Grid, Window
from ..labels.layers import class_codes, code_positions, require_one_band
from ..labels.zones import Zones
from ..progress import Progress
from ..raster import Raster
from .areas import PixelAreas

ENTROPY_BINS = 200
_PREVIEW_PIXELS = 1200


@dataclass
class Census:
    """Every count is by the map's code."""

    preview: np.ndarray  # a small copy of the codes
    shown: Grid  # the ground that the preview shows: of separate plots, the largest
    plots: int
    pixels: Counter[int] = field(default_factory=Counter)
    square_metres: Counter[int] = field(default_factory=Counter)
    by_zone: Counter[tuple[int, int]] = field(default_factory=Counter)  # (zone, code): m²
    entropy: Counter[tuple[int, int]] = field(default_factory=Counter)  # (bin, code): pixels

    def legend(self, stated: Legend) -> Legend:
        """Return the classes in the map, and those that it names but never shows."""
        return stated.of(sorted({*self.pixels, *(c.code for c in stated.classes if c.name)}))


def entropy_bins(values: np.ndarray) -> np.ndarray:
    return np.clip(values * ENTROPY_BINS, 0, ENTROPY_BINS - 1).astype(int)


def pair_sums(
    first: np.ndarray, position: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> dict[tuple[int, int], Any]:
    """Add up by (first, code), where `first` counts from 0 and `position` is among `codes`."""
    sums = np.bincount(first * len(codes) + position, weights)
    found = np.flatnonzero(sums)
    row, col = np.divmod(found, max(len(codes), 1))
    keys = zip(row.tolist(), codes[col].tolist(), strict=True)
    return dict(zip(keys, sums[found].tolist(), strict=True))


def take_census(
    class_map: Raster, progress: Progress, zones: Zones | None = None, entropy: Raster | None = None
) -> Census:
    require_one_band(class_map)
    grid, areas = class_map.grid, PixelAreas(class_map.grid)
    in_zones = zones.on(grid) if zones else None
    shown = max(class_map.plots or [grid.window], key=lambda window: window.size)
    stride = -(-max(shown.shape) // _PREVIEW_PIXELS)

    def count(window: Window) -> tuple[Sequence[dict[Any, Any]], np.ndarray]:
        values = class_map.read(window)[0]
        codes, position = code_positions(values.ravel(), class_map.name)
        size, mapped = areas.read(window).ravel(), position < len(codes)
        sums: list[dict[Any, Any]] = [
            dict(zip(codes.tolist(), np.bincount(position, weights).tolist(), strict=False))
            for weights in (None, size)
        ] + [{}, {}]
        if in_zones:
            at, zone = in_zones(window)
            at, zone = at[mapped[at]], zone[mapped[at]]
            sums[2] = pair_sums(zone, position[at], codes, size[at])
        if entropy:
            doubt = entropy.read(window).ravel()
            known = mapped & ~np.isnan(doubt)
            sums[3] = pair_sums(entropy_bins(doubt[known]), position[known], codes)
        return sums, values

    shape = [-(-side // stride) for side in shown.shape]
    census = Census(np.full(shape, np.nan, np.float32), grid.crop(shown), len(class_map.plots))
    totals: list[Counter[Any]] = [
        *(census.pixels, census.square_metres, census.by_zone, census.entropy)
    ]
    for window, (sums, values) in run_tiles(count, class_map, progress):
        for total, found in zip(totals, sums, strict=True):
            total.update(found)
        if len(census.pixels) > MAX_CLASSES:
            class_codes(np.array(list(census.pixels)), class_map.name)
        if (part := window.clip(shown)).size:
            row, col = part.row - shown.row, part.col - shown.col
            small = values[part.within(window)][-row % stride :: stride, -col % stride :: stride]
            row, col = -(-row // stride), -(-col // stride)
            census.preview[row : row + small.shape[0], col : col + small.shape[1]] = small
    return census
