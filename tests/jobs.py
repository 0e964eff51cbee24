"""A small job for every tool, on one small scene, so that a test can put each through one trial."""

import json
from pathlib import Path

import laspy
import numpy as np
from osgeo import gdal

from landfuse.tests import make
from landfuse.tests.make import X, Y
from landfuse.tests.tools.test_waveform import survey

FILES = {
    **{"image": "image.tif", "series": "series.tif", "map": "map.tif", "other": "other.tif"},
    **{"labels": "labels.gpkg", "cloud": "cloud.laz", "waves": "waves.las", "model": "model.onnx"},
}
LABELLED = {"INPUT": ["image"], "LABELS": "labels", "CLASS_FIELD": "class"}
CHECKED = {"INPUT": "map", "REFERENCE": "labels", "CLASS_FIELD": "class"}
# Each tool's kind of main output, and its parameters. A key of `FILES` stands for that file.
JOBS = {
    "traininglayer": ("gpkg", {"CLASSES": "a, b", "GRID": "image"}),
    "maplandcover": (
        "tif",
        {
            "IMAGE": ["image"],
            "LIDAR": ["cloud"],
            "LABELS": "labels",
            "CLASS_FIELD": "class",
            "METHOD": 4,
        },
    ),
    "maplandcover by model": ("tif", {"IMAGE": ["image"], "MODEL": "model"}),
    "lidartoraster": (
        "tif",
        {"INPUT": ["cloud"], "GRID": "image", "METRICS": [0, 1, 2, 7], "GROUND": 1},
    ),
    "classifyground": ("laz", {"INPUT": "cloud"}),
    "waveformtoraster": ("tif", {"INPUT": ["waves"], "GRID": "image"}),
    "stack": ("tif", {"INPUT": ["image", "series"]}),
    **dict.fromkeys(
        (
            "spectralindices",
            "focalstatistics",
            "texture",
            "attributeprofiles",
            "segment",
            "reducedimensions",
        ),
        ("tif", {"INPUT": "image"}),
    ),
    "segmentstatistics": ("tif", {"INPUT": "image", "SEGMENTS": "map"}),
    "harmonics": ("tif", {"INPUT": ["series"]}),
    "trainrandomforest": ("onnx", LABELLED | {"TREES": 5}),
    "trainsvm": ("onnx", LABELLED | {"C": 1, "GAMMA": 1}),
    "trainmaximumlikelihood": ("onnx", LABELLED),
    "trainunet": ("onnx", LABELLED | {"NETWORK": 2, "CHIP": 32, "EPOCHS": 1, "EPOCH_STEPS": 2}),
    "classify": ("tif", {"INPUT": "image", "MODEL": "model", "PROBABILITIES": "p.tif"}),
    "cleanmap": ("tif", {"INPUT": "other", "SEGMENTS": "map", "MIN_AREA": 3, "POLYGONS": "p.gpkg"}),
    "validationsample": ("gpkg", {"INPUT": "map", "MARGIN": 10}),
    "accuracyreport": ("html", CHECKED),
    "comparemaps": ("html", CHECKED | {"OTHER": "other"}),
    "landcoverchange": ("tif", {"BEFORE": "map", "AFTER": "other"}),
    "suggestlabels": ("gpkg", LABELLED | {"SUSPECTS": None}),
    "comparefeatures": ("html", LABELLED | {"SETS": "red", "METHOD": 3, "REPEATS": 2}),
    "featureimportance": ("html", LABELLED | {"METHOD": 3}),
}


def image_values():
    """In steps of 1/1024, which every way of storing them keeps exactly. One corner is empty."""
    east = np.arange(40) >= 20
    clean = np.array([np.where(east, 0.1, 0.3), np.where(east, 0.6, 0.2)])[:, None]
    values = np.round(np.random.default_rng(0).normal(clean, 0.01, (2, 40, 40)) * 1024) / 1024
    values[:, :2, :2] = np.nan
    return values.astype(np.float32)


def points():
    x, y = (np.indices((80, 80)).reshape(2, -1) + 0.5) / 2
    crown = (x > 24) & (x < 34) & (y % 14 < 8)
    return (
        X + x,
        Y - y,
        100 + 6.0 * crown,
        {"classification": 2 - crown, "intensity": (x * y).astype(int)},
    )


def write_files(folder, run):
    paths, names = {key: folder / name for key, name in FILES.items()}, {1: "dry", 2: "green"}
    make.raster(paths["image"], image_values(), ["red", "nir"])
    waves = np.sin(np.arange(6))[:, None, None] * np.nan_to_num(image_values()[1])
    make.raster(paths["series"], waves.astype("f4"), [f"2024-{m:02d}-01" for m in range(1, 13, 2)])
    make.class_map(paths["map"], np.tile(np.arange(40) // 20 + 1, (40, 1)), names)
    make.class_map(paths["other"], np.tile((np.arange(40) > 5) + 1, (40, 1)), names)
    make.vector(paths["labels"], make.halves_labels())
    x, y, z, fields = points()
    make.cloud(paths["cloud"], x, y, z, **fields)
    survey(paths["waves"])
    run("trainrandomforest", **parameters("trainrandomforest", folder), OUTPUT=paths["model"])


def uses(job):
    values = (one for v in JOBS[job][1].values() for one in (v if isinstance(v, list) else [v]))
    return {value for value in values if value in FILES}


def parameters(job, folder, **instead):
    def resolved(value):
        if isinstance(value, list):
            return [resolved(one) for one in value]
        return instead.get(value, str(Path(folder, FILES[value]))) if value in FILES else value

    return {name: resolved(value) for name, value in JOBS[job][1].items()}


def content(path):
    """Return what an output holds, in a form that compares."""
    match Path(path).suffix:
        case ".tif":
            return make.values(path)
        case ".laz":
            return np.array(laspy.read(path).classification)[:6400]
        case ".onnx":
            info = make.model_info(path)
            return json.dumps([info["bands"], info["classes"], info["validation"]["matrix"]])
        case ".gpkg":
            with gdal.ExceptionMgr(), gdal.OpenEx(str(path)) as dataset:
                return str([f.GetGeometryRef().ExportToWkt() for f in dataset.GetLayer(0)])
    page = Path(path).read_text(encoding="utf-8").split("<footer>")[0]
    return "".join(line for line in page.splitlines() if "Left out:" not in line)


def assert_same(found, expected):
    if isinstance(expected, str):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, atol=2e-3, rtol=1e-5)
