"""What a kind of pixel classifier provides to training."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np

from ..core.progress import Progress
from .folds import FOLDS
from .graph import Graph
from .samples import Samples


class Fitted(Protocol):
    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Return (pixel, class) probabilities, computed by the scikit-learn estimator."""
        ...

    def export(self, graph: Graph) -> None:
        """Add the operators that compute the same."""
        ...


class Learner(ABC):
    """A method with its settings, which are its dataclass fields."""

    title: ClassVar[str]
    balance: ClassVar[float] = 0.5  # how far it goes towards making every class count the same
    floor: ClassVar[float] = 1e-20  # a score that is as good as 0

    @abstractmethod
    def fit(self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress) -> Fitted:
        """Fit to (pixel, band) values, which may hold NaN, and classes numbered from 0."""

    def choose(
        self, samples: Samples, fold: np.ndarray, progress: Progress
    ) -> tuple["Learner", list["Learner"]]:
        """Return the learner for the model, and one for each fold that owes that fold nothing."""
        return self, [self] * FOLDS

    @property
    def settings(self) -> dict[str, Any]:
        return dict(vars(self))


def balancing_weights(classes: np.ndarray) -> np.ndarray:
    """Return weights, averaging 1, that go half way to making every class count the same.

    Full balancing gains no more on rare classes, and maps too much of them.
    """
    weights = np.bincount(classes)[classes] ** -0.5
    return weights / weights.mean()
