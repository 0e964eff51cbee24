"""Applying a model to a raster, and writing its map with what tells how far to trust it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import LandfuseError
from ..core.geotiff import GeoTiff, write_geotiffs
from ..core.labels.footprint import lying_on
from ..core.progress import SILENT, Progress
from ..core.raster import Raster
from ..core.remembered import Remembered
from ..core.stack import Stack
from ..core.warp import warp
from .band_match import match_bands, refuse_other_scale
from .model_file import Model
from .novelty import Familiar, Novelty
from .predict import Options, predict

_NOVELTY_PIXELS = 40_000  # from which the share of unfamiliar ground is estimated
_WORRYING = 0.2


@dataclass(frozen=True)
class MapFiles:
    classes: Path
    probabilities: Path | None = None
    uncertainty: Path | None = None
    novelty: Path | None = None


def classify(
    raster: Raster, model: Model, files: MapFiles, options: Options, progress: Progress = SILENT
) -> float | None:
    """Write the files. Return the share of the scene that is unlike anything in training."""
    info = model.info
    try:
        source = match_bands(info.bands, raster, "The model", progress)
    except LandfuseError as error:
        hint = ' Or give the model and the raw inputs to "Map land cover", which makes its bands.'
        raise LandfuseError(f"{error}{hint * bool(info.recipe)}") from None
    if options.check_scale:
        way_out = "if the values are right, switch this check off under Advanced"
        refuse_other_scale(info.bands, source, way_out, progress)
    if files.novelty and not info.familiar:
        raise LandfuseError(
            f'"{model.path.name}" holds no examples of its training, so there can be no map of '
            "unfamiliar ground. Train it again with Landfuse, or leave that output unset."
        )
    notes: dict[str, Any] = {"method": info.method}
    if not model.conventions:
        notes["training"] = lying_on(source, info.footprints)
    count = len(info.legend.classes)
    outputs = [
        GeoTiff(path, slice(start, stop), viewed=stop == start + 1)
        for path, start, stop in (
            (files.probabilities, 1, count + 1),
            (files.uncertainty, count + 1, count + 2),
        )
        if path
    ]
    # A U-Net's tiles are too large to keep, and reading them twice is little beside its work.
    source = Remembered(source) if info.familiar and not info.halo else source
    result: Raster = predict(source, model, bool(outputs), options, progress)
    outputs.insert(0, GeoTiff(files.classes, slice(0, 1), info.legend, notes))
    if not info.familiar:
        write_geotiffs(result, outputs, progress)
        return None
    every = 1 if files.novelty else math.ceil(math.sqrt(result.pixels / _NOVELTY_PIXELS))
    familiar = Familiar.restored(info.familiar, len(info.bands))
    novelty = Novelty(warp(source, result.grid), familiar, every)
    outputs += [GeoTiff(files.novelty, slice(-1, None), viewed=True)] if files.novelty else []
    strange, measured = write_geotiffs(
        Stack([result, novelty], result.bands + novelty.bands),
        outputs,
        progress,
        lambda values: np.array([np.count_nonzero(values[-1] > limit) for limit in (1, -1)]),
    )
    if not measured:
        return None
    share = float(strange / measured)
    said = f"{share:.1%} of the scene is unlike anything in training."
    if share < _WORRYING:
        progress.info(said)
    else:
        progress.warn(
            f"{said} The map is a guess there. The cause may be another season or sensor, or a cover "
            "type with no labels. Add labels from such places, and train again."
        )
    return share
