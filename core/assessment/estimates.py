"""Accuracy and area with 95% intervals, from a stratified random sample.

Every figure is a ratio of two estimated totals. Where the strata are the map's classes, these are the
estimators of Olofsson et al. (2014). They also hold where the strata are not, as when the map was
cleaned or masked after the sample was drawn.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .matrix import ErrorMatrix, plain

Z = 1.959964


@dataclass(frozen=True)
class Sample:
    """A unit is a point or a plot. It has one row for each pair of classes that its pixels show."""

    unit: np.ndarray  # of each row
    mapped: np.ndarray  # positions of classes
    true: np.ndarray
    share: np.ndarray  # of the unit's pixels
    stratum: np.ndarray  # of each unit. One that lies off the map has no rows
    areas: np.ndarray  # of each stratum, every one of which has a unit

    @cached_property
    def weights(self) -> np.ndarray:
        """The area that each unit stands for."""
        return (self.areas / np.bincount(self.stratum))[self.stratum]

    def matrix(self, classes: int) -> ErrorMatrix:
        weights = self.share * self.weights[self.unit]
        return ErrorMatrix.of(self.mapped, self.true, classes, weights / weights.sum())

    def ratio(self, part: np.ndarray, whole: np.ndarray) -> tuple[float, float]:
        """Return the share of the ground in the rows `whole` that is in `part`, and its margin."""
        y, x = (
            np.bincount(self.unit, self.share * rows, len(self.stratum)) for rows in (part, whole)
        )
        total = self.weights @ x
        if not total:
            return np.nan, np.nan
        ratio = self.weights @ y / total
        error = self._error(y - ratio * x, x) / total
        # A sample that happens to hold no error must not claim certainty. The margin is at least
        # that which one more error would give, at the unit that stands for the most ground.
        return ratio, Z * max(error, min(self.weights[x > 0].max() / total, 0.5))

    def most_covered(self) -> float:
        """The most ground that the units which lie on the map can be taken to stand for."""
        on_map = np.bincount(self.unit, self.share, len(self.stratum))
        return float(self.weights @ on_map + 3.3 * self._error(on_map, on_map))

    def _error(self, values: np.ndarray, bounds: np.ndarray) -> float:
        """Return the standard error of the total of the units' values, which span at most `bounds`."""
        count = np.bincount(self.stratum)
        centred = values - (np.bincount(self.stratum, values) / count)[self.stratum]
        spread = np.bincount(self.stratum, centred**2) / np.maximum(count - 1, 1)
        # One unit shows no spread, so it is given the most that there could be.
        spread[count == 1] = (np.bincount(self.stratum, bounds) / 2)[count == 1] ** 2
        return float(np.sqrt(self.areas**2 @ (spread / count)))


def estimates(sample: Sample, classes: int, area: float) -> dict[str, Any]:
    """Return the margins, and each class's true area out of `area`, as JSON data."""
    right, every = sample.mapped == sample.true, np.ones(len(sample.unit), bool)
    rows = []
    for at in range(classes):
        mapped, true = sample.mapped == at, sample.true == at
        share, margin = sample.ratio(true, every)
        rows.append(
            {
                "users_margin": plain(sample.ratio(right & mapped, mapped)[1]),
                "producers_margin": plain(sample.ratio(right & true, true)[1]),
                "estimated_area": float(share * area),
                "area_margin": float(margin * area),
            }
        )
    return {"overall_margin": plain(sample.ratio(right, every)[1]), "classes": rows}
