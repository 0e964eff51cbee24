"""One pass over the reference: what the map says at each labelled pixel."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..classes import Legend
from ..crs import crs_name
from ..engine import run_tiles
from ..errors import LandfuseError
from ..grid import Window
from ..labels.layers import Labelled, Labels, code_positions
from ..progress import Progress
from ..raster import Raster
from .boundaries import boundary_counts
from .census import ENTROPY_BINS, entropy_bins, pair_sums
from .matching import Matched, match_classes, refuse_mismatch

_MOST_UNITS = 2_000_000


@dataclass(frozen=True)
class Pairing:
    """A map's classes and the reference's, as positions in one list."""

    matched: Matched
    counts: np.ndarray  # (map, reference) pixels
    made_up: bool  # whether one side's codes are only the sorted order of its names


@dataclass
class Details:
    left_out: Counter[str] = field(default_factory=Counter)
    units: list[np.ndarray] = field(default_factory=list)  # as `as_sample` takes them
    entropy: np.ndarray = field(default_factory=lambda: np.zeros((2, ENTROPY_BINS), np.int64))
    outlines: np.ndarray | int = 0  # from `boundary_counts`


def pair_up(class_map: Raster, legend: Legend, reference: Labels, progress: Progress) -> Pairing:
    """Count the pairs of codes, and find which of the reference's classes is which of the map's."""
    labels = reference.on(class_map)

    def count(window: Window) -> dict[tuple[int, int], int]:
        labelled = labels(window)
        if not labelled.at.size:
            return {}
        codes, row = code_positions(class_map.read(window).ravel()[labelled.at], class_map.name)
        scored = row < len(codes)
        true, column = code_positions(labelled.code[scored].astype(np.float32), reference.name)
        sums = pair_sums(row[scored], column, true)
        return {(int(codes[at]), code): pixels for (at, code), pixels in sums.items()}

    pairs: Counter[tuple[int, int]] = Counter()
    for _, found in run_tiles(count, class_map, progress):
        pairs.update(found)
    if not pairs:
        raise LandfuseError(
            f'No label of "{reference.name}" lies on a mapped pixel of "{class_map.name}" '
            f"({crs_name(class_map.grid.crs)}). Check that both cover the same place, and that each "
            "has the right coordinate system."
        )
    of_reference = reference.legend.of(sorted({code for _, code in pairs}))
    matched = match_classes(legend, of_reference)
    counts = np.zeros((len(matched.classes),) * 2, np.int64)
    for (mapped, true), pixels in pairs.items():
        counts[matched.of_map[mapped], matched.of_reference[true]] += pixels
    sides = {f'"{class_map.name}"': legend, f'"{reference.name}"': of_reference}
    made_up = legend.numbered_by_name or of_reference.numbered_by_name
    refuse_mismatch(matched, counts, sides, made_up)
    return Pairing(matched, counts, made_up)


def positions_of(codes: np.ndarray, position: Mapping[int, int]) -> np.ndarray:
    """Look each code up, with -1 for no data and for a code that is not listed."""
    found, at = code_positions(codes.astype(np.float32, copy=False).ravel(), "")
    table = np.array([*(position.get(code, -1) for code in found.tolist()), -1], np.int16)
    return table[at].reshape(codes.shape)


def examine(
    class_map: Raster,
    reference: Labels,
    matched: Matched,
    trained: Callable[[Window], np.ndarray] | None,
    entropy: Raster | None,
    tolerance: float,
    keep_units: bool,
    progress: Progress,
) -> Details:
    """Gather what the error matrix does not show. `tolerance` is for outlines, in pixels."""
    labels, grid, count = reference.on(class_map), class_map.grid, len(matched.classes)
    halo = math.floor(tolerance) + 1

    def outlines(window: Window) -> np.ndarray:
        padded = window.grow(halo)
        inside = padded.clip(grid.window)
        labelled, known = labels(inside), np.full(inside.size, -1, np.int16)
        known[labelled.at] = positions_of(labelled.code, matched.of_reference)
        true = np.full(padded.shape, -1, np.int16)
        true[inside.within(padded)] = known.reshape(inside.shape)
        mapped = positions_of(class_map.read(padded)[0], matched.of_map)
        return boundary_counts(mapped, true, count, tolerance, halo)

    def look(window: Window) -> Details:
        labelled, found = labels(window), Details()
        found.left_out["contested"] = labelled.contested
        if not labelled.at.size:
            return found
        mapped = positions_of(class_map.read(window).ravel()[labelled.at], matched.of_map)
        scored = mapped >= 0
        at, mapped = labelled.at[scored], mapped[scored]
        true = positions_of(labelled.code[scored], matched.of_reference)
        found.left_out["unmapped"] = int((~scored).sum())
        if trained:
            found.left_out["trained"] = int(trained(window).ravel()[at].sum())
        if keep_units:
            unit = unit_numbers(labelled, window, grid.width)[scored]
            rows, pixels = np.unique(np.c_[unit, mapped, true], axis=0, return_counts=True)
            found.units = [np.c_[rows, pixels]]
        if entropy:
            doubt = entropy.read(window).ravel()[at]
            known = ~np.isnan(doubt)
            cell = (mapped != true)[known] * ENTROPY_BINS + entropy_bins(doubt[known])
            found.entropy = np.bincount(cell, minlength=2 * ENTROPY_BINS).reshape(2, -1)
        found.outlines = outlines(window)
        return found

    total, units = Details(), 0
    for _, found in run_tiles(look, class_map, progress):
        total.left_out.update(found.left_out)
        total.units += found.units
        total.entropy += found.entropy
        total.outlines = total.outlines + found.outlines
        if (units := units + sum(map(len, found.units))) > _MOST_UNITS:
            raise LandfuseError(
                f'"{reference.name}" labels over {_MOST_UNITS:,} places, which is more than a sample. '
                'Set the design to "Hand-picked".'
            )
    return total


def unit_numbers(labelled: Labelled, window: Window, width: int) -> np.ndarray:
    """Return each pixel's shape or, in a raster of labels, a number of its own."""
    if labelled.shape is not None:
        return labelled.shape
    row, col = np.divmod(labelled.at, window.width)
    return (row + window.row) * width + col + window.col
