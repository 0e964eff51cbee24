"""Deciding which class of the reference is which class of the map."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..bands import name_key
from ..classes import LandClass, Legend, make_classes
from ..errors import LandfuseError, listed

_CLEARLY_BETTER = 0.05


@dataclass(frozen=True)
class Matched:
    """Every class of either side, once, and where each side's codes stand among them."""

    classes: tuple[LandClass, ...]
    of_map: dict[int, int]
    of_reference: dict[int, int]
    by: str  # "name" or "code"


def match_classes(mapped: Legend, reference: Legend) -> Matched:
    """Match by name where both sides have names, and otherwise by code.

    For a map of one class against the rest, every other reference class is the rest.
    """
    by_name = mapped.named and reference.named

    def key(item: LandClass) -> str:
        return name_key(item.label) if by_name else str(item.code)

    code_of = {key(item): item.code for item in reversed(mapped.classes)}
    names = {item.code: item.name for item in mapped.classes if code_of[key(item)] == item.code}
    for item in reference.classes:
        if key(item) not in code_of:
            new = max(names) + 1 if by_name else item.code
            code_of[key(item)] = new if mapped.rest is None else mapped.rest
        code = code_of[key(item)]
        names[code] = names.get(code) or item.name
    classes = make_classes(names, {item.code: item.colour for item in mapped.classes})
    position = {item.code: at for at, item in enumerate(classes)}
    of_map, of_reference = (
        {item.code: position[code_of[key(item)]] for item in side.classes}
        for side in (mapped, reference)
    )
    return Matched(classes, of_map, of_reference, "name" if by_name else "code")


def refuse_mismatch(
    matched: Matched,
    counts: np.ndarray,
    sides: Mapping[str, Legend],
    made_up_codes: bool,
    both: str = "The map and the reference",
) -> None:
    """Refuse where the two sides plainly do not mean the same by their classes.

    `made_up_codes` says that one side's codes are only the sorted order of its names.
    """
    shared = set(matched.of_map.values()) & set(matched.of_reference.values())
    if shared and not (matched.by == "code" and made_up_codes and _renumbering_helps(counts)):
        return
    described = (
        f"{side} has {listed(f'{c.code} ({c.name})' if c.name else c.code for c in legend.classes)}"
        for side, legend in sides.items()
    )
    problem = "seem to be numbered differently" if shared else "have no class in common"
    raise LandfuseError(
        f"{both} {problem}: {', while '.join(described)}. Use the same class names in both, or the "
        "same numbers."
    )


def _renumbering_helps(counts: np.ndarray) -> bool:
    from scipy.optimize import linear_sum_assignment

    present = counts.sum(axis=0) > 0
    shares = counts[:, present] / counts[:, present].sum(axis=0)
    best = shares[linear_sum_assignment(shares, maximize=True)].mean()
    return bool(best > shares[present].diagonal().mean() + _CLEARLY_BETTER)
