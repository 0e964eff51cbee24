"""Where one more label would teach a model most, and which labels it disbelieves."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.engine import run_all
from ..core.errors import LandfuseError
from ..core.geopackage import Layer, point
from ..core.grid import Window
from ..core.labels.layers import Labels
from ..core.progress import Progress
from ..core.raster import Raster
from .cross_validation import held_out_scores
from .folds import FOLDS, spatial_folds
from .forest import Forest
from .novelty import Familiar
from .samples import Samples, locate
from .scoring import scorer_of

_WINDOW, _MOST_WINDOWS = 96, 150  # the parts of a large scene that are searched
_PATCH = 5  # pixels across: a place is worth drawing only if its surroundings are in doubt too
_STEP = 2
_POOL = 20_000
_REPEATS = 3


def suggest(
    scenes: Sequence[Raster],
    labels: Sequence[Labels],
    samples: Samples,
    count: int,
    seed: int,
    progress: Progress,
) -> Layer:
    """Return places where the forest is torn or lost, which differ from each other and lie apart."""
    if len(scenes) > 1 and not all(scene.grid.georeferenced for scene in scenes):
        raise LandfuseError(
            "Points can be placed on several scenes only if all are georeferenced. Give one at a time."
        )
    values, kinds = samples.pixels.values, len(samples.legend.classes)
    fitted = Forest(60, min_leaf=1).fit(values, samples.classes, seed, progress.part(0, 0.4))
    score = scorer_of(fitted, values.shape[1], kinds)
    familiar = Familiar.fit(samples, spatial_folds(samples).fold)
    readers = [layer.on(scene) for scene, layer in zip(scenes, labels, strict=True)]
    windows = [
        (number, window)
        for number, scene in enumerate(scenes)
        for window in _windows(scene, -(-_MOST_WINDOWS // len(scenes)))
    ]
    rng = np.random.default_rng(seed)
    every = max(int(np.sqrt(sum(w.size for _, w in windows) / _POOL)), _STEP)

    def candidates(item: tuple[int, Window]) -> np.ndarray:
        """Return rows of x, y, doubt, novelty, the two likeliest classes, then the features."""
        number, window = item
        block = scenes[number].read(window)
        empty = np.isnan(block).all(axis=0)
        taken = np.zeros(window.size, bool)
        taken[readers[number](window).at] = True
        free = ~ndimage.maximum_filter(taken.reshape(window.shape) | empty, _PATCH)
        shares = score(block.reshape(len(block), -1)).reshape(kinds, *window.shape)
        row, col = (axis * every for axis in np.nonzero(free[::every, ::every]))
        doubt = ndimage.uniform_filter(1 - np.diff(np.sort(shares, axis=0)[-2:], axis=0)[0], _PATCH)
        second, first = np.argsort(shares[:, row, col], axis=0)[-2:]
        place = scenes[number].grid.to_map(window.col + col + 0.5, window.row + row + 0.5)
        pixels = block[:, row, col].T
        return np.c_[
            locate(scenes, number, np.array(place)).T,
            *(doubt[row, col], familiar.novelty(pixels), first, second),
            familiar.scaling(pixels),
        ]

    pool = np.vstack(run_all(candidates, windows, progress.part(0.4, 1)))
    worth, rows = pool[:, 2] + np.clip(pool[:, 3] - 1, 0, 1), []
    chosen = _spread_out(pool[:, :2], pool[:, 6:], worth, count, rng) if len(pool) else []
    for rank, (x, y, _, novelty, *likeliest) in enumerate(pool[chosen, :6], start=1):
        first, second = (samples.legend.classes[int(at)].label for at in likeliest)
        why = "Unlike anything labelled" if novelty > 1 else f"Could be {first} or {second}"
        rows.append((point(x, y), rank, why))
    return Layer("Point", scenes[0].grid.crs, {"rank": int, "why": str}, rows)


def _windows(scene: Raster, most: int) -> list[Window]:
    """Return windows that cover a small scene, or lie evenly over a large one."""
    whole = scene.grid.window
    step = max(int(np.sqrt(whole.size / most)), _WINDOW)
    return [Window(*tile[:2], _WINDOW, _WINDOW).clip(whole) for tile in whole.tiles(step)]


def _spread_out(
    place: np.ndarray, features: np.ndarray, worth: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Pick, one by one, the place that stands for the most doubtful ground not yet stood for."""
    pool = np.argsort(-worth, kind="stable")[: max(len(worth) // 3, 10 * count)]
    pool = rng.permutation(pool)[:2000]
    place, features, worth = place[pool], features[pool], worth[pool]
    squares = (features**2).sum(axis=1)
    distances = np.maximum(squares[:, None] + squares - 2 * features @ features.T, 0)
    alike = np.exp(-distances / (np.quantile(distances, 0.2) or 1)).astype(np.float32)
    apart = np.sqrt(np.ptp(place, axis=0).prod() / count) / 4
    covered, open_ = np.zeros(len(pool), np.float32), np.ones(len(pool), bool)
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        gain = worth * (np.maximum(alike - covered, 0) @ worth.astype(np.float32))
        gain[chosen] = -2
        at = int(np.argmax(np.where(open_, gain, -1) if open_.any() else gain))
        chosen.append(at)
        covered = np.maximum(covered, alike[at])
        open_ &= np.hypot(*(place - place[at]).T) > apart
    return pool[chosen].tolist()


def find_suspects(samples: Samples, crs: str, seed: int, progress: Progress) -> Layer:
    """Return the shapes that look more like another class than that class's own shapes mostly do."""
    scores, forests = (
        np.zeros((len(samples.classes), len(samples.legend.classes))),
        [Forest(30, min_leaf=3)] * FOLDS,
    )
    for repeat in range(_REPEATS):
        fold = spatial_folds(samples, seed + repeat + 1).fold
        step = progress.part(repeat / _REPEATS, (repeat + 1) / _REPEATS)
        scores += held_out_scores(samples, fold, forests, seed + repeat, step) / _REPEATS
    _, first, patch = np.unique(samples.pixels.patch, return_index=True, return_inverse=True)
    sizes, labelled = np.bincount(patch), samples.classes[first]
    means = np.column_stack([np.bincount(patch, column) / sizes for column in scores.T])
    own, likeliest, other = means[np.arange(len(means)), labelled], means.argmax(1), means.max(1)
    usual = np.array([np.median(own[labelled == at]) for at in range(means.shape[1])])
    # A class's only shape cannot be judged by others, and a class that is always missed is just hard.
    doubted = (
        (np.bincount(labelled)[labelled] > 1)
        & (own < 0.5 * np.minimum(usual[labelled], other))
        & (other > np.minimum(usual[likeliest], 0.6))
    )
    found = np.flatnonzero(doubted)
    names, rows = [item.label for item in samples.legend.classes], []
    for rank, at in enumerate(found[np.argsort(own[found] - other[found], kind="stable")], start=1):
        places = samples.pixels.place[patch == at]
        middle = places[np.hypot(*(places - places.mean(axis=0)).T).argmin()]
        verdict = names[labelled[at]], names[likeliest[at]], round(own[at], 2), round(other[at], 2)
        rows.append((point(*middle), rank, *verdict))
    fields = {
        "rank": int,
        "labelled": str,
        "looks_like": str,
        "p_labelled": float,
        "p_other": float,
    }
    return Layer("Point", crs, fields, rows)
