"""Sharing labelled pixels out among folds by place, so that a score is earned on unseen ground."""

import math
from dataclasses import dataclass

import numpy as np

from .samples import Pixels, Samples

FOLDS = 5
BY_BLOCK, BY_PATCH = "by block", "by polygon"
WITHIN_PLACE, NOT_VALIDATED = "within one place", "not validated"
_BLOCKS = 25  # over the labelled area
_LOPSIDED = 0.9  # with more of a class than this in one group, too little is left to train on
_MOST_IN_A_FOLD = 0.75  # of a class, where blocks are shared
_FEWEST_TO_CUT = 10  # pixels


@dataclass(frozen=True)
class Folds:
    fold: np.ndarray  # for each pixel; -1 for one that is never held out
    held_out: list[str]  # how each class is


def spatial_folds(samples: Samples, seed: int = 0) -> Folds:
    """Keep every polygon whole, and polygons of one class that lie together in one fold.

    A class that cannot be split so is split more finely, and the result says how. Every class
    always has pixels outside each fold. Any seed but 0 shifts the blocks and deals them anew.
    """
    place, classes = samples.pixels.place, samples.classes
    side = math.sqrt(samples.area / _BLOCKS) or 1.0
    rng = np.random.default_rng(seed)
    corner = place.min(axis=0) - rng.random(2) * side * bool(seed)
    fold = np.full(len(classes), -1)
    totals, held_out = np.zeros(FOLDS), []
    for position in range(len(samples.legend.classes)):
        members = np.flatnonzero(classes == position)
        how, group = _groups(samples.pixels.take(members), corner, side)
        held_out.append(how)
        if how == NOT_VALIDATED:
            continue
        sizes, loads = np.bincount(group), np.zeros(FOLDS)
        fold_of_group = np.empty(len(sizes), int)
        for largest in np.argsort(
            -sizes * rng.uniform(0.3, 1, len(sizes)) ** bool(seed), kind="stable"
        ):
            fold_of_group[largest] = lightest = np.lexsort((totals, loads))[0]
            loads[lightest] += sizes[largest]
        totals += loads
        fold[members] = fold_of_group[group]
    return Folds(fold, held_out)


def shared_folds(samples: Samples) -> Folds:
    """Hold each block out with all its classes, as a method that sees a pixel's neighbours needs.

    Otherwise it would learn that the surroundings of a held-out shrub mean forest. A class that lies
    in too few blocks keeps the folds that `spatial_folds` gives it.
    """
    own, classes, place = spatial_folds(samples), samples.classes, samples.pixels.place
    sizes, side = np.bincount(classes), math.sqrt(samples.area / _BLOCKS) or 1.0
    patch, middles = samples.pixels.patches()
    # A polygon stays whole, unless it holds most of its class and so cannot be held out whole.
    whole = np.bincount(patch)[patch] <= _MOST_IN_A_FOLD * sizes[classes]
    cells = np.floor((np.where(whole[:, None], middles[patch], place) - place.min(axis=0)) / side)
    block = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    shares = np.zeros((block.max() + 1, len(sizes)))
    np.add.at(shares, (block, classes), 1 / sizes[classes])
    loads, fold_of_block = np.zeros((FOLDS, len(sizes))), np.empty(len(shares), int)
    for largest in np.argsort(-shares.max(axis=1), kind="stable"):
        fold_of_block[largest] = best = np.lexsort((loads.sum(axis=1), loads @ shares[largest]))[0]
        loads[best] += shares[largest]
    spread = (loads.max(axis=0) <= _MOST_IN_A_FOLD)[classes] & (own.fold >= 0)
    return Folds(np.where(spread, fold_of_block[block], own.fold), own.held_out)


def _groups(pixels: Pixels, corner: np.ndarray, side: float) -> tuple[str, np.ndarray]:
    (patch, middles), place = pixels.patches(), pixels.place
    block = np.unique((middles - corner) // side, axis=0, return_inverse=True)[1].ravel()[patch]
    for how, group in ((BY_BLOCK, block), (BY_PATCH, patch)):
        if np.bincount(group).max() <= _LOPSIDED * len(group):
            return WITHIN_PLACE if np.ptp(place, axis=0).max() < side / 2 else how, group
    if len(patch) < _FEWEST_TO_CUT:
        return NOT_VALIDATED, patch
    # Strips across the longer side keep the edge between the folds short.
    along = place[:, np.ptp(place, axis=0).argmax()]
    return WITHIN_PLACE, np.argsort(np.argsort(along, kind="stable")) * FOLDS // len(patch)
