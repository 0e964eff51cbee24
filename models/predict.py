"""A model's answer over a raster, as a raster."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.bands import Band
from ..core.classes import Legend
from ..core.engine import thread_count
from ..core.errors import LandfuseError
from ..core.features.focal import window_mean
from ..core.geotiff import GeoTiff, write_geotiffs
from ..core.grid import Window
from ..core.jit import kernel
from ..core.labels.footprint import lying_on
from ..core.progress import SILENT, Progress
from ..core.raster import Raster, no_data
from ..core.remembered import Remembered
from ..core.stack import Stack
from ..core.warp import warp
from .band_match import match_bands, refuse_other_scale
from .calibration import softmax
from .image_scores import ImageScores, at_pixel_size, class_bands
from .model_file import Model
from .novelty import Familiar, Novelty
from .runtime import Network
from .scoring import Scorer, scorer
from .tile_scores import TileScores

_NOVELTY_PIXELS = 40_000  # from which the share of unfamiliar ground is estimated
_WORRYING = 0.2


@dataclass(frozen=True)
class MapFiles:
    classes: Path
    probabilities: Path | None = None
    uncertainty: Path | None = None
    novelty: Path | None = None


@dataclass(frozen=True)
class Options:
    check_scale: bool = True
    # The rest concern only models that look at neighbours.
    device: str = "auto"  # or "cpu", "cuda"
    flips: bool = False
    threshold: float | None = None


class _PixelScores(Raster):
    """Class scores from each pixel's own values."""

    def __init__(self, source: Raster, legend: Legend, score: Scorer) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self.bands, self._score = class_bands(legend), score

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window).reshape(-1, window.size)
        empty = np.isnan(values).all(axis=0)
        if not empty.any():
            return self._score(values).reshape(-1, *window.shape)
        scores = no_data(len(self.bands), window)
        scores.reshape(-1, window.size)[:, ~empty] = self._score(values.compress(~empty, axis=1))
        return scores


