"""Ten times the large scene, and the ways in which images are stored."""

from functools import partial
from typing import Any

import numpy as np
from osgeo import gdal

from . import scenes, sizes
from .public import opened
from .timing import Bench, peak_memory, process_words, seconds, table, tool


def ten_times(bench: Bench) -> None:
    given = sizes.large(bench)
    rows: dict[str, str] = {}
    grid = opened(given.stack).grid
    for copies in (1, 10):
        parts = []
        for at in range(copies):
            x, y = grid.to_map(
                grid.width * (at % 5 + np.arange(2)), grid.height * (at // 5 + np.arange(2))
            )
            parts.append(
                gdal.Translate(
                    str(given / f"part{at}.vrt"),
                    str(given.stack),
                    outputBounds=[x[0], y[0], x[1], y[1]],
                )
            )
            parts[-1].FlushCache()
        scene, class_map = given / "mosaic.vrt", given / "huge map.tif"
        with gdal.BuildVRT(str(scene), [part.GetDescription() for part in parts]) as mosaic:
            for number, band in enumerate(opened(given.stack).bands, start=1):
                mosaic.GetRasterBand(number).SetDescription(band.name)
        labels = {"REFERENCE": given.labels, "CLASS_FIELD": "cover"}
        jobs: dict[str, dict[str, Any]] = {
            "stack": {"INPUT": [scene], "BANDS": "1-6", "OUTPUT": given / "huge.tif"},
            "classify": {"INPUT": scene, "MODEL": given / "model.onnx", "OUTPUT": class_map},
            "accuracyreport": {"INPUT": class_map, **labels, "OUTPUT": given / "out.html"},
        }
        for name, parameters in jobs.items():
            took, peak = peak_memory(*process_words(name, parameters))
            size = parameters["OUTPUT"].stat().st_size
            rows[name] = f"{rows.get(name, '')} {took:.0f} s, {peak / 1e9:.2f} GB |"
            rows[name] += f" {size / 1e9:.2f} GB |" * (copies > 1)
        # Past 4 GB, the last pixel must still be the one that was written.
        huge, source = opened(given / "huge.tif"), opened(scene).select(range(6))
        corner = huge.grid.window._replace(
            row=huge.grid.height - 9, col=huge.grid.width - 9, height=9, width=9
        )
        assert np.array_equal(huge.read(corner), source.read(corner))
        (given / "huge.tif").unlink()
    table("Time and peak memory", "48.6 Mpx", "486 Mpx", "Its output")
    print(*(f"| {name} |{row}" for name, row in rows.items()), sep="\n", flush=True)


def storage(bench: Bench) -> None:
    given = sizes.large(bench)
    table("Seconds for a 48.6 Mpx colour image", "GDAL reads it", "An index", "Focal mean")
    for title, name, options in (
        ("Tiles, DEFLATE", "tiles.tif", ["TILED=YES", "COMPRESS=DEFLATE"]),
        ("Strips, DEFLATE", "strips.tif", ["COMPRESS=DEFLATE"]),
        ("Tiles, JPEG", "jpeg.tif", ["TILED=YES", "COMPRESS=JPEG", "PHOTOMETRIC=YCBCR"]),
        ("A JPEG file", "photo.jpg", []),
    ):
        if not (path := given / name).exists():
            bytes_ = {
                "outputType": gdal.GDT_Byte,
                "scaleParams": [[0, 0.4, 1, 255]],
                "bandList": [1, 2, 3],
            }
            gdal.Translate(
                str(path), str(given.image), creationOptions=options, noData="none", **bytes_
            ).Close()
        files = {"INPUT": path, "OUTPUT": given / "out.tif"}
        times = (
            seconds(partial(scenes.read, path), 3),
            seconds(partial(tool, "spectralindices", **files, ONE_INDEX=True), 3),
            seconds(
                partial(tool, "focalstatistics", **files, BANDS="1", SIZES="15", STATISTICS=[0]), 3
            ),
        )
        print(f"| {title} | {' | '.join(f'{took:.1f}' for took in times)} |", flush=True)


def many_bands(bench: Bench) -> None:
    given, rng = sizes.small(bench), np.random.default_rng(0)
    table(
        "Seconds for 0.7 Mpx of 300 bands",
        "GDAL reads it",
        "Train forest",
        "Classify",
        "Map land cover",
    )
    cube = np.tensordot(
        rng.random((300, 5), np.float32) * 4000, scenes.read(given.image), 1
    ).astype(np.int16)
    cube += rng.integers(0, 60, cube.shape, np.int16)
    for title, options in (
        ("Strips, by pixel", ("INTERLEAVE=PIXEL",)),
        ("Tiles, by band", scenes.FLOAT_OPTIONS),
    ):
        path, model = (
            scenes.write(given / "cube.tif", cube, given.image, options),
            given / "cube.onnx",
        )
        labels, out = {"LABELS": given.labels, "CLASS_FIELD": "cover"}, given / "out.tif"
        jobs = (
            partial(scenes.read, path),
            partial(tool, "trainrandomforest", INPUT=[path], **labels, OUTPUT=model),
            partial(tool, "classify", INPUT=path, MODEL=model, OUTPUT=out),
            partial(tool, "maplandcover", IMAGE=[path], **labels, OUTPUT=out),
        )
        print(f"| {title} | {' | '.join(f'{seconds(job, 0):.1f}' for job in jobs)} |", flush=True)
