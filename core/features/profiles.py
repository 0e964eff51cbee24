"""Attribute profiles: a band with its small or even bright parts removed, and its dark ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..bands import Band, computed_from
from ..blockwise import Blockwise
from ..engine import run_tiles
from ..grid import Window
from ..jit import kernel
from ..progress import Progress
from ..raster import Raster

Thresholds = Mapping[str, Sequence[float]]  # "area" in pixels, and "sd" in the band's units


def automatic_thresholds(band: Raster, progress: Progress) -> Thresholds:
    """Areas of 1000 over the pixel size times 1, 8, 15 and 22, and 2.5% to 20.5% of the mean."""

    def total(window: Window) -> tuple[float, int]:
        values = np.abs(band.read(window))
        return float(np.nansum(values, dtype=np.float64)), int((~np.isnan(values)).sum())

    sums, counts = zip(*(result for _, result in run_tiles(total, band, progress)), strict=True)
    mean, pixel = sum(sums) / max(sum(counts), 1), min(band.grid.pixel_size)
    return {
        "area": [1000 / pixel * step for step in (1, 8, 15, 22)],
        "sd": [mean / 100 * step for step in (2.5, 8.5, 14.5, 20.5)],
    }


class Profiles(Blockwise):
    """A region is 4-connected, and is measured as far as a block and its margin show it."""

    margin = 128

    def __init__(self, source: Raster, thresholds: Sequence[Thresholds]) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self._thresholds = thresholds
        self.bands = tuple(
            Band(
                f"{band.name}_{side}_{kind}{number + 1}", role=computed_from([band]), date=band.date
            )
            for band, limits in zip(source.bands, thresholds, strict=True)
            for side in ("thin", "thick")
            for kind in ("area", "sd")
            for number in range(len(limits[kind]))
        )

    def compute_block(self, area: Window) -> np.ndarray:
        values, first = np.empty((len(self.bands), area.size), np.float32), 0
        for band, limits in zip(self.sources[0].read(area), self._thresholds, strict=True):
            flat, areas, spreads = (
                band.ravel(),
                *(np.array(limits[k], float) for k in ("area", "sd")),
            )
            rising = _sorted_pixels(flat)
            for order in (rising[::-1].copy(), rising):
                count = len(areas) + len(spreads)
                _filter(flat, area.width, order, areas, spreads, values[first : first + count])
                first += count
        return values.reshape(-1, *area.shape)


def _sorted_pixels(flat: np.ndarray) -> np.ndarray:
    """Return the pixels that have data, from low to high. Sorting plain integers is the fastest."""
    bits = flat.view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(flat))
    return np.sort(keys[~np.isnan(flat)]).astype(np.uint32)


@kernel
def _filter(
    level: np.ndarray,
    width: int,
    order: np.ndarray,
    areas: np.ndarray,
    spreads: np.ndarray,
    out: np.ndarray,
) -> None:
    """Build the tree of nested regions, leaves first, and drop each region that fails a threshold.

    A dropped region takes the level of the nearest kept one round it.
    """
    size, unseen = len(level), np.uint32(0xFFFFFFFF)
    group = np.full(size, unseen, np.uint32)  # towards the pixel that stands for a joined group
    region = np.empty(size, np.uint32)  # for such a pixel, the group's newest region
    count = 0
    parent, height = np.empty(len(order), np.uint32), np.empty(len(order), np.float32)
    sums, of_pixel = np.empty((len(order), 3)), np.full(size, unseen, np.uint32)
    for pixel in order:
        value, col = level[pixel], pixel % np.uint32(width)
        mine, own = np.uint32(pixel), unseen
        group[pixel] = pixel
        for side in range(4):
            other = np.int64(pixel) + (-1, 1, -width, width)[side]
            if (
                (side == 0 and col == 0)
                or (side == 1 and col == width - 1)
                or not 0 <= other < size
            ):
                continue
            root = group[np.uint64(other)]
            if root == unseen:
                continue
            while group[root] != root:
                group[root] = group[group[root]]
                root = group[root]
            if root == mine:
                continue
            theirs = region[root]
            if own == unseen and height[theirs] == value:
                own = theirs
            else:
                if own == unseen:
                    own, count = np.uint32(count), count + 1
                    parent[own], height[own] = own, value
                    sums[own, 0] = sums[own, 1] = sums[own, 2] = 0.0
                # The newer of two regions at one level takes in the older, so parents come later.
                if height[theirs] == value and theirs > own:
                    own, theirs = theirs, own
                parent[theirs] = own
                for k in range(3):
                    sums[own, k] += sums[theirs, k]
            # The smaller group hangs under the larger, which keeps the chains short.
            if mine == pixel or 2 * sums[theirs, 0] > sums[own, 0]:
                mine, root = root, mine
            group[root] = mine
        if own == unseen:
            own, count = np.uint32(count), count + 1
            parent[own], height[own] = own, value
            sums[own, 0] = sums[own, 1] = sums[own, 2] = 0.0
        region[mine] = of_pixel[pixel] = own
        sums[own, 0], sums[own, 1] = sums[own, 0] + 1, sums[own, 1] + value
        sums[own, 2] += np.float64(value) * value
    result = np.empty((count, len(out)), np.float32)
    for node in range(count - 1, -1, -1):
        above, area = parent[node], sums[node, 0]
        spread = np.sqrt(max(sums[node, 2] / area - (sums[node, 1] / area) ** 2, 0.0))
        for k in range(len(out)):
            passes = area >= areas[k] if k < len(areas) else spread >= spreads[k - len(areas)]
            kept = above == node or (passes and height[above] != height[node])
            result[node, k] = height[node] if kept else result[above, k]
    for pixel in range(size):
        for k in range(len(out)):
            out[k, pixel] = np.nan if of_pixel[pixel] == unseen else result[of_pixel[pixel], k]