class _Smoothed(Raster):
    """The geometric mean of each class's probability over a window, scaled to add up to 1."""

    def __init__(self, scores: Raster, size: int) -> None:
        self.name, self.grid, self.bands = scores.name, scores.grid, scores.bands
        self.sources, self._size = [scores], size

    def compute(self, window: Window) -> np.ndarray:
        padded = window.grow(self._size // 2)
        logs = np.log(np.maximum(self.sources[0].read(padded), np.float32(1e-37)))
        return softmax(np.array([window_mean(band, self._size)[0] for band in logs]), axis=0)


class Prediction(Raster):
    """The class code, then if asked each class's probability and their entropy from 0 to 1."""

    def __init__(
        self, scores: Raster, legend: Legend, detailed: bool, threshold: float | None = None
    ) -> None:
        self.name, self.grid, self.sources = scores.name, scores.grid, [scores]
        details = (*scores.bands, Band("entropy")) if detailed else ()
        self.bands = (Band("class", categorical=True), *details)
        self._codes, self._lead = (
            np.array(legend.codes, np.float32),
            np.zeros(len(legend.codes), np.float32),
        )
        if threshold is not None:
            # The rest, at 1 - p, beats the class at p exactly where p is under the threshold.
            self._lead[self._codes == legend.rest] = 2 * threshold - 1

    def compute(self, window: Window) -> np.ndarray:
        scores = self.sources[0].read(window)
        winner = _winners(scores.reshape(len(scores), -1), self._codes, self._lead).reshape(
            1, *window.shape
        )
        if len(self.bands) == 1:
            return winner
        surprise = -(scores * np.log(np.maximum(scores, np.float32(1e-30)))).sum(0, keepdims=True)
        entropy = np.clip(surprise / np.float32(np.log(len(scores))), 0, 1) + np.float32(0)
        return np.concatenate([winner, scores, entropy])


@kernel
def _winners(scores: np.ndarray, codes: np.ndarray, lead: np.ndarray) -> np.ndarray:
    best = np.full(scores.shape[1], -np.inf, np.float32)
    winner = np.full(scores.shape[1], np.nan, np.float32)
    for candidate in range(len(scores)):
        for pixel in range(scores.shape[1]):
            score = scores[candidate, pixel] + lead[candidate]
            better = score > best[pixel]
            best[pixel] = score if better else best[pixel]
            winner[pixel] = codes[candidate] if better else winner[pixel]
    return winner


def predict(
    source: Raster, model: Model, detailed: bool, options: Options, progress: Progress = SILENT
) -> Prediction:
    """Apply a model to a raster that has exactly its bands, in its order."""
    info, graph = model.info, model.proto.graph
    classes, threshold = len(info.legend.classes), options.threshold
    if threshold is not None and info.legend.rest is None:
        raise LandfuseError(
            f'A threshold is for a model of one class against the rest, but "{model.path.name}" '
            f"has {classes} classes of its own. Leave the threshold unset."
        )
    if graph.input and len(graph.input[0].type.tensor_type.shape.dim) == 4:
        if threshold is None and model.conventions and info.legend.rest is not None:
            threshold = model.conventions.threshold
        return Prediction(
            _image_scores(source, model, options, progress), info.legend, detailed, threshold
        )
    smoothed = info.smoothing > 1
    score = scorer(
        model.proto, model.path.name, len(info.bands), classes, not (detailed or smoothed)
    )
    scores = _PixelScores(source, info.legend, score)
    return Prediction(
        _Smoothed(scores, info.smoothing) if smoothed else scores, info.legend, detailed
    )


def _image_scores(source: Raster, model: Model, options: Options, progress: Progress) -> Raster:
    info, rules = model.info, model.conventions
    outputs = rules.outputs if rules else len(info.legend.classes)
    network = Network(
        model.proto, model.path.name, outputs, threads=thread_count(), gpu=options.device != "cpu"
    )
    if options.device == "cuda" and not network.on_gpu:
        raise LandfuseError(
            "An NVIDIA GPU was asked for, but ONNX Runtime cannot use one here. It needs the card, "
            'its driver, and "GPU prediction" from Raster > Landfuse > Set Up. Or choose "Automatic".'
        )
    progress.info(f"Classifying on the {'GPU (CUDA)' if network.on_gpu else 'CPU'}.")
    resampled = at_pixel_size(source, info.pixel_size, info.rescale, progress)
    if rules:
        return TileScores(resampled, info, rules, network, options.flips)
    scores = ImageScores(resampled, info, network, options.flips)
    # Rescaling is the model's own affair: the map belongs on the raster's grid.
    return scores if info.rescale == 1 else warp(scores, source.grid)


def classify(
    raster: Raster, model: Model, files: MapFiles, options: Options, progress: Progress = SILENT
) -> float | None:
    """Write the files. Return the share of the scene that is unlike anything in training."""
    info = model.info
    try:
        source = match_bands(info.bands, raster, "The model", progress)
    except LandfuseError as error:
        hint = ' Or give the model and the raw inputs to "Map land cover", which makes its bands.'
        raise LandfuseError(f"{error}{hint * bool(info.recipe)}") from None
    if options.check_scale:
        way_out = "if the values are right, switch this check off under Advanced"
        refuse_other_scale(info.bands, source, way_out, progress)
    if files.novelty and not info.familiar:
        raise LandfuseError(
            f'"{model.path.name}" holds no examples of its training, so there can be no map of '
            "unfamiliar ground. Train it again with Landfuse, or leave that output unset."
        )
    notes: dict[str, Any] = {"method": info.method}
    if not model.conventions:
        notes["training"] = lying_on(source, info.footprints)
    count = len(info.legend.classes)
    outputs = [
        GeoTiff(path, slice(start, stop), viewed=stop == start + 1)
        for path, start, stop in (
            (files.probabilities, 1, count + 1),
            (files.uncertainty, count + 1, count + 2),
        )
        if path
    ]
    source = Remembered(source) if info.familiar else source
    result: Raster = predict(source, model, bool(outputs), options, progress)
    outputs.insert(0, GeoTiff(files.classes, slice(0, 1), info.legend, notes))
    if not info.familiar:
        write_geotiffs(result, outputs, progress)
        return None
    every = 1 if files.novelty else math.ceil(math.sqrt(result.pixels / _NOVELTY_PIXELS))
    familiar = Familiar.restored(info.familiar, len(info.bands))
    novelty = Novelty(warp(source, result.grid), familiar, every)
    outputs += [GeoTiff(files.novelty, slice(-1, None), viewed=True)] if files.novelty else []
    strange, measured = write_geotiffs(
        Stack([result, novelty], result.bands + novelty.bands),
        outputs,
        progress,
        lambda values: np.array([np.count_nonzero(values[-1] > limit) for limit in (1, -1)]),
    )
    if not measured:
        return None
    share = float(strange / measured)
    said = f"{share:.1%} of the scene is unlike anything in training."
    if share < _WORRYING:
        progress.info(said)
    else:
        progress.warn(
            f"{said} The map is a guess there. The cause may be another season or sensor, or a cover "
            "type with no labels. Add labels from such places, and train again."
        )
    return share
