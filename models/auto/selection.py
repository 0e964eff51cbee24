"""Choosing features, classifier, class balancing and smoothing by spatial cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...core.assessment.matrix import ErrorMatrix
from ...core.engine import run_all
from ...core.progress import Progress
from ...core.tickets import lowest_tickets
from ..calibration import Calibration
from ..cross_validation import held_out_matrix
from ..forest import Forest
from ..learner import Learner
from ..samples import Samples
from ..scoring import scorer_of
from ..svm import Svm

BALANCES = (0.5, 0.0, 1.0)  # how far classes are made to count the same, the usual one first
SMOOTHINGS = (1, 3, 5)
# Eight neighbours make a 3 × 3 window, and eight more stand for the 16 that a 5 × 5 one adds.
NEIGHBOURS = [(r * k, c * k) for k in (1, 2) for r, c in product((-1, 0, 1), repeat=2) if r or c]
_WINDOWS = {1: [1], 3: [1] * 9, 5: [1] * 9 + [2] * 8}
_PIXELS, _FEWEST = 7000, 150  # on which candidates are tried, and of each class
_SVM_PIXELS, _TREES = 2500, 30
_TIE = 0.005  # of macro F1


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


def for_trials(samples: Samples, cap: int) -> Samples:
    """Return a smaller sample, whose classes keep the shares that they have under `cap`."""
    final = np.minimum(samples.labelled, cap)
    wanted = np.maximum(final * _PIXELS / final.sum(), _FEWEST)
    rank = np.arange(len(samples.classes)) - np.searchsorted(samples.classes, samples.classes)
    return samples.of_rows(np.flatnonzero(rank < wanted[samples.classes]))


def tuned(learner: Learner, samples: Samples) -> Learner:
    """Return the learner with the settings that it would otherwise search for."""
    if isinstance(learner, Svm):
        return Svm(10.0, 0.5 / samples.pixels.values.shape[1])
    return learner.choose(samples, np.zeros(0), Progress())[0]


def balanced(
    learner: Learner, labelled: np.ndarray, classes: np.ndarray, balance: float
) -> Calibration:
    """Return the class weights that turn the shares which a learner saw into those that are wanted."""
    weights = (1 - balance) * np.log(labelled) - (1 - learner.balance) * np.log(
        np.bincount(classes)
    )
    return Calibration(learner.floor, weights - weights.mean())


def choose(
    samples: Samples,
    fold: np.ndarray,
    sets: Mapping[str, list[int]],
    learners: Sequence[Learner],
    seed: int,
    progress: Progress,
) -> Choice:
    """Try every combination. `samples` must hold `NEIGHBOURS`."""
    count, numbers = len(samples.legend.classes), np.unique(fold[fold >= 0]).tolist()
    parts = {name: samples.of_bands(bands) for name, bands in sets.items()}
    jobs = list(product(learners, sets, numbers))
    candidates = [
        Candidate(learner.title, *rest)
        for learner in learners
        for rest in product(sets, BALANCES, SMOOTHINGS)
    ]
    logs = {c[:2]: np.zeros((len(SMOOTHINGS), len(fold), count), np.float32) for c in candidates}
    found = run_all(
        lambda job: _try(job[0], parts[job[1]], fold == job[2], seed, progress.aside()),
        jobs,
        progress,
    )
    for (learner, name, number), held in zip(jobs, found, strict=True):
        logs[learner.title, name][:, fold == number] = held

    def logs_of(candidate: Candidate) -> np.ndarray:
        prior = (1 - candidate.balance) * np.log(samples.labelled, dtype=np.float32)
        return logs[candidate[:2]][SMOOTHINGS.index(candidate.smoothing)] + prior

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
    for decision in range(len(Candidate._fields)):
        enough = scores[left].max() - _TIE
        option = next(candidates[at][decision] for at in left if scores[at] >= enough)
        left = [at for at in left if candidates[at][decision] == option]
    return left[0]


def _try(
    learner: Learner, samples: Samples, out: np.ndarray, seed: int, progress: Progress
) -> np.ndarray:
    """Return the held-out rows' log scores by smoothing, as if all classes were equally common."""
    learner, rows = tuned(learner, samples), np.flatnonzero(~out)
    count, pixels = len(samples.legend.classes), samples.pixels
    if isinstance(learner, Svm):
        rows = rows[
            lowest_tickets(
                samples.classes[rows], pixels.ticket[rows], max(_SVM_PIXELS // count, 20)
            )
        ]
    elif isinstance(learner, Forest):
        learner = Forest(_TREES, min_leaf=learner.min_leaf)
    fitted = learner.fit(pixels.values[rows], samples.classes[rows], seed, progress)
    near = np.concatenate([pixels.values[out][:, None], pixels.around[out]], axis=1)
    scores = scorer_of(fitted, near.shape[2], count)(near.reshape(-1, near.shape[2]).T)
    even = balanced(learner, samples.labelled, samples.classes[rows], 1)
    logs, known = even.logs(scores.T).reshape(*near.shape[:2], count), ~np.isnan(near).all(axis=2)
    known[:, 0] = True
    weights = [
        known[:, : len(window)] * np.array(window, np.float32) for window in _WINDOWS.values()
    ]
    return np.array(
        [
            (logs[:, : w.shape[1]] * w[..., None]).sum(axis=1) / w.sum(axis=1)[:, None]
            for w in weights
        ]
    )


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
