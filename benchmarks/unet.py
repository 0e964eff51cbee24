"""The U-Net's accuracy for its time beside the plain recipe, and its speed of prediction."""

import csv
import os
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import onnxruntime

from ..core.assessment.matrix import ErrorMatrix
from ..core.engine import thread_count
from ..models.graph import INPUT
from ..models.model_file import load_model
from . import scenes
from .timing import Bench, seconds, show, skip, tool

_PLAIN = {
    "NETWORK": 3,
    "DEPTH": 3,
    "OPTIMISER": 2,
    "SCHEDULE": 1,
    "LOSS": 1,
    "BATCH": 16,
    "CHIP": 128,
}
_PLAIN |= {"BALANCE": False, "MIXED_PRECISION": False, "PATIENCE": 99}
_RECIPES: dict[str, dict[str, Any]] = {
    "Default (ResNet-18 from ImageNet)": {"MAX_MINUTES": 4},
    "Compact, from scratch": {"MAX_MINUTES": 4, "NETWORK": 2},
    "Plain recipe": {"MAX_MINUTES": 4, "AUGMENT": [0], **_PLAIN},
    "Default, in a quarter of the time": {"MAX_MINUTES": 1},
}


def dubai(bench: Bench) -> None:
    """Train on one thread, with three seeds, and score on the test scene. It takes 50 minutes."""
    if not bench.data:
        return skip("Dubai", "LANDFUSE_TEST_DATA is not set")
    folder, model, mapped = (
        bench.data / "dubai-aerial",
        bench.work / "unet.onnx",
        bench.work / "map.tif",
    )
    training, test = (_pairs(folder, part) for part in ("train", "test"))
    threads, os.environ["LANDFUSE_THREADS"] = str(thread_count()), "1"
    print("\n| Recipe | Minutes | Steps | Mean IoU by seed | Mean |\n|---|---|---|---|---|")
    for name, settings in _RECIPES.items():
        scores, steps = [], []
        for seed in range(3):
            images, labels = map(list, zip(*training, strict=True))
            tool(
                "trainunet",
                INPUT=images,
                LABEL_RASTERS=labels,
                SEED=seed,
                RESUME=False,
                OUTPUT=model,
                **settings,
            )
            counts = np.zeros((5, 5))
            for image, truth in test:
                tool("classify", INPUT=image, MODEL=model, OUTPUT=mapped)
                found, true = (scenes.read(path).astype(int) - 1 for path in (mapped, truth))
                counts += ErrorMatrix.of(found[true >= 0], true[true >= 0], 5).counts
            scores.append(ErrorMatrix(counts).mean_iou)
            steps.append(load_model(model).info.settings["steps"])
        each = ", ".join(f"{score:.3f}" for score in scores)
        print(
            f"| {name} | {settings['MAX_MINUTES']} | {mean(steps):,.0f} | {each} | {mean(scores):.3f} |",
            flush=True,
        )
    os.environ["LANDFUSE_THREADS"] = threads


def _pairs(folder: Path, part: str) -> list[tuple[Path, Path]]:
    with (folder / "split" / f"{part}.csv").open() as file:
        return [(folder / row["image"], folder / row["labels"]) for row in csv.DictReader(file)]


def prediction(bench: Bench) -> None:
    stack, model, out = scenes.nine_bands(bench), bench.work / "park.onnx", bench.work / "map.tif"
    labelled = {"LABELS": scenes.park(bench).training, "CLASS_FIELD": "cover"}
    tool("trainunet", INPUT=[stack], **labelled, MAX_MINUTES=0.1, OUTPUT=model)
    values = np.tile(scenes.read(stack), (1, 6, 5))
    scene = scenes.write(bench.work / "large.tif", values, stack, scenes.FLOAT_OPTIONS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    runtime = onnxruntime.InferenceSession(model, options)
    tile = np.ascontiguousarray(values[None, :, :2048, :2048])
    bare = seconds(lambda: runtime.run(None, {INPUT: tile})) * values.size / tile.size
    ours = seconds(lambda: tool("classify", INPUT=scene, MODEL=model, OUTPUT=out))
    peer = "ONNX Runtime, at its pace on one 2048 px tile"
    show("U-Net, 9 bands, 21 Mpx", ours, {peer: bare}, {peer: 0.75})
