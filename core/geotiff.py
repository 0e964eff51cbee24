"""Writing any raster to GeoTIFF files, tile by tile."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from .atomic import require_room, staged_outputs
from .classes import Legend
from .engine import run_tiles, thread_count
from .errors import LandfuseError
from .gdal_errors import gdal_errors
from .grid import Window
from .progress import Progress
from .raster import MAX_BANDS, Raster
from .raster_tags import legend_notes, write_band, write_legend, write_notes

_BLOCK = 256  # GDAL's tile size
_OVERVIEW, _LARGE = 4, 4096  # how many times smaller each is; the side from which a map has them


@dataclass(frozen=True)
class GeoTiff:
    """One file to write: float32 values, or a class map where it has a legend."""

    path: Path
    bands: slice = field(default_factory=lambda: slice(None))
    legend: Legend | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)
    whole: bool = False  # whole numbers that are not classes
    viewed: bool = False  # a single band to be looked at, as a class map always is

    def require_room(self, pixels: int, bands: int = 1) -> None:
        """Real maps shrink to no less than about a fiftieth, and measurements to about a third."""
        size = (
            pixels
            * bands
            * self.encoding[0].itemsize
            * (0.02 if self.legend or self.whole else 0.3)
        )
        require_room(self.path.parent, size, f'"{self.path.name}", of {pixels:,} pixels,')

    @property
    def encoding(self) -> tuple[np.dtype, float]:
        """The type that the file holds, and its value for no data."""
        if self.legend is None:
            return (np.dtype(np.int32), -1) if self.whole else (np.dtype(np.float32), np.nan)
        codes = self.legend.codes
        for kind in (np.uint8, np.uint16):
            if min(codes) >= 0 and max(codes) < np.iinfo(kind).max:
                return np.dtype(kind), np.iinfo(kind).max
        return np.dtype(np.int32), np.iinfo(np.int32).min


def write_geotiffs(
    raster: Raster,
    outputs: Sequence[GeoTiff],
    progress: Progress,
    count: Callable[[np.ndarray], Any] = len,
) -> Any:
    """Compute each tile once, and share its bands out among the files.

    Return the sum of what `count` makes of each tile's values.
    """

    def encode(window: Window) -> tuple[list[np.ndarray], Any]:
        values = raster.read(window)
        return [_encode(values[output.bands], output) for output in outputs], count(values)

    if len(raster.bands) > MAX_BANDS:
        raise LandfuseError(
            f"The result would have {len(raster.bands):,} bands, and the limit is {MAX_BANDS:,}. "
            'Choose fewer, or use "Reduce dimensions" first.'
        )
    for output in outputs:
        output.require_room(raster.pixels, len(raster.bands[output.bands]))
    problem = f'"{outputs[0].path.name}" could not be written'
    remedy = "Check that the disk has room, and that you may write to that folder."
    with staged_outputs() as stage, gdal_errors(problem, remedy), ExitStack() as opened:
        datasets, total = [], 0
        for output in outputs:
            datasets.append(_create(stage(output.path), raster, output))
            # A full disk may show only on closing.
            opened.callback(datasets[-1].Close)
        for window, (tiles, counted) in run_tiles(encode, raster, progress):
            total = total + counted
            for dataset, tile in zip(datasets, tiles, strict=True):
                _write(dataset, tile, window)
    return total


def _write(dataset: gdal.Dataset, tile: np.ndarray, window: Window) -> None:
    """Write a tile, and every 4th, 16th and so on of its pixels to the overviews."""
    first, row_is_done = dataset.GetRasterBand(1), window.col + window.width == dataset.RasterXSize
    for level in range(first.GetOverviewCount() + 1):
        step, target = _OVERVIEW**level, first.GetOverview(level - 1) if level else dataset
        part = tile[:, -window.row % step :: step, -window.col % step :: step]
        if part.size:
            target.WriteArray(
                part[0] if level else part, -(-window.col // step), -(-window.row // step)
            )
        # Only whole rows of blocks: one that is flushed twice is stored twice.
        if row_is_done and (window.row + window.height) % (_BLOCK * step) == 0:
            target.FlushCache()


def _encode(values: np.ndarray, output: GeoTiff) -> np.ndarray:
    kind, no_data = output.encoding
    if kind == np.float32:
        return values
    return np.where(np.isnan(values), np.float32(no_data), values).astype(kind)


def _create(path: Path, raster: Raster, output: GeoTiff) -> gdal.Dataset:
    grid, bands = raster.grid, raster.bands[output.bands]
    kind, no_data = output.encoding
    # Maps are passed on to other programs, so they take the compression that all of them read.
    codec = ["COMPRESS=DEFLATE", "ZLEVEL=3"] if output.legend else ["COMPRESS=ZSTD", "ZSTD_LEVEL=1"]
    # Sparse, so that closing a cancelled file does not first fill it.
    layout = ["TILED=YES", "INTERLEAVE=BAND", "BIGTIFF=IF_SAFER", "SPARSE_OK=YES"]
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path),
        grid.width,
        grid.height,
        len(bands),
        gdal_array.NumericTypeCodeToGDALTypeCode(kind),
        [*codec, *layout, f"NUM_THREADS={thread_count()}"],
    )
    if grid.georeferenced:
        dataset.SetGeoTransform(grid.transform)
        dataset.SetProjection(grid.crs)
    for number, band in enumerate(bands, start=1):
        write_band(dataset.GetRasterBand(number), band)
        dataset.GetRasterBand(number).SetNoDataValue(float(no_data))
    if output.legend:
        write_legend(dataset.GetRasterBand(1), output.legend)
    notes = {**output.notes, **(legend_notes(output.legend) if output.legend else {})}
    notes.pop("plots", None)
    if raster.plots:
        notes["plots"] = {
            "grid": [grid.width, grid.height, *grid.transform],
            "windows": raster.plots,
        }
    write_notes(dataset, notes)
    if (output.legend or output.viewed) and (side := max(grid.width, grid.height)) > _LARGE:
        count = math.ceil(math.log(side / 1024, _OVERVIEW))
        dataset.BuildOverviews("NONE", [_OVERVIEW**level for level in range(1, count + 1)])
    return dataset
