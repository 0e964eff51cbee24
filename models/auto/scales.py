"""Checking that each raw image is on the scale of the others, and of the model's training."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...core.engine import probe
from ...core.errors import LandfuseError
from ...core.progress import Progress
from ...core.raster import Raster
from ..band_match import band_positions, describe_bands, off_scale
from .imagery import Imagery
from .recipe import Recipe

_OTHER_UNIT = 50  # times brighter or darker in every band, which no landscape is
_KEPT_VALUES = 2_000_000
_WAY_OUT = "Scale it alike or, if the values are right, switch this check off under Advanced."


def measure_ranges(imagery: Imagery, check: bool, progress: Progress) -> list[dict[str, Any]]:
    """Return what a recipe records of the raw bands."""
    ranges: list[dict[str, Any]] = []
    for tiles in imagery.layers:
        seen = {t: v for t in tiles if (v := _some(t, len(tiles), progress)).size}
        levels = np.array([np.median(np.nan_to_num(np.abs(v)), axis=1) for v in seen.values()])
        for tile, level in zip(seen, levels, strict=True):
            usual = np.quantile(levels, 0.5, axis=0, method="lower")
            brighter, darker = level > _OTHER_UNIT * usual, usual > _OTHER_UNIT * level
            if check and len(level) > 1 and usual.all() and (brighter.all() or darker.all()):
                raise LandfuseError(
                    f'"{tile.name}" is on another scale than the other tiles: its first band is about '
                    f"{level[0]:.4g}, and theirs {usual[0]:.4g}. {_WAY_OUT}"
                )
        values = np.hstack([np.zeros((len(tiles[0].bands), 0)), *seen.values()])
        means = np.nansum(values, axis=1) / max(values.shape[1], 1)
        for band, mean in zip(describe_bands(tiles[0].bands, values), means.tolist(), strict=True):
            ranges.append(asdict(band) | {"mean": mean})
    return ranges


def for_these_images(recipe: Recipe, imagery: Imagery, progress: Progress) -> Recipe:
    """An offset belongs to the image that it was measured on, which is known by its bands' means."""
    if not recipe.shifts:
        return recipe
    ranges = measure_ranges(imagery, False, progress)
    positions = band_positions(recipe.bands, imagery.first, "The model", progress.quiet())
    shifts = [
        shift if math.isclose(ranges[at]["mean"], band["mean"], rel_tol=1e-7) else [0.0, 0.0]
        for at, band, shift in zip(positions, recipe.ranges, recipe.shifts, strict=True)
    ]
    return replace(recipe, shifts=shifts if np.any(shifts) else [])


def refuse_other_scales(imagery: Imagery, recipe: Recipe, progress: Progress) -> None:
    positions = band_positions(recipe.bands, imagery.first, "The model", progress.quiet())
    trained, start = dict(zip(positions, recipe.trained, strict=False)), 0
    for tiles in imagery.layers:
        used = [at for at in range(len(tiles[0].bands)) if start + at in trained]
        for tile in tiles if used else ():
            values = _some(tile, len(tiles), progress)[used]
            if finding := off_scale([trained[start + at] for at in used], values):
                raise LandfuseError(
                    f'In "{tile.name}", the band {finding}. The model cannot read values on another '
                    f"scale. {_WAY_OUT}"
                )
        start += len(tiles[0].bands)


def _some(tile: Raster, tiles: int, progress: Progress) -> np.ndarray:
    values = probe(tile, progress)
    return values[:, :: max(values.size * tiles // _KEPT_VALUES, 1) | 1]
