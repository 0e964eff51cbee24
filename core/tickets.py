"""Random draws of pixels that do not depend on the order in which the pixels are read."""

import numpy as np


def tickets(key: np.ndarray, seed: int) -> np.ndarray:
    """Return a random 64-bit number for each key, by SplitMix64's mixing."""
    bits = key.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def lowest_tickets(code: np.ndarray, ticket: np.ndarray, cap: int) -> np.ndarray:
    """Return the rows with the `cap` lowest tickets of each class, by class and then by ticket."""
    rows = [np.zeros(0, int)]
    # Neighbouring pixels mostly share a class, so few values are left to sort.
    for value in np.unique(np.r_[code[:1], code[1:][code[1:] != code[:-1]]]):
        members = np.flatnonzero(code == value)
        if len(members) > cap:
            members = members[np.argpartition(ticket[members], cap)[:cap]]
        rows.append(members[np.argsort(ticket[members])])
    return np.concatenate(rows)
