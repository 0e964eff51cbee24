"""Removing the speckle from a class map."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

from ..engine import run_tiles
from ..errors import LandfuseError
from ..gdal_errors import gdal_errors
from ..geotiff import GeoTiff, write_geotiffs
from ..grid import Window
from ..labels.layers import class_codes, require_one_band
from ..progress import Progress
from ..raster import Raster
from ..raster_file import RasterFile
from ..sources import RasterSource
from .table import SegmentBands, segments_on


@dataclass(frozen=True)
class Cleaning:
    """The steps run in this order. No data stays no data, and has no vote."""

    segments: Raster | None = None
    radius: int = 1  # of the majority filter, in pixels
    smallest: float = 0  # square metres, or pixels where there is no CRS


class _Majority(Raster):
    """The commonest class in the window. A pixel that shares the lead stays as it is."""

    def __init__(self, source: Raster, radius: int) -> None:
        self.name, self.grid, self.bands, self.sources = (
            source.name,
            source.grid,
            source.bands,
            [source],
        )
        self._radius = radius

    def compute(self, window: Window) -> np.ndarray:
        padded, size = window.grow(self._radius), 2 * self._radius + 1
        codes = self.sources[0].read(padded)[0]
        own = codes[window.within(padded)]
        winner, most = own.copy(), np.zeros(window.shape, np.float32)
        for code in np.unique(codes[~np.isnan(codes)]):
            share = ndimage.uniform_filter((codes == code).astype(np.float32), size)[
                window.within(padded)
            ]
            votes = np.round(share * size * size) + np.float32(0.5) * (own == code)
            np.copyto(winner, code, where=votes > most)
            most = np.maximum(most, votes)
        return np.where(np.isnan(own), own, winner)[None]


class _WhereMapped(Raster):
    """A cleaned map where it has an answer, and the original elsewhere."""

    def __init__(self, cleaned: Raster, original: Raster) -> None:
        self.name, self.grid, self.bands = original.name, original.grid, original.bands
        self.sources = [cleaned, original]

    def compute(self, window: Window) -> np.ndarray:
        cleaned, original = (source.read(window) for source in self.sources)
        return np.where(np.isnan(cleaned) | np.isnan(original), original, cleaned)


def clean_map(
    class_map: RasterFile, cleaning: Cleaning, path: Path, scratch: Path | None, progress: Progress
) -> None:
    """Write the cleaned map, with the legend and the record of training that the map had."""
    codes = _codes(class_map, progress.part(0, 0.1))
    named = [item.code for item in class_map.legend.classes if item.name]
    output = GeoTiff(
        path, legend=class_map.legend.of(sorted({*codes.tolist(), *named})), notes=class_map.notes
    )
    result: Raster = class_map
    if cleaning.segments:
        result = _by_segment(class_map, cleaning.segments, codes, scratch, progress.part(0.1, 0.4))
    if cleaning.radius:
        result = _Majority(result, cleaning.radius)
    pixels = math.ceil(
        cleaning.smallest / (math.prod(class_map.grid.pixel_size) if class_map.grid.crs else 1)
        - 1e-6
    )
    if pixels <= 1:
        write_geotiffs(result, [output], progress.part(0.4, 1))
        return
    with tempfile.TemporaryDirectory(
        prefix="landfuse-", dir=scratch, ignore_cleanup_errors=True
    ) as folder:
        before, after = Path(folder, "before.tif"), Path(folder, "after.tif")
        write_geotiffs(result, [replace(output, path=before)], progress.part(0.4, 0.6))
        _sieve(before, after, pixels, progress)
        write_geotiffs(
            RasterFile(RasterSource(str(after), class_map.name)), [output], progress.part(0.8, 1)
        )


def _codes(class_map: Raster, progress: Progress) -> np.ndarray:
    def present(window: Window) -> np.ndarray:
        values = class_map.read(window)
        return class_codes(values[~np.isnan(values)], class_map.name)

    require_one_band(class_map)
    codes = class_codes(
        np.hstack([found for _, found in run_tiles(present, class_map, progress)]), class_map.name
    )
    if not codes.size:
        raise LandfuseError(f'"{class_map.name}" is empty. Choose a map with classes.')
    return codes


def _by_segment(
    class_map: Raster, segments: Raster, codes: np.ndarray, scratch: Path | None, progress: Progress
) -> Raster:
    def measure(window: Window, member: np.ndarray, count: int) -> np.ndarray:
        position = np.searchsorted(codes, class_map.read(window).ravel())  # no data sorts last
        votes = np.bincount(
            member * (len(codes) + 1) + position, minlength=(count + 1) * (len(codes) + 1)
        )
        return votes.reshape(count + 1, -1)[:-1, :-1]

    on_map = segments_on(segments, class_map)
    voted = SegmentBands(
        on_map, class_map, class_map.bands, measure, lambda v: codes[v.argmax(0)], scratch, progress
    )
    return _WhereMapped(voted, class_map)


def _sieve(before: Path, after: Path, pixels: int, progress: Progress) -> None:
    """Give each smaller patch, 8-connected, to its largest neighbour. GDAL streams the whole map."""
    with (
        gdal_errors("Small patches could not be removed", "Check that the disk has room."),
        gdal.Open(str(before)) as source,
        gdal.Translate(str(after), source) as target,
    ):
        band = source.GetRasterBand(1)
        try:
            gdal.SieveFilter(
                band,
                band.GetMaskBand(),
                target.GetRasterBand(1),
                pixels,
                8,
                callback=lambda *_: not progress.cancelled(),
            )
        finally:
            progress.check()
