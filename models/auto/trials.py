"""Each method's answers on held-out places, quickly enough to try dozens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from ...core.engine import run_all
from ...core.progress import Progress
from ...core.tickets import lowest_tickets
from ..blend import BLENDS
from ..calibration import Calibration, best_powers
from ..forest import Forest
from ..learner import Learner
from ..samples import Samples
from ..scoring import scorer_of
from ..svm import Svm

SMOOTHINGS = (1, 3, 5)
# Eight neighbours make a 3 × 3 window, and eight more stand for the 16 that a 5 × 5 one adds.
NEIGHBOURS = [(r * k, c * k) for k in (1, 2) for r, c in product((-1, 0, 1), repeat=2) if r or c]
_WINDOWS = {1: [1], 3: [1] * 9, 5: [1] * 9 + [2] * 8}
_PIXELS, _FEWEST = 7000, 150  # on which candidates are tried, and of each class
_SVM_PIXELS, _TREES = 2500, 30


@dataclass(frozen=True)
class Trial:
    learner: Learner  # with its settings for the final model
    logs: np.ndarray  # (smoothing, pixel, class), held out, as if all classes were equally common


def try_all(
    samples: Samples,
    fold: np.ndarray,
    sets: Mapping[str, list[int]],
    learners: Sequence[Learner],
    seed: int,
    progress: Progress,
) -> dict[tuple[str, str], Trial]:
    """Return a trial for each method and set of bands. `samples` must hold `NEIGHBOURS`.

    A blend is made of the answers of its two methods, and follows the forest in the order.
    """
    parts = {name: samples.of_bands(bands) for name, bands in sets.items()}
    shape = len(SMOOTHINGS), len(fold), len(samples.legend.classes)
    trials = {
        (learner.title, name): Trial(_tuned(learner, part), np.zeros(shape, np.float32))
        for learner, (name, part) in product(learners, parts.items())
    }

    def fill(job: tuple[tuple[str, str], int]) -> np.ndarray:
        key, number = job
        return _held_out(trials[key].learner, parts[key[1]], fold == number, seed, progress.aside())

    jobs = list(product(trials, np.unique(fold[fold >= 0]).tolist()))
    for (key, number), logs in zip(jobs, run_all(fill, jobs, progress), strict=True):
        trials[key].logs[:, fold == number] = logs
    forests = {key: trial for key, trial in trials.items() if key[0] == Forest.title}
    return forests | _blends(trials, samples, fold) | trials


def _blends(
    trials: Mapping[tuple[str, str], Trial], samples: Samples, fold: np.ndarray
) -> dict[tuple[str, str], Trial]:
    """Each method is calibrated first, so that the surer-sounding one does not drown the other."""
    half = np.log(samples.labelled, dtype=np.float32) / 2
    weights = samples.weights / np.sqrt(samples.labelled)[samples.classes]

    @cache
    def calibrated(title: str, name: str) -> tuple[float, np.ndarray]:
        logs = trials[title, name].logs
        power, by_row = best_powers(logs[0], samples.classes, weights, fold, half, every=4)
        return power / 2, logs * by_row[:, None] / 2

    blends = {}
    for blend, (title, name) in product(BLENDS, trials):
        if title == Forest.title and (blend.partner.title, name) in trials:
            powers, logs = zip(
                *(calibrated(t, name) for t in (title, blend.partner.title)), strict=True
            )
            blends[blend.title, name] = Trial(
                blend(trials[title, name].learner, powers), np.add(*logs)
            )
    return blends


def for_trials(samples: Samples, cap: int) -> Samples:
    """Return a smaller sample, whose classes keep the shares that they have under `cap`."""
    final = np.minimum(samples.labelled, cap)
    wanted = np.maximum(final * _PIXELS / final.sum(), _FEWEST)
    rank = np.arange(len(samples.classes)) - np.searchsorted(samples.classes, samples.classes)
    return samples.of_rows(np.flatnonzero(rank < wanted[samples.classes]))


def _tuned(learner: Learner, samples: Samples) -> Learner:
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


def _held_out(
    learner: Learner, samples: Samples, out: np.ndarray, seed: int, progress: Progress
) -> np.ndarray:
    """Return the held-out rows' log scores by smoothing, as if all classes were equally common."""
    rows = np.flatnonzero(~out)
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
