"""Class probabilities from a model that looks at a pixel's neighbours, tile by tile."""

import math

import numpy as np

from ..core.bands import Band
from ..core.classes import Legend
from ..core.grid import Window
from ..core.progress import Progress
from ..core.raster import Raster, no_data
from ..core.warp import warp
from .model_info import ModelInfo
from .runtime import Network

_SAME_PIXEL = 0.05  # a difference in pixel size that is not worth resampling for
_NETWORK_BYTES = 850_000_000  # for the one tile that is in the network at a time


def class_bands(legend: Legend) -> tuple[Band, ...]:
    return tuple(Band(item.name or f"class_{item.code}") for item in legend.classes)


def at_pixel_size(
    source: Raster, size: tuple[float, float] | None, rescale: float, progress: Progress
) -> Raster:
    """Return the raster with pixels of `size` metres or, with no CRS, `rescale` times its own."""
    grid = source.grid
    if not size or not grid.crs:
        return warp(source, grid.scaled(rescale, rescale))
    if np.allclose(grid.pixel_size, size, rtol=_SAME_PIXEL, atol=0):
        return source
    progress.info(
        f'The model sees shapes at {size[0]:.3g} m, so "{source.name}" is resampled to that from '
        f"{grid.pixel_size[0]:.3g} m."
    )
    return warp(source, grid.at_resolution(*size))


class ImageScores(Raster):
    """There are no seams: a window gets the values that one pass over the whole raster would give.

    For that, it is read with the model's whole reach round it, and starts where the network's
    coarsest cells start.
    """

    def __init__(
        self, source: Raster, info: ModelInfo, network: Network, flips: bool = False
    ) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self.bands, self._network = class_bands(info.legend), network
        self._halo, self._stride = info.halo, info.stride
        self._flips = flips
        kind, filters = info.network.get("network"), info.network.get("filters")
        inner = 40 * filters if kind == "plain" and isinstance(filters, int) else 200
        ends = 16 * (len(info.bands) + len(self.bands))
        self._pixel_bytes = ends + max(inner, {"resnet50": 700, "compact": 350}.get(str(kind), 200))

    @property
    def tile_scale(self) -> float:
        """Large tiles spend less of their time on the halo, so they are as large as memory allows."""
        side = math.sqrt(_NETWORK_BYTES / self._pixel_bytes) - 2 * self._halo
        return max(side // 256, 1) / 2

    def compute(self, window: Window) -> np.ndarray:
        seen = window.grow(self._halo).clip(self.grid.window)
        top, left = (at // self._stride * self._stride for at in seen[:2])
        height, width = (
            math.ceil((start + length - first) / self._stride) * self._stride
            for start, length, first in zip(seen[:2], seen.shape, (top, left), strict=True)
        )
        padded = Window(top, left, height, width)
        values = self.sources[0].read(padded)
        empty = np.isnan(values[:, *window.within(padded)]).all(axis=0)
        if empty.all():
            return no_data(len(self.bands), window)
        scores = averaged(self._network, values[None], self._flips)[0][:, *window.within(padded)]
        return np.where(empty, np.float32(np.nan), scores) if empty.any() else scores


def averaged(network: Network, images: np.ndarray, flips: bool) -> np.ndarray:
    """Return the network's answer, or with `flips` its mean over the four mirror images."""
    total = network.run(images)
    if not flips:
        return total
    for axes in ((2,), (3,), (2, 3)):
        total += np.flip(network.run(np.flip(images, axes)), axes)
    return total / np.float32(4)
