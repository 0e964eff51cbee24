"""Inputs for every tool in two sizes: a synthetic park, and the same repeated over 48.6 Mpx."""

import struct
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
from osgeo import gdal

from ..core.geopackage import Layer, write_layer
from ..core.grid import Grid
from . import scenes
from .lidar import SURVEY_PIXEL, SURVEY_SHAPE, dense_cloud
from .public import opened
from .timing import Bench, tool


@dataclass(frozen=True)
class Inputs:
    folder: Path
    image: Path
    stack: Path
    cloud: Path
    labels: Path

    def __truediv__(self, name: str) -> Path:
        return self.folder / name


def small(bench: Bench) -> Inputs:
    park, stack = scenes.park(bench), scenes.nine_bands(bench)
    return _completed(
        Inputs(bench.work / "small", park.image, stack, park.lidar, park.training), 50
    )


def large(bench: Bench) -> Inputs:
    folder = bench.work / "large"
    inputs = Inputs(
        folder,
        folder / "image.tif",
        folder / "stack.tif",
        dense_cloud(bench),
        folder / "labels.gpkg",
    )
    if inputs.labels.exists():
        return inputs
    folder.mkdir(exist_ok=True)
    park = small(bench)
    (height, width), source = SURVEY_SHAPE, opened(park.stack).grid
    corner = (0, SURVEY_PIXEL, 0, height * SURVEY_PIXEL, 0, -SURVEY_PIXEL)
    for path, like in ((inputs.image, park.image), (inputs.stack, park.stack)):
        values = np.tile(scenes.read(like), (1, 8, 10))[:, :height, :width]
        scenes.write(path, values, like, scenes.FLOAT_OPTIONS)
        with gdal.Open(str(path), gdal.GA_Update) as dataset:
            dataset.SetGeoTransform(corner)
            for number, band in enumerate(opened(like).bands, start=1):
                dataset.GetRasterBand(number).SetMetadataItem("role", band.role)
    grid, rng, rows = Grid(width, height, corner, source.crs), np.random.default_rng(0), []
    with gdal.OpenEx(str(park.labels)) as dataset:
        for feature in dataset.GetLayer():
            col, row = source.to_pixel(
                np.transpose(feature.GetGeometryRef().GetGeometryRef(0).GetPoints(2))
            )
            x, y = grid.to_map(
                col + source.width * rng.integers(9), row + source.height * rng.integers(7)
            )
            rows.append((f"POLYGON (({', '.join(map('{} {}'.format, x, y))}))", feature["cover"]))
    write_layer(inputs.labels, Layer("Polygon", grid.crs, {"cover": str}, rows))
    return _completed(inputs, 1000)


def _completed(inputs: Inputs, side: int) -> Inputs:
    """Add what the tools that follow training take, a series, and waveforms on `side` metres square."""
    inputs.folder.mkdir(exist_ok=True)
    for name, scene in (("other", inputs.image), ("map", inputs.stack)):
        model = inputs / "model.onnx"
        tool(
            "trainrandomforest",
            INPUT=[scene],
            LABELS=inputs.labels,
            CLASS_FIELD="cover",
            OUTPUT=model,
        )
        tool("classify", INPUT=scene, MODEL=model, OUTPUT=inputs / f"{name}.tif")
    tool("segment", INPUT=inputs.image, OUTPUT=inputs / "segments.tif")
    with gdal.Translate(str(inputs / "series.vrt"), str(inputs.stack)) as series:
        for month in range(1, 10):
            series.GetRasterBand(month).SetDescription(f"2024-{month:02d}-15")
    _waveforms(inputs / "waves.las", side)
    return inputs


def _waveforms(path: Path, side: int) -> None:
    """Two pulses on each square metre, of 100 samples each."""
    rng, count = np.random.default_rng(0), 2 * side * side
    header = laspy.LasHeader(version="1.4", point_format=9)
    header.vlrs.append(
        laspy.VLR("LASF_Spec", 100, record_data=struct.pack("<BBIIdd", 8, 0, 100, 1000, 1, 0))
    )
    points = laspy.LasData(header)
    points.x, points.y, points.z = (
        rng.random(count) * side,
        np.linspace(0, side, count),
        np.zeros(count),
    )
    for name, value in (
        ("classification", 2),
        ("wavepacket_index", 1),
        ("return_point_wave_location", 80_000),
        ("z_t", 1.5e-4),
    ):
        points[name] = np.full(count, value)
    points.wavepacket_offset = np.arange(count) * 100
    points.write(path)
    rng.integers(0, 255, count * 100, np.uint8).tofile(path.with_suffix(".wdp"))
