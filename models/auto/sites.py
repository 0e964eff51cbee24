"""The ground that the inputs cover, as one site or as separate plots, and the raw bands there."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.grid import Window
from ...core.lidar.collection import open_clouds
from ...core.lidar.metrics import Settings
from ...core.lidar.placement import MARGIN, Frame, Placed, place
from ...core.lidar.rasterize import lidar_bands
from ...core.lidar.survey import Request
from ...core.masks import Masked, filled
from ...core.mosaic import clusters
from ...core.progress import Progress
from ...core.raster import Blank, Raster
from ...core.remembered import Remembered
from ...core.sources import CloudSource
from .imagery import Imagery, joined
from .recipe import Recipe

_GAP = 30.0  # metres between images that are separate plots
_SPARSE = 0.25  # plots that fill more of their hull than this are mapped as one
_EDGE = 2  # pixels by which a cloud's box is widened


@dataclass(frozen=True, eq=False)
class Site:
    """Raw bands on a window of the map's grid."""

    window: Window
    layers: Sequence[Raster]
    lidar: Raster | None
    surveyed: Sequence[Window] = ()  # where the clouds reach, if not everywhere

    def features(self, recipe: Recipe, progress: Progress) -> Raster:
        """A pixel is mapped only where every input reaches, or it would be taken for a void."""
        layers = [Remembered(layer, max(recipe.means, default=0) // 2) for layer in self.layers]
        result = recipe.features(joined(layers) if layers else None, self.lidar, progress)
        for layer in layers if len(layers) + bool(self.lidar) > 1 else ():
            if not all(band.derived for band in layer.bands):  # a series may be clouded over
                result = Masked(result, filled(layer))
        return Masked(result, _within(self.surveyed)) if self.surveyed else result


def _within(boxes: Sequence[Window]) -> Callable[[Window], np.ndarray]:
    def inside(window: Window) -> np.ndarray:
        mask = np.zeros(window.shape, bool)
        for box in boxes:
            if (part := box.clip(window)).size:
                mask[part.within(window)] = True
        return mask

    return inside


class Ground:
    """The map's grid. Sites that it opens can be read until `cleanup` ends."""

    def __init__(
        self,
        imagery: Imagery | None,
        clouds: Sequence[CloudSource],
        crs: str,
        recipe: Recipe,
        scratch: Path | None,
        cleanup: ExitStack,
        progress: Progress,
    ) -> None:
        """`crs` is the user's word on the clouds. Only their headers are read here."""
        self._imagery, self._sets, self._cleanup = imagery, recipe.lidar_sets, cleanup
        self._placed: list[Placed] = []
        self._whole: Site | None = None
        opened = open_clouds(clouds, progress) if clouds else []
        declared = next((cloud.crs for cloud in opened if cloud.crs), "")
        self._request = Request(clouds, None, recipe.resolution, crs, scratch=scratch)
        if not imagery:
            self._request = replace(self._request, crs=crs or ("" if declared else recipe.crs))
            return
        self.grid, tiles = imagery.extent(recipe.resolution, crs or declared)
        self.windows = clusters(tiles, _GAP / min(self.grid.pixel_size))
        if sum(window.size for window in self.windows) > _SPARSE * self.grid.window.size:
            self.windows = [self.grid.window]
        if opened:
            self._placed = place(opened, Blank(imagery.name, self.grid), crs, progress)

    def survey(self, progress: Progress) -> None:
        """With no image, the clouds set the grid, and so must be decoded before anything else."""
        if not self._imagery:
            lidar = self._lidar(self._request, progress)
            self.grid, self.windows = lidar.grid, [lidar.grid.window]
            self._whole = Site(lidar.grid.window, [], lidar)

    def open(self, window: Window, progress: Progress) -> Site | None:
        """Return a site that holds the window, or None if one of the inputs lies nowhere on it."""
        if not self._imagery:
            return self._whole
        grid = self.grid.crop(window)
        if not (layers := self._imagery.on(grid)):
            return None
        if not self._placed:
            return Site(window, layers, None)
        frame, boxes, sources = Frame.of(grid, grid.crs), [], []
        for placed in self._placed:
            bounds, complete = placed.cloud.bounds()
            corners = grid.to_pixel(np.meshgrid(*bounds.T), placed.crs)
            if not complete or frame.reaches(bounds, placed.crs, MARGIN):
                sources.append(placed.cloud.source)
                boxes.append(Window.around(*corners).clip(grid.window) if complete else grid.window)
        if not (boxes := [box.grow(_EDGE) for box in boxes if box.size]):
            return None
        reference = Blank(self._imagery.name, grid)
        request = replace(self._request, sources=sources, reference=reference, resolution=None)
        return Site(window, layers, self._lidar(request, progress), boxes)

    def _lidar(self, request: Request, progress: Progress) -> Raster:
        return self._cleanup.enter_context(
            lidar_bands(request, self._sets, Settings(), [], progress)
        )
