"""LiDAR to raster beside lidR, PDAL, and merely decoding the file."""

import json
from pathlib import Path

import laspy
import numpy as np
from scipy.spatial import KDTree

from ..core.engine import thread_count
from ..core.raster_file import RasterFile
from ..core.sources import RasterSource
from .timing import Bench, command, seconds, show, skip, tool

# Timed inside R, so that loading R and lidR does not count.
_LIDR = """
suppressMessages({library(lidR); library(terra)})
options(lidR.progress = FALSE); set_lidr_threads(%d)
files <- commandArgs(TRUE)
cat(system.time({%s})[["elapsed"]])
"""
_THREE_BANDS = """
las <- readLAS(files[1], select = "xyzinc")
ground <- rasterize_terrain(las, 1, tin())
cells <- pixel_metrics(las, ~list(z = max(Z), i = mean(Intensity), n = mean(NumberOfReturns)), 1)
writeRaster(c(cells$z - resample(ground, cells), cells$i, cells$n), files[2], overwrite = TRUE)
"""


_METRICS = """
las <- readLAS(files[1], select = "xyzirnc")
writeRaster(pixel_metrics(las, .stdmetrics, 3), files[2], overwrite = TRUE)
"""
# lidR's names for bands that it defines as Landfuse does.
_SAME = {
    "zmean": "height_mean",
    "zsd": "height_sd",
    "zq25": "height_p25",
    "zq95": "height_p95",
    "imean": "intensity_mean",
    "isd": "intensity_sd",
}

SURVEY_SHAPE, SURVEY_PIXEL = (5492, 8847), 0.035


def forest_cloud(bench: Bench, copies: int = 5, flat: bool = False) -> Path | None:
    """Return copies, side by side, of four public tiles of forest with 2.8 million points."""
    path = bench.work / f"forest-{copies}{'-flat' * flat}.laz"
    if not path.exists() and bench.data:
        tiles = [laspy.read(tile) for tile in sorted((bench.data / "large-bcts").glob("*.laz"))]
        width = max(t.header.maxs[0] for t in tiles) - min(t.header.mins[0] for t in tiles)
        for tile in tiles:
            if flat:  # lidR's metrics need heights that are already above the ground
                xy, ground = np.c_[tile.x, tile.y], np.asarray(tile.classification) == 2
                below = np.asarray(tile.z)[ground][KDTree(xy[ground]).query(xy)[1]]
                tile.z = np.where(ground, 0, np.maximum(tile.z - below, 0))
        draft = path.with_name("draft.laz")
        with laspy.open(draft, "w", header=tiles[0].header) as writer:
            for _ in range(copies):
                for tile in tiles:
                    tile.x = tile.x + width
                    writer.write_points(tile.points)
        draft.rename(path)
    return path if path.exists() else None


def lidr_seconds(bench: Bench, script: str, cloud: Path) -> float:
    program = bench.work / "peer.R"
    program.write_text(_LIDR % (thread_count(), script))
    printed = command(bench.peers / "bin" / "Rscript", program, cloud, bench.work / "lidr.tif")
    return float(printed.split()[-1])


def three_bands(bench: Bench) -> None:
    job, out = "Height, intensity and returns at 1 m, 14 M points", bench.work / "out.tif"
    if not (cloud := forest_cloud(bench)):
        return skip(job, "LANDFUSE_TEST_DATA is not set")

    def decode() -> None:
        with laspy.open(cloud) as reader:
            for _ in reader.chunk_iterator(1_000_000):
                pass

    pipeline = bench.work / "pipeline.json"
    bands = {"HeightAboveGround": "max", "Intensity": "mean", "NumberOfReturns": "mean"}
    writer = {"type": "writers.gdal", "resolution": 1, "binmode": True}
    writers = [
        writer
        | {"dimension": name, "output_type": how, "filename": str(bench.work / f"{name}.tif")}
        for name, how in bands.items()
    ]
    pipeline.write_text(json.dumps([str(cloud), {"type": "filters.hag_nn"}, *writers]))
    ours = seconds(lambda: tool("lidartoraster", INPUT=[cloud], RESOLUTION=1, OUTPUT=out))
    peers = {
        "lidR": lidr_seconds(bench, _THREE_BANDS, cloud),
        "PDAL": seconds(lambda: command("pdal", "pipeline", pipeline)),
        "laspy, decoding only": seconds(decode),
    }
    show(job, ours, peers, {"lidR": 5, "PDAL": 2, "laspy, decoding only": 0.5})


