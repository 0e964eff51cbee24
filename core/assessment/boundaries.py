"""Boundary F1: whether a map draws each class's outline within a few pixels of the true one."""

import numpy as np

from ..jit import kernel

WIDEST = 100  # pixels of tolerance


def boundary_counts(
    mapped: np.ndarray, true: np.ndarray, classes: int, tolerance: float, halo: int
) -> np.ndarray:
    """Return (map or reference, outline pixels or matched ones, class), leaving out the halo.

    Both hold positions of classes, and -1 where there is none. An outline pixel has another class
    beside, above or below it. The edge of the labelled ground is no outline.
    """
    known = (mapped >= 0) & (true >= 0)
    outlines = [_outline(np.where(known, side, -1)) for side in (mapped, true)]
    counts = np.zeros((2, 2, classes), np.int64)
    for side in (0, 1):
        _match(outlines[side], outlines[1 - side], tolerance, halo, counts[side])
    return counts


def boundary_f1(counts: np.ndarray) -> np.ndarray:
    """Return each class's score: NaN where the reference shows no outline of it."""
    precision, recall = counts[:, 1] / np.maximum(counts[:, 0], 1)
    score = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return np.where(counts[1, 0], score, np.nan)


def _outline(classes: np.ndarray) -> np.ndarray:
    edge = np.zeros(classes.shape, bool)
    for codes, marks in ((classes, edge), (classes.T, edge.T)):
        differ = (codes[1:] != codes[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
        marks[1:] |= differ
        marks[:-1] |= differ
    return np.where(edge, classes, -1).astype(np.int16)


@kernel
def _match(
    own: np.ndarray, other: np.ndarray, tolerance: float, halo: int, counts: np.ndarray
) -> None:
    for row in range(halo, own.shape[0] - halo):
        for col in range(halo, own.shape[1] - halo):
            kind, found = own[row, col], False
            if kind < 0:
                continue
            for down in range(-int(tolerance), int(tolerance) + 1):
                half = int(np.sqrt(tolerance * tolerance - down * down))
                for across in range(-half, half + 1):
                    found |= other[row + down, col + across] == kind
                if found:
                    break
            counts[0, kind] += 1
            counts[1, kind] += found
