"""Which bands a model needs, measured on held-out folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.bands import Band
from ..core.engine import run_all
from ..core.progress import Progress
from .cross_validation import each_fold, held_out_matrix, held_out_scores
from .feature_sets import require_folds
from .folds import spatial_folds
from .forest import FittedForest
from .learner import Fitted, Learner
from .samples import Samples
from .scoring import scorer_of

_SHUFFLES = 3
_AS_GOOD = 0.005  # of macro F1
_COUNTS = (1, 2, 3, 4, 6, 8, 12, 20, 30, 50, 100, 200, 500, 1000)


def measure_importance(
    samples: Samples,
    bands: Sequence[Band],
    learner: Learner,
    left_out: int,
    top: int | None,
    seed: int,
    progress: Progress,
) -> dict[str, Any]:
    """Return the report's JSON. Only the `left_out` most important bands are left out in turn."""
    fold = spatial_folds(samples).fold
    scored, count = require_folds(fold), len(bands)
    _, learners = learner.choose(samples, fold, progress.aside().quiet())
    answers, lost, gini = _permute(samples, fold, learners, seed, progress.part(0, 0.25))
    whole = held_out_matrix(samples, answers, scored)
    sizes = np.bincount(samples.classes[scored], minlength=len(samples.legend.classes))

    def ranking(losses: np.ndarray, purity: np.ndarray) -> np.ndarray:
        """Bands that tie, as those with a twin do, go by their Gini importance."""
        return np.lexsort(
            (-purity.sum(axis=0), -(losses.sum(axis=0) / np.maximum(sizes, 1)).sum(1))
        )

    order, by_class = ranking(lost, gini), lost.sum(axis=0) / np.maximum(sizes, 1)
    rows = [
        {
            "name": bands[at].name,
            "permutation": float(by_class[at] @ whole.reference / whole.reference.sum()),
            "permutation_class_mean": float(by_class[at, sizes > 0].mean()),
            "permutation_by_class": by_class[at].tolist(),
            "gini": float(gini[:, at].mean()) if gini.any() else None,
            "accuracy_without": None,
            "macro_f1_without": None,
        }
        for at in order
    ]
    tried = min(left_out, count) * (count > 1)
    for number, (row, at) in enumerate(zip(rows[:tried], order, strict=False)):
        others = samples.of_bands(np.delete(np.arange(count), at).tolist())
        step = progress.part(0.25 + 0.45 * number / tried, 0.25 + 0.45 * (number + 1) / tried)
        found = held_out_scores(others, fold, learners, seed, step).argmax(axis=1)
        matrix = held_out_matrix(samples, found, scored)
        row |= {"accuracy_without": matrix.overall, "macro_f1_without": matrix.macro_f1}

    # Each fold takes the ranking of the other folds, or its own luck would be in its score.
    numbers = np.unique(fold[scored]).tolist()
    ranked = [ranking(np.delete(lost, at, 0), gini[[at]]) for at in range(len(numbers))]

    def with_top(size: int) -> dict[str, Any]:
        found = answers.copy()
        for number, best in zip(numbers, ranked, strict=True) if size < count else ():
            some, only = samples.of_bands(best[:size].tolist()), np.where(fold == number, fold, -1)
            scores = held_out_scores(some, only, learners, seed, progress.aside())
            found[fold == number] = scores[fold == number].argmax(axis=1)
        matrix = held_out_matrix(samples, found, scored)
        return {"bands": size, "overall_accuracy": matrix.overall, "macro_f1": matrix.macro_f1}

    counts = sorted({min(size, count) for size in (*_COUNTS, count, top or count)})
    curve = run_all(with_top, counts, progress.part(0.7, 1))
    best = max(point["macro_f1"] for point in curve)
    kept = min(top or next(p["bands"] for p in curve if p["macro_f1"] >= best - _AS_GOOD), count)
    return {
        "method": learner.title,
        "overall_accuracy": whole.overall,
        "commonest_class_accuracy": whole.baseline,
        "macro_f1": whole.macro_f1,
        "classes": [{"name": item.label, "colour": item.colour} for item in samples.legend.classes],
        "bands": rows,
        "top_bands": curve,
        "kept": kept,
        "band_list": ", ".join(_typed(bands[at], at) for at in order[:kept]),
    }


def _typed(band: Band, at: int) -> str:
    """A name that a typed list could not hold is given as its number."""
    return str(at + 1) if set(band.name) & set(",;\"'") else band.name


def _permute(
    samples: Samples, fold: np.ndarray, learners: Sequence[Learner], seed: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the answers, the right ones lost by (fold, band, class), and Gini by (fold, band)."""
    values, classes = samples.pixels.values, samples.classes
    count, kinds = values.shape[1], len(samples.legend.classes)

    def measure(fitted: Fitted, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        score, rng = scorer_of(fitted, count, kinds), np.random.default_rng([seed, rows[0]])
        held, true = np.tile(values[rows].T, _SHUFFLES), np.tile(classes[rows], _SHUFFLES)
        answers, lost = score(held).argmax(axis=0), np.zeros((count, kinds))
        for band in range(count):
            progress.check()
            # Drawn from all the labels, since one fold may hold only a few classes.
            kept, held[band] = held[band].copy(), rng.choice(values[:, band], len(true))
            change = (answers == true) * 1.0 - (score(held).argmax(axis=0) == true)
            lost[band], held[band] = np.bincount(true, change, kinds) / _SHUFFLES, kept
        gini = fitted.gini if isinstance(fitted, FittedForest) else np.zeros(count)
        return answers[: len(rows)], lost, gini

    found, answers = (
        each_fold(samples, fold, learners, measure, seed, progress),
        np.zeros_like(classes),
    )
    for rows, (answer, _, _) in found:
        answers[rows] = answer
    return answers, np.array([f[1] for _, f in found]), np.array([f[2] for _, f in found])