def all_metrics(bench: Bench) -> None:
    job, out = "Every cell metric at 3 m, 11 M points", bench.work / "out.tif"
    if not (cloud := forest_cloud(bench, 4, flat=True)):
        return skip(job, "LANDFUSE_TEST_DATA is not set")
    theirs, peer = lidr_seconds(bench, _METRICS, cloud), bench.work / "lidr.tif"
    sets = [0, 1, 2, *range(6, 14)]
    ours = seconds(
        lambda: tool("lidartoraster", INPUT=[cloud], GRID=peer, METRICS=sets, OUTPUT=out)
    )
    found, expected = (_by_name(path) for path in (out, peer))
    for their_name, name in _SAME.items():
        known = ~np.isnan(expected[their_name])
        if np.isclose(found[name], expected[their_name], atol=1e-3)[known].mean() < 0.99:
            raise AssertionError(f"{name} differs from lidR's {their_name}")
    cells = (~np.isnan(found["density"])).sum()
    show(
        f"{job}, {len(found)} bands, {cells:,} cells",
        ours,
        {"lidR .stdmetrics": theirs},
        {"fastest": 10},
    )


def _by_name(path: Path) -> dict[str, np.ndarray]:
    raster = RasterFile(RasterSource(str(path), path.name))
    return dict(
        zip((band.name for band in raster.bands), raster.read(raster.grid.window), strict=True)
    )


def ground_filter(bench: Bench) -> None:
    job, out = "Ground filter, LAZ to LAZ, 5.7 M points", bench.work / "out.laz"
    if not (cloud := forest_cloud(bench, 2)):
        return skip(job, "LANDFUSE_TEST_DATA is not set")
    ours = seconds(lambda: tool("classifyground", INPUT=cloud, OUTPUT=out))
    peers = {"PDAL SMRF": seconds(lambda: command("pdal", "translate", cloud, out, "smrf"))}
    show(job, ours, peers, {"fastest": 2})


def dense_cloud(bench: Bench) -> Path:
    """65.7 million generated points, 483 to the square metre, over 8,847 × 5,492 cells of 3.5 cm."""
    cloud, count = bench.work / "dense.laz", 65_700_000
    height, width = (side * SURVEY_PIXEL for side in SURVEY_SHAPE)
    if not cloud.exists():
        rng, header, draft = (
            np.random.default_rng(0),
            laspy.LasHeader(point_format=6),
            bench.work / "draft.laz",
        )
        # The survey is larger than the grid, as surveys are.
        side = (count / 483 / (width * height)) ** 0.5
        with laspy.open(draft, "w", header=header) as writer:
            for strip in range(73):
                points = laspy.ScaleAwarePointRecord.zeros(count // 73, header=header)
                x, y = (
                    np.sort(rng.random(len(points))) * width,
                    (strip + rng.random(len(points))) / 73 * height,
                )
                tall = (np.sin(x / 3) * np.sin(y / 4) > 0.3) & (rng.random(len(points)) < 0.8)
                points.x, points.y = side * x - 60, side * y - 40
                points.z = 0.1 * x + tall * rng.uniform(4, 9, len(points))
                points.classification, points.intensity = (
                    2 - tall,
                    rng.integers(0, 999, len(points)),
                )
                points.return_number = points.number_of_returns = np.ones(len(points), int)
                writer.write_points(points)
        draft.rename(cloud)
    return cloud
