"""Map land cover at its defaults, trained on each public set's training part and scored on the rest."""

import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.assessment.matrix import ErrorMatrix
from ..models.model_file import load_model
from .public import SLOVENIA_SCENE, copied
from .timing import Bench, figures, skip, table, tool

_SEEDS = 3


def jobs(bench: Bench) -> Iterator[tuple[str, float, Path, dict[str, Any]]]:
    """Yield each set's title, its target, its folder, and the tool's inputs."""

    def labelled(folder: Path) -> dict[str, Any]:
        return {"LABELS": folder / "split/train.gpkg", "CLASS_FIELD": "class"}

    folder = copied(bench, "ign-montpellier")
    fused = {
        "IMAGE": [folder / "ortho_rgbn.tif"],
        "LIDAR": [folder / "lidar.laz"],
        "RESOLUTION": 0.5,
    }
    yield "Montpellier", 0.92, folder, fused | labelled(folder)
    folder = copied(bench, "delft-ahn3-bgt")
    yield "Delft", 0.62, folder, {"LIDAR": [folder], "RESOLUTION": 0.5} | labelled(folder)
    folder = copied(bench, "neon-idtrees")
    with (folder / "split/plots.csv").open() as file:
        plots = [row["plot"] for row in csv.DictReader(file)]
    images = [folder / f"hsi/{plot}.tif" for plot in plots]
    yield (
        "NEON trees",
        0.55,
        folder,
        {"IMAGE": images, "LIDAR": [folder / "laz"]} | labelled(folder),
    )
    folder = copied(bench, "slovenia-s2")
    yield "Slovenia", 0.60, folder, {"IMAGE": [folder / SLOVENIA_SCENE]} | labelled(folder)
    series = {
        "IMAGE": [folder / SLOVENIA_SCENE, folder / "ndvi.tif"],
        "CLOUD_MASK": [folder / "cloud_mask.tif"],
    }
    yield "Slovenia with its series", 0.66, folder, series | labelled(folder)
    folder = copied(bench, "indian-pines")
    fields = {"LABEL_RASTERS": [folder / "split/train.tif"], "UNLABELLED": 0}
    yield "Indian Pines", 0.40, folder, {"IMAGE": [folder / "hsi.tif"]} | fields


def scored(bench: Bench, folder: Path, class_map: Path) -> ErrorMatrix:
    polygons = folder / "split/test.gpkg"
    reference: dict[str, Any] = (
        {"REFERENCE": polygons, "CLASS_FIELD": "class"}
        if polygons.exists()
        else {"REFERENCE_RASTER": polygons.with_suffix(".tif"), "UNLABELLED": 0}
    )
    report = figures(bench, "accuracyreport", INPUT=class_map, **reference)
    return ErrorMatrix(np.array(report["matrix"]))


def public_data(bench: Bench) -> None:
    if not bench.data:
        return skip("Map land cover", "LANDFUSE_TEST_DATA is not set")
    table("Map land cover", "Macro F1 by seed", "Mean", "Target", "Held out", "Seconds", "Chosen")
    class_map, model = bench.work / "map.tif", bench.work / "model.onnx"
    for title, target, folder, inputs in jobs(bench):
        rows, chosen = [], []
        for seed in range(_SEEDS):
            start = time.perf_counter()
            result = tool("maplandcover", **inputs, SEED=seed, OUTPUT=class_map, OUTPUT_MODEL=model)
            spent = time.perf_counter() - start
            rows.append((scored(bench, folder, class_map).macro_f1, result["MACRO_F1"], spent))
            decisions = load_model(model).info.validation["choice"]["decisions"].values()
            chosen.append(", ".join(str(o["option"]) for d in decisions for o in d if o["chosen"]))
        mean, held_out, spent = np.mean(rows, axis=0)
        print(
            f"| {title} | {', '.join(f'{row[0]:.3f}' for row in rows)} | {mean:.3f} | {target} "
            f"| {held_out:.3f} | {spent:.0f} | {'; '.join(dict.fromkeys(chosen))} |",
            flush=True,
        )
