"""Gaussian maximum likelihood: one normal distribution for each class, all equally likely."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from ..core.progress import Progress
from .graph import Graph
from .learner import Learner
from .scaling import Scaling

_RIDGE = 1e-4  # of a band's variance: keeps bands that repeat each other usable


class Steadied(BaseEstimator):
    """A class's covariance, plus as many imagined pixels of the pooled one as there are bands.

    With plenty of pixels this is the textbook estimate. With fewer pixels than bands, where that
    has no inverse, it leans on what the classes have in common.
    """

    def __init__(self, pooled: np.ndarray | None = None) -> None:
        self.pooled = pooled

    def fit(self, values: np.ndarray) -> "Steadied":
        centred, bands = values - values.mean(axis=0), values.shape[1]
        blend = centred.T @ centred / (len(values) - 1)
        if self.pooled is not None:
            blend += (self.pooled - blend) * bands / (len(values) - 1 + bands)
        self.covariance_ = blend + _RIDGE * np.eye(bands)
        return self


def paired(classes: np.ndarray) -> np.ndarray:
    """Return every row, and again that of a class with only one: scikit-learn wants two."""
    return np.r_[np.arange(len(classes)), np.flatnonzero(np.bincount(classes)[classes] == 1)]


@dataclass(frozen=True)
class MaximumLikelihood(Learner):
    title: ClassVar[str] = "maximum likelihood"
    balance: ClassVar[float] = 1

    def fit(
        self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress
    ) -> "FittedLikelihood":
        scaling, counts = Scaling.fit(values, classes), np.bincount(classes)
        rows = paired(classes)
        scaled, classes = scaling(values)[rows].astype(float), classes[rows]
        means = np.array([scaled[classes == c].mean(axis=0) for c in range(len(counts))])
        centred = scaled - means[classes]
        estimator = QuadraticDiscriminantAnalysis(
            solver="eigen",
            priors=np.full(len(counts), 1 / len(counts)),
            covariance_estimator=Steadied(centred.T @ centred / len(centred)),
            tol=0,
        )
        return FittedLikelihood(scaling, estimator.fit(scaled, classes))


@dataclass(frozen=True)
class FittedLikelihood:
    scaling: Scaling
    estimator: QuadraticDiscriminantAnalysis

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(self.scaling(values))

    def export(self, graph: Graph) -> None:
        fitted = self.estimator
        variances = np.array(fitted.scalings_)  # (class, axis)
        whiten = np.transpose(fitted.rotations_, (0, 2, 1)) / np.sqrt(2 * variances)[..., None]
        centred = graph("Sub", self.scaling.export(graph), fitted.means_[..., None])
        whitened = graph("MatMul", whiten, centred)
        distance = graph("ReduceSum", graph("Mul", whitened, whitened), [1], keepdims=0)
        likelihood = graph("Sub", -np.log(variances).sum(axis=1, keepdims=True) / 2, distance)
        graph("Softmax", graph("Transpose", likelihood))
