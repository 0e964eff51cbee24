"""The public sets that have one scene, as plain stacks with their training and test labels."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.raster_file import RasterFile
from ..core.sources import RasterSource
from .timing import Bench, tool

SLOVENIA_SCENE = "scenes/S2_20150711T100008.tif"


@dataclass(frozen=True)
class Public:
    name: str
    folder: Path
    stack: Path


def copied(bench: Bench, name: str) -> Path:
    """A copy, because QGIS saves statistics beside the rasters that it opens."""
    assert bench.data
    return shutil.copytree(
        bench.data / name, bench.work / name, copy_function=shutil.copyfile, dirs_exist_ok=True
    )


def opened(path: Path) -> RasterFile:
    return RasterFile(RasterSource(str(path), path.stem))


def stacks(bench: Bench) -> Iterator[Public]:
    lidar, ndvi, stack = (bench.work / f"{name}.tif" for name in ("a", "b", "public"))
    folder = copied(bench, "ign-montpellier")
    image = folder / "ortho_rgbn.tif"
    tool("lidartoraster", INPUT=[folder / "lidar.laz"], GRID=folder / "labels.tif", OUTPUT=lidar)
    tool("spectralindices", INPUT=image, ONE_INDEX=True, OUTPUT=ndvi)
    tool("stack", INPUT=[image, ndvi, lidar], GRID=lidar, OUTPUT=stack)
    yield Public("Montpellier", folder, stack)
    folder = copied(bench, "delft-ahn3-bgt")
    tool("lidartoraster", INPUT=[folder], GRID=folder / "labels.tif", OUTPUT=lidar)
    tool("focalstatistics", INPUT=lidar, SIZES="7", OUTPUT=ndvi)
    tool("stack", INPUT=[lidar, ndvi], OUTPUT=stack)
    yield Public("Delft", folder, stack)
    folder = copied(bench, "slovenia-s2")
    yield Public("Slovenia", folder, folder / SLOVENIA_SCENE)
    folder = copied(bench, "indian-pines")
    tool("reducedimensions", INPUT=folder / "hsi.tif", METHOD=1, COMPONENTS=15, OUTPUT=stack)
    yield Public("Indian Pines", folder, stack)
