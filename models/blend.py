"""A forest and a smooth classifier that answer together.

A forest follows the labels closely and is lost beyond them, where a normal distribution is not.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.progress import Progress
from .calibration import Calibration, softmax
from .forest import Forest
from .graph import Graph
from .learner import Fitted, Learner
from .linear_discriminant import LinearDiscriminant
from .maximum_likelihood import MaximumLikelihood


@dataclass(frozen=True)
class Blend(Learner):
    """The product of the two's probabilities, each to its power."""

    partner: ClassVar[Learner]
    balance: ClassVar[float] = 1
    forest: Learner = Forest()  # noqa: RUF009
    powers: tuple[float, float] = (0.5, 0.5)

    def fit(
        self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress
    ) -> "FittedBlend":
        members, logs = [], np.log(np.bincount(classes))
        for learner, power in zip((self.forest, self.partner), self.powers, strict=True):
            even = Calibration(learner.floor, (learner.balance - 1) * logs, power)
            members.append((learner.fit(values, classes, seed, progress), even))
        return FittedBlend(members)

    @property
    def settings(self) -> dict[str, Any]:
        return self.forest.settings | {"powers": list(self.powers)}


class ForestWithDiscriminant(Blend):
    title, partner = "random forest with linear discriminant", LinearDiscriminant()


class ForestWithLikelihood(Blend):
    title, partner = "random forest with maximum likelihood", MaximumLikelihood()


BLENDS = (ForestWithDiscriminant, ForestWithLikelihood)


@dataclass(frozen=True)
class FittedBlend:
    members: list[tuple[Fitted, Calibration]]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        logs = [c.power * c.logs(fitted.probabilities(values)) for fitted, c in self.members]
        return softmax(np.add(*logs))

    def export(self, graph: Graph) -> None:
        logs = []
        for fitted, calibration in self.members:
            fitted.export(graph)
            logs.append(calibration.export_logs(graph))
        graph("Softmax", graph("Add", *logs))
