"""Large rasters, made by repeating a synthetic park that no setting was tuned on."""

from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ..core.sample.landscape import make_landscape
from ..core.sample.park import ParkFiles, create_park
from .timing import Bench, tool

SEED = 41
# What Landfuse writes, for the peers to write too.
FLOAT_OPTIONS = (
    "TILED=YES",
    "INTERLEAVE=BAND",
    "COMPRESS=ZSTD",
    "ZSTD_LEVEL=1",
    "NUM_THREADS=ALL_CPUS",
)
MAP_OPTIONS = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=3", "NUM_THREADS=ALL_CPUS")

gdal.UseExceptions()


def park(bench: Bench) -> ParkFiles:
    return create_park(bench.work / "park", SEED)


def true_cover() -> np.ndarray:
    return make_landscape(np.random.default_rng(SEED)).cover


def nine_bands(bench: Bench) -> Path:
    files, (ndvi, lidar, stack) = park(bench), (bench.work / f"{n}.tif" for n in ("a", "b", "nine"))
    tool("spectralindices", INPUT=files.image, INDICES=[0], OUTPUT=ndvi)
    tool("lidartoraster", INPUT=[files.lidar], GRID=files.image, OUTPUT=lidar)
    tool("stack", INPUT=[files.image, ndvi, lidar], OUTPUT=stack)
    return stack


def read(path: Path, bands: list[int] | None = None) -> np.ndarray:
    with gdal.config_option("GDAL_NUM_THREADS", "ALL_CPUS"), gdal.Open(str(path)) as dataset:
        return dataset.ReadAsArray(band_list=bands)


def write(
    path: Path, values: np.ndarray, like: Path, options: tuple[str, ...], pixel: float = 1
) -> Path:
    """Write (band, row, column) values with the corner of `like`, and its band names if they fit."""
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(values.dtype)
    driver = gdal.GetDriverByName("GTiff")
    with (
        gdal.Open(str(like)) as source,
        driver.Create(str(path), *values.shape[::-1], kind, list(options)) as target,
    ):
        if source.GetProjection():
            x, across, _, y, _, down = source.GetGeoTransform()
            target.SetGeoTransform((x, across * pixel, 0, y, 0, down * pixel))
            target.SetProjection(source.GetProjection())
        for number in range(1, len(values) + 1) if len(values) == source.RasterCount else ():
            name = source.GetRasterBand(number).GetDescription()
            target.GetRasterBand(number).SetDescription(name)
        target.WriteArray(values)
    return path
