"""The confusion matrix, and the scores that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..classes import LandClass


def _share(part: Any, whole: Any) -> Any:
    """Divide, with NaN where there is nothing to take a share of."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(part, whole)


def plain(value: float) -> float | None:
    """Return a number as JSON can hold it."""
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class ErrorMatrix:
    """Rows are what the map says, and columns what the reference says, in one order of classes."""

    counts: np.ndarray
    held_out: bool = False  # then a class that was never held out has no score

    @classmethod
    def of(
        cls, mapped: np.ndarray, true: np.ndarray, classes: int, weights: np.ndarray | None = None
    ) -> "ErrorMatrix":
        """Count pairs of class positions."""
        pairs = np.bincount(mapped * classes + true, weights, classes * classes)
        return cls(pairs.reshape(classes, classes))

    @property
    def mapped(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def reference(self) -> np.ndarray:
        return self.counts.sum(axis=0)

    @property
    def overall(self) -> float:
        return float(_share(self.counts.trace(), self.counts.sum()))

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(_share(self.reference.max(), self.counts.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's."""
        total = self.counts.sum()
        chance = _share(self.mapped, total) @ _share(self.reference, total)
        return float(_share(self.overall - chance, 1 - chance))

    @property
    def quantity(self) -> float:
        """The error that lies in how much of each class there is (Pontius and Millones)."""
        return float(_share(np.abs(self.mapped - self.reference).sum() / 2, self.counts.sum()))

    @property
    def allocation(self) -> float:
        """The rest of the error, which lies in where the classes are."""
        return max(1 - self.overall - self.quantity, 0.0)

    @property
    def users(self) -> np.ndarray:
        return _share(self.counts.diagonal(), self.mapped)

    @property
    def producers(self) -> np.ndarray:
        return _share(self.counts.diagonal(), self.reference)

    @property
    def f1(self) -> np.ndarray:
        return self._scored(_share(2 * self.counts.diagonal(), self.mapped + self.reference))

    @property
    def iou(self) -> np.ndarray:
        hits = self.counts.diagonal()
        return self._scored(_share(hits, self.mapped + self.reference - hits))

    def _scored(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.reference > 0, scores, np.nan) if self.held_out else scores

    @property
    def macro_f1(self) -> float:
        return self.mean(self.f1)

    @property
    def mean_iou(self) -> float:
        return self.mean(self.iou)

    @staticmethod
    def mean(scores: np.ndarray) -> float:
        """Average over the classes that occur on either side."""
        return float(_share(np.nansum(scores), np.isfinite(scores).sum()))

    def summary(self, classes: Sequence[LandClass]) -> dict[str, Any]:
        """Return every score as JSON data, with None for one that is undefined."""
        per_class = {
            "users_accuracy": self.users,
            "producers_accuracy": self.producers,
            "f1": self.f1,
            "iou": self.iou,
        }
        return {
            "overall_accuracy": plain(self.overall),
            "commonest_class_accuracy": plain(self.baseline),
            "kappa": plain(self.kappa),
            "macro_f1": plain(self.macro_f1),
            "mean_iou": plain(self.mean_iou),
            "classes": [
                {"code": item.code, "name": item.label, "colour": item.colour}
                | {key: plain(scores[at]) for key, scores in per_class.items()}
                for at, item in enumerate(classes)
            ],
            "matrix": np.round(self.counts).astype(int).tolist(),
        }
