"""The fastest way to apply a graph that takes single pixels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnx

from .calibration import Calibration
from .forest_kernel import Trees, read_trees
from .graph import Graph
from .learner import Fitted
from .runtime import Network

Scorer = Callable[[np.ndarray], np.ndarray]  # from (band, pixel) to (class, pixel)


def scorer(
    proto: onnx.ModelProto, name: str, bands: int, classes: int, winner_only: bool = False
) -> Scorer:
    """With `winner_only`, the scores need only put the right class first."""
    graph = proto.graph
    calibration = Calibration.read(graph, classes)
    if (calibration or len(graph.node) == 1) and (trees := read_trees(graph, bands, classes)):
        if winner_only and not (calibration and np.ptp(calibration.log_weights)):
            return trees.ranking
        return partial(_calibrated, trees, calibration) if calibration else trees.probabilities
    widest = max((int(np.prod(tensor.dims[:-1])) for tensor in graph.initializer), default=1)
    return Network(proto, name, classes, max(widest, 1)).probabilities


def scorer_of(fitted: Fitted, bands: int, classes: int) -> Scorer:
    """For many pixels, this is several times faster than the estimator itself."""
    graph = Graph()
    fitted.export(graph)
    return scorer(graph.model(bands, classes), "the trained model", bands, classes)


def _calibrated(trees: Trees, calibration: Calibration, values: np.ndarray) -> np.ndarray:
    return calibration(trees.probabilities(values).T).T
