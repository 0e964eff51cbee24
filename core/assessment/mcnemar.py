"""McNemar's test, for places whose errors are not independent of their neighbours'.

A lead is how many more pixels the first map has right than the second.
"""

import math

import numpy as np

_HALVINGS = 4


def mcnemar(leads: np.ndarray, excess: float = 0) -> tuple[float, float]:
    """Return chi-squared, with the continuity correction, and its p-value, for independent units.

    Where the units are single pixels this is (|b − c| − 1)² / (b + c). Where they are clusters,
    each counts as one piece of evidence however many pixels it holds.
    """
    sizes = np.abs(leads[leads != 0]).astype(float)
    return chi_squared(leads.sum(), sizes @ sizes + excess, min(sizes.min(initial=1), 1))


def mcnemar_by_blocks(block: np.ndarray, leads: np.ndarray) -> tuple[float, float]:
    """The test on `blocks`. Where whole quarters of the ground err together, that counts too."""
    sums = np.bincount(block, leads, 2**_HALVINGS)
    fine, coarse = (len(s) * s.var(ddof=1) for s in (sums, sums.reshape(4, -1).sum(axis=1)))
    return mcnemar(sums, max(coarse - fine, 0))


def chi_squared(lead: float, squares: float, step: float = 1) -> tuple[float, float]:
    statistic = float(max(abs(lead) - step, 0) ** 2 / squares) if squares else 0.0
    return statistic, math.erfc(math.sqrt(statistic / 2))


def blocks(place: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Number each (x, y) by its block, halving the labelled ground across its length each time."""
    block = np.zeros(len(place), int)
    for _ in range(_HALVINGS):
        block *= 2
        for members in [np.flatnonzero(block == number) for number in np.unique(block)]:
            along = place[members, np.ptp(place[members], axis=0).argmax()]
            members = members[np.argsort(along, kind="stable")]
            block[members] += 2 * weight[members].cumsum() - weight[members] > weight[members].sum()
    return block
