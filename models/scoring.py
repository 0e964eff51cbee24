"""The fastest way to apply a graph that takes single pixels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .calibration import Calibration
from .forest_kernel import Trees, read_trees
from .graph import Graph, as_model
from .learner import Fitted
from .runtime import Network

Scorer = Callable[[np.ndarray], np.ndarray]  # from (band, pixel) to (class, pixel)


def scorer(
    proto: onnx.ModelProto, name: str, bands: int, classes: int, winner_only: bool = False
) -> Scorer:
    """With `winner_only`, the scores need only put the right class first."""
    graph = proto.graph
    calibration = Calibration.read(graph, classes)
    widest = max([1, *(int(np.prod(tensor.dims[:-1])) for tensor in graph.initializer)])
    if not (trees := read_trees(graph, bands, classes)):
        return Network(proto, name, classes, widest).probabilities
    if not calibration and len(graph.node) > 1:
        return partial(
            _followed, trees, Network(_after_trees(graph, bands, classes), name, classes, widest)
        )
    if winner_only and not (calibration and np.ptp(calibration.log_weights)):
        return trees.ranking
    return partial(_calibrated, trees, calibration) if calibration else trees.probabilities


def scorer_of(fitted: Fitted, bands: int, classes: int) -> Scorer:
    """For many pixels, this is several times faster than the estimator itself."""
    graph = Graph()
    fitted.export(graph)
    return scorer(graph.model(bands, classes), "the trained model", bands, classes)


def _calibrated(trees: Trees, calibration: Calibration, values: np.ndarray) -> np.ndarray:
    return calibration(trees.probabilities(values).T).T


def _followed(trees: Trees, rest: Network, values: np.ndarray) -> np.ndarray:
    return rest.probabilities(np.vstack([values, trees.probabilities(values)]))


def _after_trees(graph: onnx.GraphProto, bands: int, classes: int) -> onnx.ModelProto:
    """Return the graph without its forest, whose answers it takes as further bands."""
    forest, rest = graph.node[0], onnx.GraphProto(initializer=graph.initializer)
    rest.initializer.append(numpy_helper.from_array(np.array([bands, classes]), "widths"))
    split = helper.make_node("Split", ["joined", "widths"], [*forest.input, *forest.output], axis=1)
    rest.node.extend([split, *graph.node[1:]])
    rest.input.append(helper.make_tensor_value_info("joined", onnx.TensorProto.FLOAT, None))
    rest.output.extend(graph.output)
    return as_model(rest)
