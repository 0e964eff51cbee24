"""Two maps against one reference: which is better, and where they disagree."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bands import Band
from ..classes import Legend, make_classes
from ..engine import run_tiles
from ..grid import Window
from ..labels.footprint import trained_on
from ..labels.layers import Labels
from ..masks import Masked, filled
from ..progress import Progress
from ..raster import Raster
from ..raster_file import RasterFile
from .change import Transitions, transitions
from .checking import examine, pair_up, positions_of
from .design import FROM_LAYER, NoIntervals, Strata, as_sample, as_units
from .estimates import Sample
from .matching import Matched
from .matrix import ErrorMatrix
from .mcnemar import blocks, chi_squared, mcnemar, mcnemar_by_blocks

AGREEMENT = Legend(make_classes({0: "Agree", 1: "Disagree"}, {0: "#e3e1da", 1: "#c8402f"}))
_CELLS = 1000  # along the map's longer side, in which a raster's labels are added up


class Disagreement(Raster):
    bands = (Band("disagreement", categorical=True),)

    def __init__(self, pairs: Transitions) -> None:
        self.name, self.grid, self.plots = pairs.name, pairs.grid, pairs.plots
        self.sources, self._pairs = pairs.sources, pairs

    def compute(self, window: Window) -> np.ndarray:
        first, second = self._pairs.positions(window)
        known = (first >= 0) & (second >= 0)
        return np.where(known, first != second, np.nan).astype(np.float32)[None]


@dataclass(frozen=True)
class Comparison:
    summary: dict[str, Any]
    pairs: Transitions


def compare_maps(
    first: RasterFile, second: RasterFile, reference: Labels, by_pixel: bool, progress: Progress
) -> Comparison:
    """Score both on the pixels that both map. Unless `by_pixel`, blocks of ground are the units."""
    pairs, strata = transitions(first, second, progress.part(0, 0.4)), Strata.of(reference)
    reference = as_units(reference) if strata else reference
    sides = [Masked(side, filled(other)) for side, other in (pairs.sources, pairs.sources[::-1])]
    pairings = [
        pair_up(side, legend, reference, progress.part(0.4 + 0.15 * at, 0.55 + 0.15 * at))
        for at, (side, legend) in enumerate(zip(sides, pairs.legends, strict=True))
    ]
    tables = [(p.matched.of_map, p.matched.of_reference) for p in pairings]
    groups, trained = _groups(sides, (first, second), reference, tables, progress.part(0.7, 1))
    number, pixels, col, row, only_first, only_second, both = groups.T
    matrices, weight = [ErrorMatrix(p.counts) for p in pairings], np.ones(len(number))
    unit = "pixels" if by_pixel else "blocks"
    if strata and not by_pixel:
        # The points of a validation sample were drawn one by one, and each stands for its own area.
        with suppress(NoIntervals):
            samples = [
                _as_sample(
                    side, pairing.matched, reference, strata, pairs.areas.sum(), progress.aside()
                )
                for side, pairing in zip(sides, pairings, strict=True)
            ]
            matrices = [s.matrix(len(p.counts)) for s, p in zip(samples, pairings, strict=True)]
            of_part = np.zeros(len(strata.of_part))
            of_part[strata.of_part >= 0] = samples[0].weights / samples[0].weights.mean()
            weight, unit = of_part[number.astype(int)], "sample points"
    leads = (only_first - only_second) * weight
    if by_pixel:
        units, test = int(pixels.sum()), chi_squared(leads.sum(), (only_first + only_second).sum())
    elif unit == "blocks":
        block = blocks(np.c_[col, row] / pixels[:, None], pixels)
        units, test = len(np.unique(block)), mcnemar_by_blocks(block, leads)
    else:
        units, test = int(np.count_nonzero(weight)), mcnemar(leads)
    statistic, p_value = test
    maps: list[dict[str, Any]] = [
        matrix.summary(pairing.matched.classes)
        | {"name": source.name, "right_alone": int(only.sum()), "matrix": pairing.counts.tolist()}
        for source, matrix, pairing, only in zip(
            (first, second), matrices, pairings, (only_first, only_second), strict=True
        )
    ]
    if maps[0]["name"] == maps[1]["name"]:
        for item, which in zip(maps, ("first", "second"), strict=True):
            item["name"] += f" ({which})"
    summary = {
        "maps": maps,
        "reference": reference.name,
        "reference_pixels": int(pixels.sum()),
        "both_right": int(both.sum()),
        "trained_on_pixels": trained,
        "unit": unit,
        "units": units,
        "chi_squared": statistic,
        "p_value": p_value,
        "share_that_differs": float(1 - pairs.areas.trace() / pairs.areas.sum()),
    }
    progress.info(
        f"Overall accuracy: {maps[0]['overall_accuracy']:.1%} against "
        f"{maps[1]['overall_accuracy']:.1%}, p = {p_value:.3g} by {unit}."
    )
    if trained:
        progress.warn(f"{trained:,} checked pixels were used in training, which biases the test.")
    return Comparison(summary, pairs)


def _as_sample(
    side: Raster,
    matched: Matched,
    reference: Labels,
    strata: Strata,
    area: float,
    progress: Progress,
) -> Sample:
    found = examine(side, reference, matched, None, None, 0, True, progress)
    return as_sample(FROM_LAYER, strata, np.vstack(found.units), np.array([area]))


def _groups(
    sides: list[Masked],
    files: tuple[RasterFile, RasterFile],
    reference: Labels,
    tables: Sequence[tuple[Mapping[int, int], Mapping[int, int]]],
    progress: Progress,
) -> tuple[np.ndarray, int]:
    """Return sums for each shape or small cell, and how many of the pixels were trained on.

    The columns are its number, its pixels, the sums of their columns and rows, and how many are
    right in only the first map, in only the second, and in both.
    """
    grid, labels = sides[0].grid, reference.on(sides[0])
    cell = -(-max(max(w.shape) for w in sides[0].plots or [grid.window]) // _CELLS)
    trained = [trained_on(file, grid) for file in files]

    def add_up(window: Window) -> tuple[np.ndarray, int]:
        labelled = labels(window)
        if not labelled.at.size:
            return np.zeros((0, 7)), 0
        answers = [side.read(window).ravel()[labelled.at] for side in sides]
        scored = ~np.isnan(answers[0])
        a, b = (
            positions_of(answer[scored], of_map) == positions_of(labelled.code[scored], of_true)
            for answer, (of_map, of_true) in zip(answers, tables, strict=True)
        )
        row, col = np.divmod(labelled.at[scored], window.width)
        row, col = row + window.row, col + window.col
        cells = row // cell * grid.width + col // cell
        seen = (trained[0](window) | trained[1](window)).ravel()[labelled.at[scored]]
        number = cells if labelled.shape is None else labelled.shape[scored]
        return _sums(number, np.ones(len(a)), col, row, a & ~b, b & ~a, a & b), int(seen.sum())

    parts, overlap = [], 0
    for _, (sums, seen) in run_tiles(add_up, sides[0], progress):
        parts.append(sums)
        overlap += seen
    return _sums(*np.vstack(parts).T), overlap


def _sums(number: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    numbers, group = np.unique(number, return_inverse=True)
    return np.column_stack([numbers, *(np.bincount(group, column) for column in columns)])
