"""Scores on public data, through the blocks at their defaults, on each set's own test part."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..core.assessment.matrix import ErrorMatrix
from .public import copied
from .timing import Bench, skip, table, tool

_TRAINERS = ("trainrandomforest", "trainsvm")


def public_data(bench: Bench) -> None:
    if not bench.data:
        return skip("Accuracy", "LANDFUSE_TEST_DATA is not set")
    table("Data and bands", "Forest: macro F1", "SVM: macro F1")
    for name, run in (
        ("ign-montpellier", _montpellier),
        ("slovenia-s2", _slovenia),
        ("neon-idtrees", _neon),
    ):
        run(bench, copied(bench, name))


def _made(bench: Bench, name: str, file: str, **parameters: object) -> Path:
    tool(name, OUTPUT=bench.work / file, **parameters)
    return bench.work / file


def _score(
    bench: Bench,
    title: str,
    training: Sequence[Path],
    labels: Path,
    tests: Sequence[tuple[Path, Path]],
) -> None:
    """Pool the confusion matrices of the (scene, reference) pairs in `tests`."""
    scores, figures = [], bench.work / "report.json"
    for trainer in _TRAINERS:
        model = _made(
            bench, trainer, "model.onnx", INPUT=list(training), LABELS=labels, CLASS_FIELD="class"
        )
        counts = 0
        for scene, reference in tests:
            mapped = _made(bench, "classify", "map.tif", INPUT=scene, MODEL=model)
            _made(
                bench,
                "accuracyreport",
                "report.html",
                INPUT=mapped,
                REFERENCE=reference,
                CLASS_FIELD="class",
                OUTPUT_JSON=figures,
            )
            counts += np.array(json.loads(figures.read_text(encoding="utf-8"))["matrix"])
        scores.append(f"{ErrorMatrix(np.asarray(counts)).macro_f1:.3f}")
    print(f"| {title} | {' | '.join(scores)} |", flush=True)


def _score_one(bench: Bench, title: str, scene: Path, folder: Path) -> None:
    _score(
        bench, title, [scene], folder / "split/train.gpkg", [(scene, folder / "split/test.gpkg")]
    )


def _montpellier(bench: Bench, folder: Path) -> None:
    image = folder / "ortho_rgbn.tif"
    lidar = _made(
        bench, "lidartoraster", "a.tif", INPUT=[folder / "lidar.laz"], GRID=image, RESOLUTION=0.5
    )
    ndvi = _made(bench, "spectralindices", "b.tif", INPUT=image, ONE_INDEX=True)
    stack = _made(bench, "stack", "c.tif", INPUT=[image, ndvi, lidar], GRID=lidar)
    _score_one(bench, "Montpellier: image, NDVI and LiDAR at 0.5 m", stack, folder)


def _slovenia(bench: Bench, folder: Path) -> None:
    scene = folder / "scenes/S2_20150711T100008.tif"
    _score_one(bench, "Slovenia: one Sentinel-2 scene", scene, folder)
    waves = _made(
        bench,
        "harmonics",
        "a.tif",
        INPUT=[folder / "ndvi.tif"],
        CLOUD_MASK=[folder / "cloud_mask.tif"],
    )
    _score_one(
        bench,
        "Slovenia: with NDVI harmonics",
        _made(bench, "stack", "b.tif", INPUT=[scene, waves]),
        folder,
    )


def _neon(bench: Bench, folder: Path) -> None:
    with (folder / "split/plots.csv").open() as file:
        parts = {row["plot"]: row["part"] for row in csv.DictReader(file)}
    first, *others = (folder / f"hsi/{plot}.tif" for plot, part in parts.items() if part == "train")
    transform = bench.work / "mnf.json"
    _made(
        bench,
        "reducedimensions",
        "a.tif",
        INPUT=first,
        SCENES=others,
        METHOD=1,
        COMPONENTS=13,
        OUTPUT_TRANSFORM=transform,
    )
    training, tests = [], []
    for plot, part in parts.items():
        components = _made(
            bench,
            "reducedimensions",
            "a.tif",
            INPUT=folder / f"hsi/{plot}.tif",
            TRANSFORM=transform,
        )
        lidar = _made(
            bench,
            "lidartoraster",
            "b.tif",
            INPUT=[folder / f"laz/{plot}.laz"],
            GRID=components,
            METRICS=[0, 1, 2],
        )
        stack = _made(bench, "stack", f"{plot}.tif", INPUT=[components, lidar])
        if part == "train":
            training.append(stack)
            continue
        # Plots can overlap, and a crown counts only in its own.
        own = bench.work / f"{plot}.gpkg"
        own.unlink(missing_ok=True)
        with gdal.VectorTranslate(
            str(own), str(folder / "split/test.gpkg"), where=f"plot = '{plot}'"
        ) as crowns:
            tests += [(stack, own)] * bool(crowns.GetLayer().GetFeatureCount())
    _score(
        bench,
        "NEON trees: 13 MNF components and LiDAR",
        training,
        folder / "split/train.gpkg",
        tests,
    )
