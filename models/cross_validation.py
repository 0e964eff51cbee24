"""Answers for each fold from a model that never saw it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ..core.assessment.matrix import ErrorMatrix
from ..core.engine import run_all
from ..core.progress import Progress
from .learner import Fitted, Learner
from .samples import Samples

Result = TypeVar("Result")


def each_fold(
    samples: Samples,
    fold: np.ndarray,
    learners: Sequence[Learner],
    use: Callable[[Fitted, np.ndarray], Result],
    seed: int,
    progress: Progress,
) -> list[tuple[np.ndarray, Result]]:
    """Return each fold's rows, and `use(model, rows)` for a model fitted to the other rows."""
    values, classes = samples.pixels.values, samples.classes

    def task(number: int) -> tuple[np.ndarray, Result]:
        out = fold == number
        fitted = learners[number].fit(values[~out], classes[~out], seed, progress.aside())
        return np.flatnonzero(out), use(fitted, np.flatnonzero(out))

    return run_all(task, np.unique(fold[fold >= 0]).tolist(), progress)


def held_out_scores(
    samples: Samples, fold: np.ndarray, learners: Sequence[Learner], seed: int, progress: Progress
) -> np.ndarray:
    """Return (pixel, class) scores, which are 0 for a pixel that is never held out."""
    values = samples.pixels.values
    scores = np.zeros((len(values), len(samples.legend.classes)), np.float32)
    for rows, found in each_fold(
        samples, fold, learners, lambda fitted, at: fitted.probabilities(values[at]), seed, progress
    ):
        scores[rows] = found
    return scores


def held_out_matrix(samples: Samples, answers: np.ndarray, rows: np.ndarray) -> ErrorMatrix:
    """Score some rows, weighted so that the cap does not change each class's share."""
    count = len(samples.legend.classes)
    matrix = ErrorMatrix.of(answers[rows], samples.classes[rows], count, samples.weights[rows])
    return ErrorMatrix(matrix.counts, held_out=True)
