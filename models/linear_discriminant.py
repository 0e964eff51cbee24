"""Linear discriminants: normal distributions that share one covariance, all equally likely."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ..core.progress import Progress
from .graph import Graph
from .learner import Learner
from .maximum_likelihood import Steadied, paired
from .scaling import Scaling


@dataclass(frozen=True)
class LinearDiscriminant(Learner):
    title: ClassVar[str] = "linear discriminant"
    balance: ClassVar[float] = 1

    def fit(
        self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress
    ) -> "FittedDiscriminant":
        scaling, rows, count = Scaling.fit(values, classes), paired(classes), classes.max() + 1
        estimator = LinearDiscriminantAnalysis(
            solver="lsqr", priors=np.full(count, 1 / count), covariance_estimator=Steadied()
        )
        return FittedDiscriminant(
            scaling, estimator.fit(scaling(values)[rows].astype(float), classes[rows])
        )


@dataclass(frozen=True)
class FittedDiscriminant:
    scaling: Scaling
    estimator: LinearDiscriminantAnalysis

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(self.scaling(values).astype(float))

    def export(self, graph: Graph) -> None:
        rows = np.c_[self.estimator.coef_, self.estimator.intercept_]
        # With two classes, scikit-learn keeps only the second's lead over the first.
        rows = np.vstack([0 * rows, rows]) if len(rows) == 1 else rows
        scores = graph(
            "Add", graph("MatMul", rows[:, :-1], self.scaling.export(graph)), rows[:, -1:]
        )
        graph("Softmax", graph("Transpose", scores))
