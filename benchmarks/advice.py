"""Whether calibration, the map of unfamiliar ground and suggested labels help on public data."""

from pathlib import Path

import numpy as np
from osgeo import gdal, ogr
from scipy import ndimage

from ..core.assessment.matrix import ErrorMatrix
from ..core.geopackage import Layer, write_layer
from ..core.progress import SILENT
from ..models.calibration import calibration_error, softmax
from ..models.forest import Forest
from ..models.model_file import load_model
from . import scenes
from .public import SLOVENIA_SCENE, Public, opened, stacks
from .timing import Bench, skip, table, tool

_TRAINERS = ("trainrandomforest", "trainsvm", "trainmaximumlikelihood")
_SEEDS, _ROUNDS, _EACH_ROUND = 8, 3, 10


def calibration(bench: Bench) -> None:
    if not bench.data:
        return skip("Calibration", "LANDFUSE_TEST_DATA is not set")
    table("Calibration error on the test part", "Forest", "SVM", "Likelihood", "Unfamiliar")
    model, shares = bench.work / "model.onnx", bench.work / "shares.tif"
    for data in stacks(bench):
        truth, cells = scenes.read(data.folder / "split/test.tif"), []
        for trainer in _TRAINERS:
            labels = [data.folder / "split/train.tif"]
            tool(trainer, INPUT=[data.stack], LABEL_RASTERS=labels, UNLABELLED=0, OUTPUT=model)
            share = _classify(bench, data.stack, model, PROBABILITIES=shares)
            info, after = load_model(model).info, scenes.read(shares)[:, truth > 0].T
            known = ~np.isnan(after[:, 0])
            after, true = after[known], np.searchsorted(info.legend.codes, truth[truth > 0][known])
            before = softmax(np.log(after) / info.validation["calibration"]["power"])
            cells.append(" → ".join(f"{calibration_error(p, true):.3f}" for p in (before, after)))
        print(f"| {data.name} | {' | '.join(cells)} | {share:.1%} |", flush=True)
        for other in sorted(data.folder.glob("scenes/*.tif")):
            if other != data.folder / SLOVENIA_SCENE:
                print(f"| Slovenia, {other.stem} | | | | {_classify(bench, other, model):.1%} |")


def _classify(bench: Bench, scene: Path, model: Path, **more: Path) -> float:
    result = tool("classify", INPUT=scene, MODEL=model, OUTPUT=bench.work / "map.tif", **more)
    return result["UNFAMILIAR_SHARE"]


def suggestions(bench: Bench) -> None:
    if not bench.data:
        return skip("Suggest labels", "LANDFUSE_TEST_DATA is not set")
    table(
        "Macro F1",
        "At the start",
        "30 random",
        "30 suggested",
        "Planted",
        "Found",
        "Others flagged",
    )
    for data in stacks(bench):
        scores = np.mean([_labelling(bench, data, seed) for seed in range(_SEEDS)], axis=0)
        planted, found, others, shapes = np.sum(
            [_planting(bench, data, seed) for seed in range(3)], 0
        )
        cells = " | ".join(f"{score:.3f}" for score in scores)
        print(f"| {data.name} | {cells} | {planted} | {found} | {others} of {shapes} |", flush=True)


def _labelling(bench: Bench, data: Public, seed: int) -> list[float]:
    """Start with two 5 × 5 patches of each class. Add more from the training part, in rounds."""
    source, rng = opened(data.stack), np.random.default_rng(seed)
    values = source.read(source.grid.window)
    train, test = (scenes.read(data.folder / f"split/{part}.tif") for part in ("train", "test"))
    pool = scenes.write(
        bench.work / "pool.tif", np.where(train > 0, values, np.nan), data.stack, ()
    )

    def with_patches(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
        labels = labels.copy()
        for row, col in places:
            near = np.s_[max(row - 2, 0) : row + 3, max(col - 2, 0) : col + 3]
            labels[near][train[near] == train[row, col]] = train[row, col]
        return labels

    def score(labels: np.ndarray) -> float:
        codes, classes = np.unique(labels[labels > 0], return_inverse=True)
        fitted = Forest().fit(values[:, labels > 0].T, classes, seed, SILENT)
        answers = fitted.probabilities(values[:, test > 0].T).argmax(axis=1)
        return ErrorMatrix.of(answers, np.searchsorted(codes, test[test > 0]), len(codes)).macro_f1

    first = [rng.choice(np.argwhere(train == code), 2) for code in np.unique(train[train > 0])]
    start = advised = with_patches(np.zeros_like(train), np.vstack(first))
    for _ in range(_ROUNDS):
        labels = scenes.write(bench.work / "labels.tif", advised[None], data.stack, ())
        places = bench.work / "places.gpkg"
        tool(
            "suggestlabels",
            **{"INPUT": [pool], "LABEL_RASTERS": [labels], "UNLABELLED": 0, "SEED": seed},
            **{"COUNT": _EACH_ROUND, "OUTPUT": places},
        )
        advised = with_patches(advised, _pixels(places, pool))
    at_random = with_patches(start, rng.choice(np.argwhere(train > 0), _ROUNDS * _EACH_ROUND))
    return [score(labels) for labels in (start, at_random, advised)]


def _pixels(points: Path, raster: Path) -> np.ndarray:
    with gdal.OpenEx(str(points)) as dataset:
        places = [feature.GetGeometryRef().GetPoint_2D() for feature in dataset.GetLayer(0)]
    return np.transpose(opened(raster).grid.to_pixel(np.reshape(places, (-1, 2)).T))[
        :, ::-1
    ].astype(int)


def _planting(bench: Bench, data: Public, seed: int) -> list[np.integer]:
    """Cut the labels into shapes of 3 × 3 pixels, and give a tenth of them another class."""
    truth, grid = scenes.read(data.folder / "split/train.tif"), opened(data.stack).grid
    rng, shapes = np.random.default_rng(seed), []
    pure = (ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3)) & (truth > 0)
    pure[np.arange(len(pure)) % 4 != 1] = pure[:, np.arange(pure.shape[1]) % 4 != 1] = False
    for code in np.unique(truth[pure]):
        shapes += list(rng.permutation(np.argwhere(pure & (truth == code)))[:20])
    wrong, codes, rows = rng.random(len(shapes)) < 0.1, np.unique(truth[pure]), []
    for (row, col), is_wrong in zip(shapes, wrong, strict=True):
        centre = ogr.CreateGeometryFromWkt(
            "POINT ({} {})".format(*grid.to_map(col + 0.5, row + 0.5))
        )
        code = rng.choice(codes[codes != truth[row, col]]) if is_wrong else truth[row, col]
        rows.append((centre.Buffer(1.49 * grid.transform[1]).ExportToWkt(), code))
    labels, suspects = bench.work / f"planted {data.name} {seed}.gpkg", bench.work / "suspects.gpkg"
    labels.unlink(missing_ok=True)
    write_layer(labels, Layer("Polygon", grid.crs, {"class": int}, rows))
    tool(
        "suggestlabels",
        **{"INPUT": [data.stack], "LABELS": labels, "CLASS_FIELD": "class", "SEED": seed},
        **{"SUSPECTS": suspects, "OUTPUT": bench.work / "places.gpkg"},
    )
    flagged = [np.abs(shapes - at).sum(axis=1).argmin() for at in _pixels(suspects, data.stack)]
    return [wrong.sum(), wrong[flagged].sum(), (~wrong)[flagged].sum(), (~wrong).sum()]
