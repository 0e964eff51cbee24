"""A class map against a reference: every figure of the accuracy report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..classes import LandClass
from ..crs import crs_name
from ..engine import probe
from ..errors import LandfuseError
from ..labels.footprint import trained_on
from ..labels.layers import Labels
from ..labels.shapes import Shapes
from ..labels.zones import Zones
from ..masks import without
from ..progress import SILENT, Progress
from ..raster import Raster
from ..raster_file import RasterFile
from ..warp import require_overlap, warp
from .areas import area_unit
from .boundaries import WIDEST, boundary_f1
from .census import ENTROPY_BINS, Census, take_census
from .checking import Details, examine, pair_up, positions_of
from .design import FROM_LAYER, HAND_PICKED, NoIntervals, Strata, as_sample, as_units
from .estimates import estimates
from .matching import Matched
from .matrix import ErrorMatrix, plain

_TOLERANCE = 2.0  # pixels
_FEWEST_OUTLINE = 0.005  # of the checked pixels: polygons that hardly touch show no true outlines


@dataclass(frozen=True)
class Checks:
    """What to take into account, beside the map and the reference."""

    design: str = FROM_LAYER
    excluded: Sequence[Shapes | Raster] = ()
    zones: Zones | None = None
    entropy: Raster | None = None
    tolerance: float | None = None  # for outlines, in metres


@dataclass(frozen=True)
class Assessment:
    summary: dict[str, Any]  # the report's JSON
    classes: tuple[LandClass, ...]
    preview: np.ndarray  # positions in `classes`, and -1 for no data
    census: Census


def assess(
    source: RasterFile,
    reference: Labels,
    checks: Checks = Checks(),
    progress: Progress = SILENT,
) -> Assessment:
    """Score every map pixel that the reference labels, and measure the area of each class."""
    class_map, grid = without(source, checks.excluded), source.grid
    entropy = checks.entropy and _entropy_on(checks.entropy, source, progress)
    tolerance = _tolerance(checks.tolerance, min(grid.pixel_size))
    strata = Strata.of(reference) if checks.design == FROM_LAYER else None
    design = HAND_PICKED if checks.design == FROM_LAYER and not strata else checks.design
    reference = reference if design == HAND_PICKED else as_units(reference)
    census = take_census(class_map, progress.part(0, 0.4), checks.zones, entropy)
    pairing = pair_up(class_map, census.legend(source.legend), reference, progress.part(0.4, 0.6))
    matched, counts = pairing.matched, pairing.counts
    details = examine(
        *(class_map, reference, matched, trained_on(source), entropy, tolerance),
        *(design != HAND_PICKED, progress.part(0.6, 1)),
    )
    _, unit = area_unit(grid)
    areas = _by_position(census.square_metres, matched)
    summary = _scores(counts, matched, details, areas, design, strata, unit)
    pixels = _by_position(census.pixels, matched)
    for at, item in enumerate(summary["classes"]):
        item["in_map"] = at in matched.of_map.values()
        item["reference_pixels"], item["mapped_pixels"] = int(counts[:, at].sum()), int(pixels[at])
        item["hectares"] = areas[at] / unit if grid.crs else None
    _add_outlines(summary, details, int(counts.sum()), tolerance * min(grid.pixel_size))
    _add_entropy(summary, census, details, matched)
    summary |= {
        "map": source.name,
        "reference": reference.name,
        "method": source.notes.get("method"),
        "crs": crs_name(grid.crs) if grid.crs else None,
        "pixel_metres": list(grid.pixel_size) if grid.crs else None,
        "matched_by": matched.by,
        "matched_on_made_up_codes": pairing.made_up and matched.by == "code",
        "reference_pixels": int(counts.sum()),
        "trained_on_pixels": details.left_out["trained"] if "training" in source.notes else None,
        "contested_pixels": details.left_out["contested"],
        "unmapped_pixels": details.left_out["unmapped"],
        "skipped_features": reference.skipped,
        "excluded_by": [mask.name for mask in checks.excluded],
        "zones": _zones(census, checks.zones, matched, unit) if checks.zones else [],
    }
    _announce(summary, progress)
    preview = positions_of(census.preview, matched.of_map)
    return Assessment(summary, matched.classes, preview, census)


def _scores(
    counts: np.ndarray,
    matched: Matched,
    details: Details,
    areas: np.ndarray,
    design: str,
    strata: Strata | None,
    unit: int,
) -> dict[str, Any]:
    """A random sample's scores are weighted by area. Any other's are those of its pixels."""
    sample, reason = None, None
    if design != HAND_PICKED:
        try:
            sample = as_sample(design, strata, np.vstack(details.units), areas)
        except NoIntervals as error:
            reason = str(error)
    rows = counts * (areas / np.maximum(counts.sum(axis=1), 1))[:, None]
    weighted = sample.matrix(len(counts)) if sample else ErrorMatrix(rows / rows.sum())
    scored = weighted if sample else ErrorMatrix(counts)
    summary: dict[str, Any] = scored.summary(matched.classes) | {
        "matrix": counts.tolist(),
        "area_matrix": weighted.counts.tolist(),
        "area_weighted_accuracy": plain(weighted.overall),
        "quantity_disagreement": plain(scored.quantity),
        "allocation_disagreement": plain(scored.allocation),
        "design": "stratified random" if strata else design,
        "no_intervals_because": reason,
        "overall_margin": None,
        "sample": None,
    }
    if sample:
        found = estimates(sample, len(counts), areas.sum() / unit)
        summary["overall_margin"] = found["overall_margin"]
        summary["sample"] = {
            "points": len(np.unique(sample.unit)),
            "labelled_points": len(sample.stratum),
            "strata": len(sample.areas),
            **(strata.facts if strata else {}),
        }
        for item, more in zip(summary["classes"], found["classes"], strict=True):
            item |= more
    return summary


def _by_position(by_code: Any, matched: Matched) -> np.ndarray:
    at = np.array([matched.of_map[code] for code in by_code], int)
    return np.bincount(at, list(by_code.values()), len(matched.classes))


def _tolerance(metres: float | None, pixel: float) -> float:
    pixels = _TOLERANCE if metres is None else metres / pixel + 1e-6
    if pixels > WIDEST + 0.5:
        raise LandfuseError(
            f"An outline tolerance of {metres:g} m is {pixels:,.0f} pixels, and the limit is {WIDEST}. "
            "Set a smaller one."
        )
    return pixels


def _entropy_on(entropy: Raster, class_map: Raster, progress: Progress) -> Raster:
    require_overlap(entropy, class_map.grid, class_map.name)
    values = probe(entropy, progress)
    if len(entropy.bands) != 1 or ((values < 0) | (values > 1)).any():
        raise LandfuseError(
            f'"{entropy.name}" is not one band of values from 0 to 1. Choose the uncertainty that '
            '"Classify" gave with this map.'
        )
    return warp(entropy, class_map.grid, nearest=True)


def _add_outlines(summary: dict[str, Any], details: Details, checked: int, metres: float) -> None:
    counts = np.asarray(details.outlines)
    scores = boundary_f1(counts)
    if counts[1, 0].sum() < max(_FEWEST_OUTLINE * checked, 1) or summary["sample"]:
        scores[:] = np.nan
    for item, score in zip(summary["classes"], scores, strict=True):
        item["boundary_f1"] = plain(score)
    summary["boundary_f1"] = plain(ErrorMatrix.mean(scores))
    summary["boundary_tolerance"] = round(metres, 4)


def _add_entropy(
    summary: dict[str, Any], census: Census, details: Details, matched: Matched
) -> None:
    def median(counts: np.ndarray) -> float | None:
        middle = np.searchsorted(counts.cumsum(), counts.sum() / 2)
        return float(middle + 0.5) / ENTROPY_BINS if counts.any() else None

    by_class = np.zeros((len(matched.classes), ENTROPY_BINS))
    for (cell, code), pixels in census.entropy.items():
        by_class[matched.of_map[code], cell] += pixels
    for item, counts in zip(summary["classes"], by_class, strict=True):
        item["median_entropy"] = median(counts)
    summary["entropy"] = {
        name: {"median": median(counts), "tenths": counts.reshape(10, -1).sum(axis=1).tolist()}
        for name, counts in zip(("right", "wrong"), details.entropy, strict=True)
        if census.entropy
    }


def _zones(census: Census, zones: Zones, matched: Matched, unit: int) -> list[dict[str, Any]]:
    table = np.zeros((len(zones.names), len(matched.classes)))
    for (zone, code), area in census.by_zone.items():
        table[zone, matched.of_map[code]] += area / unit
    return [
        {"name": name, "areas": row} for name, row in zip(zones.names, table.tolist(), strict=True)
    ]


def _announce(summary: dict[str, Any], progress: Progress) -> None:
    margin = summary["overall_margin"]
    reach = (
        f"± {100 * margin:.1f} over the whole map"
        if margin
        else f"of {summary['reference_pixels']:,} pixels"
    )
    progress.info(
        f"Overall accuracy: {summary['overall_accuracy']:.1%} {reach}, where always answering the "
        f"commonest class scores {summary['commonest_class_accuracy']:.1%}."
    )
    if reason := summary["no_intervals_because"]:
        progress.warn(f"There are no intervals. {reason}")
    if seen := summary["trained_on_pixels"]:
        progress.warn(f"{seen:,} checked pixels were used in training, so the scores are too high.")
