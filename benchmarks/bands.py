"""Spectral indices and Stack bands beside GDAL's own programs, at equal compression."""

from pathlib import Path

import numpy as np
from osgeo import gdal
from osgeo_utils import gdal_calc, gdal_merge

from . import scenes
from .timing import Bench, limit, seconds, show, tool


def _image(bench: Bench) -> Path:
    image = scenes.park(bench).image
    counts = np.tile(scenes.read(image) * 10_000, (1, 6, 5)).astype(np.uint16)
    counts += np.random.default_rng(0).integers(0, 8, counts.shape, np.uint16)
    return scenes.write(bench.work / "image.tif", counts, image, scenes.FLOAT_OPTIONS)


def indices(bench: Bench) -> None:
    image, out = str(_image(bench)), bench.work / "out.tif"

    def calc() -> None:
        gdal_calc.Calc(
            "(A.astype(float32) - B) / (A.astype(float32) + B)",
            str(out),
            type="Float32",
            creation_options=list(scenes.FLOAT_OPTIONS),
            overwrite=True,
            quiet=True,
            **{"A": image, "A_band": 5, "B": image, "B_band": 1},
        ).Close()

    ours = seconds(lambda: tool("spectralindices", INPUT=image, INDICES=[0], OUTPUT=out))
    show("NDVI, 21 Mpx", ours, {"gdal_calc": seconds(calc)}, {"fastest": 2})
    _only_files(out, {Path(image): [1, 5]})


def stack(bench: Bench) -> None:
    image, out, warped = _image(bench), bench.work / "out.tif", bench.work / "warped.tif"
    values = np.tile(np.nan_to_num(scenes.read(scenes.nine_bands(bench))[6:]), (1, 3, 3))
    coarse = scenes.write(bench.work / "coarse.tif", values, image, scenes.FLOAT_OPTIONS, pixel=2)

    def warp_and_merge() -> None:
        for path in (out, warped):
            path.unlink(missing_ok=True)
        with gdal.Open(str(image)) as grid:
            (left, top), (right, bottom) = (
                gdal.ApplyGeoTransform(grid.GetGeoTransform(), *corner)
                for corner in ((0, 0), (grid.RasterXSize, grid.RasterYSize))
            )
            size = {"width": grid.RasterXSize, "height": grid.RasterYSize}
        gdal.Warp(
            str(warped),
            str(coarse),
            outputBounds=(left, bottom, right, top),
            resampleAlg="bilinear",
            multithread=True,
            warpOptions=["NUM_THREADS=ALL_CPUS"],
            **size,
        ).Close()
        options = [word for option in scenes.FLOAT_OPTIONS for word in ("-co", option)]
        files = ["-o", str(out), str(image), str(warped)]
        gdal_merge.main(["", "-q", "-separate", "-ot", "Float32", *options, *files])

    ours = seconds(lambda: tool("stack", INPUT=[image, coarse], OUTPUT=out))
    peers = {"gdalwarp + gdal_merge": seconds(warp_and_merge)}
    show("Stack 5 bands with 3 coarser ones, 21 Mpx", ours, peers, {"fastest": 2})
    _only_files(out, {image: [1, 2, 3, 4, 5], coarse: [1, 2, 3]})


def _only_files(result: Path, inputs: dict[Path, list[int]]) -> None:
    values = scenes.read(result)

    def read_and_write() -> None:
        for path, bands in inputs.items():
            scenes.read(path, bands)
        copy = result.with_name("copy.tif")
        scenes.write(copy, values.reshape(-1, *values.shape[-2:]), result, scenes.FLOAT_OPTIONS)

    limit("Only unpacking the input and packing the result, by GDAL", seconds(read_and_write))
