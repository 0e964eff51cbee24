"""Choosing features, classifier, class balancing and smoothing by spatial cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...core.assessment.matrix import ErrorMatrix
from ..cross_validation import held_out_matrix
from ..folds import NOT_VALIDATED, WITHIN_PLACE, Folds
from ..forest import Forest
from ..samples import Samples
from .recipe import WINDOWS
from .trials import SMOOTHINGS, Trial

BALANCES = (0.5, 0.0, 1.0)  # how far classes are made to count the same, the usual one first
_TIE = 0.005  # of macro F1
# Held-out places are near the others, and flatter these two by about so much.
_WITHOUT_FOREST, _WITH_WINDOWS = 0.03, 0.02


class Candidate(NamedTuple):
    method: str
    features: str
    balance: float
    smoothing: int


@dataclass(frozen=True)
class Choice:
    best: Candidate
    logs: np.ndarray  # the best candidate's, held out
    answers: np.ndarray  # each fold's, from the candidate that the other folds chose
    reasons: dict[str, Any]  # for the report


def can_judge_windows(folds: Folds) -> bool:
    """A polygon's surroundings give it away, so within one they score well and teach nothing."""
    alone = [how for how in folds.held_out if how in (WITHIN_PLACE, NOT_VALIDATED)]
    return 2 * len(alone) <= len(folds.held_out)


def choose(samples: Samples, fold: np.ndarray, trials: Mapping[tuple[str, str], Trial]) -> Choice:
    """Score every trial with every balancing and smoothing."""
    count, numbers = len(samples.legend.classes), np.unique(fold[fold >= 0]).tolist()
    candidates = [
        Candidate(*key, *rest) for key in trials for rest in product(BALANCES, SMOOTHINGS)
    ]

    def logs_of(candidate: Candidate) -> np.ndarray:
        prior = (1 - candidate.balance) * np.log(samples.labelled, dtype=np.float32)
        return trials[candidate[:2]].logs[SMOOTHINGS.index(candidate.smoothing)] + prior

    answers = np.array([logs_of(candidate).argmax(axis=1) for candidate in candidates], np.uint8)
    counts = np.zeros((len(candidates), len(numbers), count, count))
    for (at, answer), (place, number) in product(enumerate(answers), enumerate(numbers)):
        counts[at, place] = held_out_matrix(samples, answer.astype(int), fold == number).counts
    honest = np.zeros(len(fold), int)
    for place, number in enumerate(numbers):
        winner = _winner(candidates, np.delete(counts, place, axis=1))
        honest[fold == number] = answers[winner, fold == number]
    best = candidates[_winner(candidates, counts)]
    reasons = _reasons(best, dict(zip(candidates, _scores(counts).tolist(), strict=True)))
    return Choice(best, logs_of(best), honest, reasons)


def _scores(counts: np.ndarray) -> np.ndarray:
    """Return the macro F1 of each of (candidate, fold, answer, label) counts."""
    return np.nan_to_num([ErrorMatrix(matrix, True).macro_f1 for matrix in counts.sum(axis=1)])


def _winner(candidates: Sequence[Candidate], counts: np.ndarray) -> int:
    """Settle one decision after another. Each takes its plainest option that ties with the best.

    Candidates are in the order of the decisions, each with its plainest option first.
    """
    scores, left = _scores(counts), list(range(len(candidates)))
    scores -= [_WITHOUT_FOREST * (not c.method.startswith(Forest.title)) for c in candidates]
    scores -= [_WITH_WINDOWS * (c.features == WINDOWS) for c in candidates]
    for decision in range(len(Candidate._fields)):
        enough = scores[left].max() - _TIE
        option = next(candidates[at][decision] for at in left if scores[at] >= enough)
        left = [at for at in left if candidates[at][decision] == option]
    return left[0]


def _reasons(best: Candidate, measured: Mapping[Candidate, float]) -> dict[str, Any]:
    """For each decision, the best score that each option reached, given the earlier decisions."""
    return {
        "candidates": len(measured),
        "macro_f1": measured[best],
        "decisions": {
            name: [
                {
                    "option": option,
                    "chosen": option == best[at],
                    "macro_f1": max(
                        score
                        for c, score in measured.items()
                        if c[: at + 1] == (*best[:at], option)
                    ),
                }
                for option in dict.fromkeys(candidate[at] for candidate in measured)
            ]
            for at, name in enumerate(Candidate._fields)
        },
    }
