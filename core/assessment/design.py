"""How the reference places were chosen, which decides what may be claimed from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import LandfuseError, listed
from ..labels.layers import Labels, VectorLabels
from ..sources import DESIGN_FIELDS
from .estimates import Sample

FROM_LAYER, HAND_PICKED, BY_MAP_CLASS = "from the layer", "hand-picked", "stratified by map class"
DESIGNS = (FROM_LAYER, HAND_PICKED, BY_MAP_CLASS, "simple random")  # as the tool lists them
_UNSAMPLED = 0.01  # the share of a map that may lie outside every labelled stratum

_BEYOND = "The sample was drawn from a smaller area than this map covers, or from another."


class NoIntervals(Exception):
    """Says why a sample that was meant to be random cannot speak for this map."""


@dataclass(frozen=True)
class Strata:
    """The design that "Validation sample" wrote into a layer's fields."""

    of_part: np.ndarray  # each point's stratum, or -1 for one that was added or is not labelled
    areas: np.ndarray  # m²
    whole: float  # of the map that it was drawn from, m²
    facts: dict[str, Any]  # for the report

    @classmethod
    def of(cls, labels: Labels) -> "Strata | None":
        if not isinstance(labels, VectorLabels) or not labels.features.design:
            return None
        features, owners, classed = labels.features, labels.feature_of_part, labels.classed
        table = np.array(
            [_numbers(features.design.get(name), len(features.values)) for name in DESIGN_FIELDS]
        )[:, owners]
        drawn = np.isfinite(table).all(axis=0) & (table > 0).all(axis=0)
        used = drawn & classed
        if not used.any():
            raise LandfuseError(
                f'"{features.name}" is a validation sample, but its fields {listed(DESIGN_FIELDS)} are '
                'missing or damaged. Use the layer as it was drawn, or set the design to "Hand-picked".'
            )
        number, stratum, area, whole, total, reach = table[:, used]
        _, first, position = np.unique(stratum, return_index=True, return_inverse=True)
        if (area != area[first][position]).any() or len(np.unique(number)) < len(number):
            raise LandfuseError(
                f'"{features.name}" holds a point twice, or points of several validation samples. '
                'Use one sample as it was drawn, or set the design to "Hand-picked".'
            )
        of_part = np.full(len(owners), -1)
        of_part[used] = position
        facts = {
            "drawn_points": int(total[0]),
            "added_points": int((classed & ~drawn).sum()),
            "share_near_training": 1 - float(reach[0]),
        }
        return cls(of_part, area[first], float(whole[0]), facts)


def _numbers(column: Sequence[Any] | None, count: int) -> list[float]:
    """A copy that went through a spreadsheet has text, perhaps with decimal commas."""
    texts = [str(value).replace(",", ".").strip() for value in column or [None] * count]
    return [
        float(text) if re.fullmatch(r"\d+\.?\d*([eE][-+]?\d+)?", text) else np.nan for text in texts
    ]


def as_units(reference: Labels) -> Labels:
    """Points of a sample that share a coarse pixel all count: they are the ones that show its errors."""
    return reference.one_by_one() if isinstance(reference, VectorLabels) else reference


def as_sample(
    design: str, strata: Strata | None, rows: np.ndarray, mapped_areas: np.ndarray
) -> Sample:
    """`rows` are (unit, map class, reference class, pixels), with classes as positions."""
    area = mapped_areas.sum()
    if design == FROM_LAYER and strata:
        rows = rows[strata.of_part[rows[:, 0]] >= 0]
        units = np.flatnonzero(strata.of_part >= 0)
        stratum, areas = strata.of_part[units], strata.areas
        if area > strata.whole * (1 + _UNSAMPLED) or not rows.size:
            raise NoIntervals(_BEYOND)
        missed = 1 - areas.sum() / strata.whole
    else:
        units = np.unique(rows[:, 0])
        stratum, areas = np.zeros(len(units), int), np.array([area])
        if design == BY_MAP_CLASS:
            # A plot is in the stratum that most of it is mapped as.
            ordered = rows[np.lexsort((-rows[:, 3], rows[:, 0]))]
            leading = ordered[np.searchsorted(ordered[:, 0], units), 1]
            classes, stratum = np.unique(leading, return_inverse=True)
            areas = mapped_areas[classes]
        missed = 1 - areas.sum() / area
    if missed > _UNSAMPLED:
        raise NoIntervals(
            f"No labelled point lies in classes that cover {missed:.0%} of the map. Label some there."
        )
    unit = np.searchsorted(units, rows[:, 0])
    share = rows[:, 3] / np.bincount(unit, rows[:, 3])[unit]
    sample = Sample(unit, rows[:, 1], rows[:, 2], share, stratum, areas)
    if design == FROM_LAYER and area > sample.most_covered() * (1 + 2 * _UNSAMPLED):
        raise NoIntervals(_BEYOND)
    return sample
