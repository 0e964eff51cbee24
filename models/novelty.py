"""How unlike anything in training a pixel is: its distance to the nearest of a few training pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.bands import Band
from ..core.grid import Window
from ..core.raster import Raster, no_data
from ..core.tickets import lowest_tickets
from .samples import Samples
from .scaling import Scaling

_STORED_VALUES, _FEWEST, _MOST = 40_000, 100, 400  # examples
_JUDGES = 4000  # pixels, from which the usual distance is measured
_USUAL, _BEYOND = 0.95, 1.5
_BATCH = 2048


@dataclass(frozen=True)
class Familiar:
    """Distances are in units of each band's spread within a class. Beyond `reach` is unfamiliar."""

    scaling: Scaling
    stretch: np.ndarray
    examples: np.ndarray  # (example, feature), scaled and stretched
    reach: float

    @classmethod
    def fit(cls, samples: Samples, fold: np.ndarray) -> "Familiar":
        """The reach is set by how far held-out places lie from the examples of other places."""
        count = len(samples.legend.classes)
        rows = lowest_tickets(samples.classes, samples.pixels.ticket, max(_JUDGES // count, 50))
        classes, fold = samples.classes[rows], fold[rows]
        scaling = Scaling.fit(samples.pixels.values[rows], classes)
        scaled = scaling(samples.pixels.values[rows])
        within = np.mean([scaled[classes == at].var(axis=0) for at in range(count)], axis=0)
        stretch = ((within + 0.05) ** -0.5).astype(np.float32).round(3)
        scaled *= stretch
        each = max(int(np.clip(_STORED_VALUES // scaled.shape[1], _FEWEST, _MOST)) // count, 3)
        kept = lowest_tickets(classes, samples.pixels.ticket[rows], each)
        distances = _squared_distances(scaled, scaled[kept])
        distances[(fold[:, None] == fold[kept]) & (fold[:, None] >= 0)] = np.inf
        distances[kept, np.arange(len(kept))] = np.inf
        nearest = np.sqrt(np.maximum(distances.min(axis=1), 0))
        nearest = nearest[np.isfinite(nearest)]
        reach = _BEYOND * float(np.quantile(nearest, _USUAL)) if nearest.size else 0
        return cls(scaling, stretch, scaled[kept].round(2), max(reach, 1.0))

    def novelty(self, values: np.ndarray) -> np.ndarray:
        """Return the distance of (pixel, band) values, in reaches."""
        found = np.empty(len(values), np.float32)
        for first in range(0, len(values), _BATCH):
            scaled = self.scaling(values[first : first + _BATCH]) * self.stretch
            found[first : first + _BATCH] = _squared_distances(scaled, self.examples).min(axis=1)
        return np.sqrt(np.maximum(found, 0)) / np.float32(self.reach)

    def stored(self) -> dict[str, Any]:
        return {
            "scaling": self.scaling.stored(),
            "stretch": self.stretch.astype(float).round(3).tolist(),
            "examples": self.examples.astype(float).round(2).tolist(),
            "reach": self.reach,
        }

    @classmethod
    def restored(cls, stored: dict[str, Any], bands: int) -> "Familiar":
        scaling = Scaling.restored(stored["scaling"], bands)
        table = np.array([stored["stretch"], *stored["examples"]], np.float32)
        width = bands + len(scaling.flagged)
        if table.shape[1:] != (width,) or len(table) < 2 or not float(stored["reach"]) > 0:
            raise ValueError("the examples do not fit the bands")
        return cls(scaling, table[0], table[1:], float(stored["reach"]))


def _squared_distances(points: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """|p − e|² as one product, of (p, |p|², 1) with (−2e, 1, |e|²)."""
    left, right = (
        np.column_stack(parts).astype(np.float32)
        for parts in (
            (points, (points**2).sum(axis=1), np.ones(len(points), np.float32)),
            (-2 * examples, np.ones(len(examples)), (examples**2).sum(axis=1)),
        )
    )
    return (right @ left.T).T


class Novelty(Raster):
    """Over 1 is unfamiliar. With `every`, only pixels on a lattice of that step are measured."""

    bands = (Band("novelty"),)

    def __init__(self, source: Raster, familiar: Familiar, every: int = 1) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self._familiar, self._every = familiar, every

    def compute(self, window: Window) -> np.ndarray:
        step = self._every
        some = slice(-window.row % step, None, step), slice(-window.col % step, None, step)
        values, result = self.sources[0].read(window)[:, *some], no_data(1, window)
        filled = ~np.isnan(values).all(axis=0)
        result[0][some][filled] = self._familiar.novelty(values[:, filled].T)
        return result
