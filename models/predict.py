"""A model's answer over a raster, as a raster."""

from dataclasses import dataclass

import numpy as np

from ..core.bands import Band
from ..core.classes import Legend
from ..core.engine import thread_count
from ..core.errors import LandfuseError
from ..core.features.focal import window_mean
from ..core.grid import Window
from ..core.jit import kernel
from ..core.progress import SILENT, Progress
from ..core.raster import Raster, no_data
from ..core.warp import warp
from .calibration import softmax
from .image_scores import ImageScores, at_pixel_size, class_bands
from .model_file import Model
from .runtime import Network
from .scoring import Scorer, scorer
from .tile_scores import TileScores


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
