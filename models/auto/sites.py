"""The ground that the inputs cover, as one site or as separate plots, and the raw bands there."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.engine import run_all
from ...core.grid import Window
from ...core.lidar.collection import open_clouds
from ...core.lidar.metrics import Settings
from ...core.lidar.placement import MARGIN, Frame, Placed, place
from ...core.lidar.rasterize import lidar_bands
from ...core.lidar.survey import Request
from ...core.masks import Masked, filled
from ...core.mosaic import clusters
from ...core.progress import Progress
from ...core.raster import Blank, Raster, probe_windows
from ...core.remembered import Remembered
from ...core.sources import CloudSource
from .imagery import Imagery, joined
from .recipe import Recipe, by_name

_GAP = 30.0  # metres between images that are separate plots
_SPARSE = 0.25  # plots that fill more of their hull than this are mapped as one


@dataclass(frozen=True, eq=False)
class Site:
    """Raw bands on a window of the map's grid."""

    window: Window
    layers: Sequence[Raster]
    lidar: Raster | None

    def features(self, recipe: Recipe, progress: Progress) -> Raster:
        """A pixel is mapped only where every input reaches, or it would be taken for a void."""
        halo = recipe.halo
        layers = [Remembered(layer, halo) for layer in self.layers]
        lidar = self.lidar and Remembered(by_name(self.lidar, [*recipe.lidar, "void"]), halo)
        result = recipe.features(joined(layers) if layers else None, lidar, progress)
        # A series may be clouded over, and is then only a few empty bands.
        needed = [layer for layer in layers if not all(band.derived for band in layer.bands)]
        for layer in [*filter(None, [lidar]), *needed] if len(layers) + bool(lidar) > 1 else ():
            result = Masked(result, filled(layer))
        return result

    def unsurveyed(self, progress: Progress) -> np.ndarray:
        """Return about how many of the image's pixels the LiDAR misses, and how many there are."""
        if not (self.lidar and self.layers):
            return np.zeros(2)
        image, lidar = filled(self.layers[0].select([0])), filled(by_name(self.lidar, ["void"]))

        def count(window: Window) -> list[int]:
            return [(image(window) & ~lidar(window)).sum(), image(window).sum(), window.size]

        *counts, probed = np.sum(run_all(count, probe_windows(self.lidar.grid), progress), axis=0)
        return np.array(counts) * self.window.size / probed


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
            self._placed = place(opened, Blank(imagery.finest.name, self.grid), crs, progress)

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
        frame = Frame.of(grid, grid.crs)
        if not self._reaching(frame, 0):
            return None
        sources = self._reaching(frame, MARGIN)
        reference = Blank(self._imagery.finest.name, grid)
        request = replace(self._request, sources=sources, reference=reference, resolution=None)
        return Site(window, layers, self._lidar(request, progress))

    def _reaching(self, frame: Frame, margin: float) -> list[CloudSource]:
        boxes = ((placed, *placed.cloud.bounds()) for placed in self._placed)
        return [
            p.cloud.source
            for p, box, true in boxes
            if not true or frame.reaches(box, p.crs, margin)
        ]

    def _lidar(self, request: Request, progress: Progress) -> Raster:
        return self._cleanup.enter_context(
            lidar_bands(request, self._sets, Settings(rough=True), [], progress)
        )
