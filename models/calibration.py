"""Turning a model's raw scores into probabilities that mean what they say."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from .graph import Graph

_POWERS = 2.0 ** np.arange(-7, 2.01, 0.125)
_BINS = 15
STEPS = ["Add", "Log", "Mul", "Add", "Softmax"]


@dataclass(frozen=True)
class Calibration:
    """Probabilities in proportion to ((score + floor) × class weight) to a power.

    The power never changes which class wins. The weights do: they favour rare or common classes.
    """

    floor: float
    log_weights: np.ndarray
    power: float = 1.0

    def logs(self, scores: np.ndarray) -> np.ndarray:
        """Return what the power multiplies, for scores with classes on the last axis."""
        return np.log(scores + np.float32(self.floor)) + self.log_weights.astype(np.float32)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(np.float32(self.power) * self.logs(scores))

    def export(self, graph: Graph) -> None:
        graph("Softmax", self.export_logs(graph))

    def export_logs(self, graph: Graph) -> str:
        """Add every step but the last, which makes the probabilities add up to 1."""
        logs = graph("Log", graph("Add", graph.last, self.floor))
        return graph("Add", graph("Mul", logs, self.power), self.power * self.log_weights)

    @classmethod
    def read(cls, graph: onnx.GraphProto, classes: int) -> "Calibration | None":
        """Return the steps that follow a graph's first, if they are just those that `export` adds."""
        nodes, constants = graph.node[1:], {tensor.name: tensor for tensor in graph.initializer}
        chained = all(
            node.input[:1] == earlier.output[:1] and not node.attribute
            for earlier, node in zip(graph.node, nodes, strict=False)
        )
        if [node.op_type for node in nodes] != STEPS or not chained:
            return None
        try:
            floor, power, bias = (
                numpy_helper.to_array(constants[nodes[at].input[1]]) for at in (0, 2, 3)
            )
            found = cls(floor.item(), bias.reshape(classes) / power, power.item())
        except (LookupError, TypeError, ValueError):
            return None
        return found if found.floor > 0 and found.power > 0 else None


def softmax(logs: np.ndarray, axis: int = -1) -> np.ndarray:
    shares = np.exp(np.maximum(logs - logs.max(axis, keepdims=True), -80))
    return shares / shares.sum(axis, keepdims=True)


def calibrate(
    raw: Calibration, logs: np.ndarray, true: np.ndarray, weights: np.ndarray, fold: np.ndarray
) -> tuple[Calibration, dict[str, Any]]:
    """Fit the power to held-out `logs`. Also return the calibration error before and after.

    The error after is that of each fold under the power that the other folds give.
    """
    scored = fold >= 0
    logs, true, weights, fold = logs[scored], true[scored], weights[scored], fold[scored]
    if len(np.unique(fold)) < 2:
        return raw, {}
    power, by_row = best_powers(logs, true, weights, fold)
    return replace(raw, power=power), {
        "power": power,
        "error_before": calibration_error(softmax(logs), true, weights),
        "error_after": calibration_error(softmax(by_row[:, None] * logs), true, weights),
    }


def best_powers(
    logs: np.ndarray,
    true: np.ndarray,
    weights: np.ndarray,
    fold: np.ndarray,
    prior: np.ndarray | float = 0.0,
    every: int = 1,
) -> tuple[float, np.ndarray]:
    """Return the power that fits all the folds, and for each row the one that fits the others.

    `prior` is added after the power. With `every`, only so few of the powers are tried.
    """
    powers, weights = _POWERS[::every], weights * (fold >= 0)
    truth, fold = np.eye(logs.shape[1], dtype=np.float32)[true], np.maximum(fold, 0)
    # Brier's score and not the likelihood, which a few wrong labels would rule.
    errors = (((softmax(np.float32(power) * logs + prior) - truth) ** 2).sum(1) for power in powers)
    losses = np.array([np.bincount(fold, weights * error) for error in errors])
    # Where no power is clearly better, as when every held-out pixel is right, it stays near 1.
    total = losses.sum(axis=1) + 0.005 * weights.sum() * np.log(np.maximum(powers, 1)) ** 2
    others = powers[(total[:, None] - losses).argmin(axis=0)]
    return float(powers[total.argmin()]), others[fold].astype(np.float32)


def calibration_error(
    probabilities: np.ndarray, true: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean gap between how sure the answers are and how often they are right, in 15 bins."""
    weights = np.ones(len(true)) if weights is None else weights
    sure, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == true
    gaps = np.bincount(np.minimum(sure * _BINS, _BINS - 1).astype(int), weights * (sure - right))
    return float(np.abs(gaps).sum() / weights.sum())
