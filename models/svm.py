"""The support vector machine with a radial kernel: its tuning, and its export as matrix products."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC

from ..core.assessment.matrix import ErrorMatrix
from ..core.engine import run_all
from ..core.progress import Progress
from ..core.tickets import lowest_tickets
from .folds import FOLDS
from .graph import Graph
from .learner import Learner, balancing_weights
from .samples import Samples
from .scaling import Scaling

_COSTS = (1.0, 10.0, 100.0, 1000.0)
_GAMMAS = (1 / 16, 1 / 4, 1.0, 4.0)  # each over the number of bands
_TUNING_PIXELS = 1500
_AS_GOOD = 0.002  # of macro F1: among settings this close to the best, the smoothest wins
_SHARPNESS = 2.0  # turns margins into scores
_MARGIN_ERROR = 0.002
_LOWEST_EXPONENT = -40.0  # below this, results turn subnormal, on which processors crawl


@dataclass(frozen=True)
class Svm(Learner):
    title: ClassVar[str] = "support vector machine"
    c: float | None = None
    gamma: float | None = None

    def choose(
        self, samples: Samples, fold: np.ndarray, progress: Progress
    ) -> tuple[Learner, list[Learner]]:
        """Try a grid of whatever was not given, on the spatial folds of a part of the sample."""
        count, bands = len(samples.legend.classes), samples.pixels.values.shape[1]
        if fold.max() < 0 or (self.c and self.gamma):
            chosen = replace(self, c=self.c or 10.0, gamma=self.gamma or 1 / bands)
            return chosen, [chosen] * FOLDS
        costs = [self.c] if self.c else _COSTS
        gammas = [self.gamma] if self.gamma else [gamma / bands for gamma in _GAMMAS]
        grid = [Svm(c, gamma) for gamma, c in product(gammas, costs)]
        # Capped within each fold, so that every fold keeps every class that it has.
        cap = max(_TUNING_PIXELS // (count * FOLDS), 10)
        rows = lowest_tickets(samples.classes * (FOLDS + 1) + fold, samples.pixels.ticket, cap)
        classes, fold = samples.classes[rows], fold[rows]
        scaling = Scaling.fit(samples.pixels.values[rows], classes)
        scaled = scaling(samples.pixels.values[rows])

        def held_out_margins(candidate: Svm) -> np.ndarray:
            margins = np.zeros((len(rows), count))
            for number in np.unique(fold[fold >= 0]):
                progress.check()
                out = fold == number
                margins[out] = _margins(candidate._solve(scaled[~out], classes[~out]), scaled[out])
            return margins

        margins = run_all(held_out_margins, grid, progress)
        weights = (samples.labelled / np.bincount(classes))[classes]

        def best(judges: np.ndarray) -> Svm:
            scores = np.array(
                [
                    ErrorMatrix.of(
                        m[judges].argmax(1), classes[judges], count, weights[judges]
                    ).macro_f1
                    for m in margins
                ]
            )
            return grid[int(np.argmax(scores >= scores.max() - _AS_GOOD))]

        chosen = best(fold >= 0)
        progress.info(f"The SVM uses C = {chosen.c:g} and gamma = {chosen.gamma:.4g}.")
        return chosen, [best((fold >= 0) & (fold != number)) for number in range(FOLDS)]

    def fit(
        self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress
    ) -> "FittedSvm":
        scaling = Scaling.fit(values, classes)
        return FittedSvm(scaling, self._solve(scaling(values), classes))

    def _solve(self, scaled: np.ndarray, classes: np.ndarray) -> SVC:
        estimator = SVC(C=self.c, gamma=self.gamma, decision_function_shape="ovo", random_state=0)
        return estimator.fit(scaled, classes, balancing_weights(classes))


def _duels(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, as (class, opponent), the number of each pair's decision and its sign for the class."""
    number = {pair: at for at, pair in enumerate(combinations(range(classes), 2))}
    pairs = [[(a, b) for b in range(classes) if b != a] for a in range(classes)]
    at = np.array([[number[min(pair), max(pair)] for pair in row] for row in pairs])
    sign = np.array([[1.0 if a < b else -1.0 for a, b in row] for row in pairs])
    # With two classes, scikit-learn turns the sign round.
    return at, -sign if classes == 2 else sign


def _margins(estimator: SVC, scaled: np.ndarray) -> np.ndarray:
    """Return each class's worst result against any other.

    Only a class that wins every duel has a positive margin, so the highest margin is the SVM's own
    vote. Unlike a count of votes, it also says how clear the win was.
    """
    decisions = estimator.decision_function(scaled).reshape(len(scaled), -1)
    at, sign = _duels(len(estimator.classes_))
    return (decisions[:, at] * sign).min(axis=2)


@dataclass(frozen=True)
class FittedSvm:
    scaling: Scaling
    estimator: SVC

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return softmax(_SHARPNESS * _margins(self.estimator, self.scaling(values)), axis=1)

    def export(self, graph: Graph) -> None:
        svm, count = self.estimator, len(self.estimator.classes_)
        vectors = svm.support_vectors_
        # -g|x - v|² is one product, of g(2v, -1, -|v|²) with (x, |x|², 1).
        rows = svm.gamma * np.c_[2 * vectors, -np.ones(len(vectors)), -(vectors**2).sum(axis=1)]
        ends = np.cumsum(svm.n_support_)
        members = [slice(end - size, end) for end, size in zip(ends, svm.n_support_, strict=True)]
        # A class's vectors count only in its own duels. Class by class, the products are several
        # times smaller, and stay in the processor's cache.
        with graph.precision(self.scaling.export(graph), self._precision(rows, members)) as x:
            squared = graph("ReduceSumSquare", x, axes=[0])
            extended = graph("Pad", graph("Concat", x, squared, axis=0), [0, 0, 1, 0], 1.0)
            sums = []
            for own in members:
                exponents = graph("Clip", graph("MatMul", rows[own], extended), _LOWEST_EXPONENT)
                sums.append(graph("MatMul", svm.dual_coef_[:, own], graph("Exp", exponents)))
            halves = graph("Concat", *sums, axis=0)
            # Row (class, opponent) holds half a duel, and row (opponent, class) the other half.
            at, sign = _duels(count)
            other = [
                b * (count - 1) + a - (a > b) for a in range(count) for b in range(count) if b != a
            ]
            duels = graph("Add", halves, graph("Gather", halves, other))
            graph("Add", duels, svm.intercept_[at].reshape(-1, 1))
        duels = graph("Mul", graph.last, _SHARPNESS * sign.reshape(-1, 1))
        worst = graph("ReduceMin", graph("Reshape", duels, [*at.shape, -1]), axes=[1], keepdims=0)
        graph("Softmax", graph("Transpose", worst))

    def _precision(self, rows: np.ndarray, members: list[slice]) -> type[np.floating]:
        """Single precision is faster, but with a large C the sums cancel and need double."""
        x = self.estimator.support_vectors_[:: -(-len(rows) // 200)]
        extended = np.c_[x, (x**2).sum(axis=1), np.ones(len(x))].T

        def sums(own: slice, real: type[np.floating]) -> np.ndarray:
            weights = self.estimator.dual_coef_[:, own].astype(real)
            return weights @ np.exp(rows[own].astype(real) @ extended.astype(real))

        error = max(np.abs(sums(own, np.float32) - sums(own, np.float64)).max() for own in members)
        return np.float32 if error < _MARGIN_ERROR else np.float64
