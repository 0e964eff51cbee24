"""Finding a model's bands in a raster, and checking that their values are on the model's scale."""

import re
from collections.abc import Sequence

import numpy as np

from ..core.bands import Band, name_key
from ..core.engine import probe
from ..core.errors import LandfuseError, listed
from ..core.progress import Progress
from ..core.raster import Raster
from .model_info import TrainedBand

_LIDAR_BANDS = ("height", "intensity", "returns")
# How many times too large or too small values are when the cause is a scale, not a landscape.
_TOO_LARGE, _TOO_SMALL = 5, 8


def match_bands(
    wanted: Sequence[TrainedBand | Band], raster: Raster, needed_by: str, progress: Progress
) -> Raster:
    return raster.select(band_positions(wanted, raster, needed_by, progress))


def band_positions(
    wanted: Sequence[TrainedBand | Band], raster: Raster, needed_by: str, progress: Progress
) -> list[int]:
    """Find the wanted bands by name, or by position where names are absent."""
    have = raster.bands
    position = {name_key(band.name): at for at, band in enumerate(have)}
    found = [position.get(name_key(band.name)) for band in wanted]
    same_count = len(wanted) == len(have)
    # "band_2" of a three-band file need not be "band_2" of a five-band file.
    if None not in found and (
        same_count or all(have[at].named_by != "position" for at in found if at is not None)
    ):
        return [at for at in found if at is not None]
    if same_count and all(
        at == here or (at is None and (band.nameless or have[here].nameless))
        for here, (band, at) in enumerate(zip(wanted, found, strict=True))
    ):
        progress.warn(
            f'The bands of "{raster.name}" cannot all be matched by name, so they are taken in '
            f"order as {listed(band.name for band in wanted)}."
        )
        return list(range(len(have)))
    missing = [band for band, at in zip(wanted, found, strict=True) if at is None]
    if not missing or all(band.nameless for band in missing):
        raise LandfuseError(
            f"{needed_by} needs {len(wanted)} bands ({listed(b.name for b in wanted)}), some of "
            f'which have no names of their own, but "{raster.name}" has {len(have)} '
            f"({listed(b.name for b in have)}). Choose the same bands, in the same order, with "
            '"Stack bands".'
        )
    source = 'the output of "LiDAR to raster"' if missing[0].name in _LIDAR_BANDS else "it"
    names = listed(f'"{band.name}"' for band in missing)
    raise LandfuseError(
        f"{needed_by} needs {'a band' if len(missing) == 1 else 'bands'} called {names}, but "
        f'"{raster.name}" has only {listed(band.name for band in have)}. Add {source} with '
        '"Stack bands".'
    )


def describe_bands(bands: Sequence[Band], values: np.ndarray) -> tuple[TrainedBand, ...]:
    """Return what a model records of (band, pixel) values."""
    described = []
    for band, row in zip(bands, values, strict=True):
        known = row[~np.isnan(row)].astype(np.float64)
        ends = np.quantile(known, (0, 0.01, 0.5, 1)).tolist() if known.size else []
        described.append(TrainedBand(band.name, band.nameless, *ends))
    return tuple(described)


def off_scale(trained: Sequence[TrainedBand], values: np.ndarray) -> str:
    """Describe the first band of (band, pixel) values that is plainly on another scale, if any.

    A scene that is merely different (all water, or with no trees) must pass.
    """
    faint, compared = [], 0
    for band, row in zip(trained, values, strict=True):
        known = row[~np.isnan(row)]
        # These are always metres, shares or counts: a taller forest is no change of scale.
        if re.match(
            "(height|canopy|cover|slope|density|returns|void)(_|$)|layer_[0-9.]+_", band.name
        ):
            continue
        if not known.size or None in (band.minimum, band.low, band.median, band.maximum):
            continue
        minimum, low, median, maximum = np.array(
            [band.minimum, band.low, band.median, band.maximum]
        )
        finding = (
            f'"{band.name}" runs from {known.min():,.5g} to {known.max():,.5g}, but in training it '
            f"ran from {minimum:,.5g} to {maximum:,.5g}"
        )
        largest = max(abs(minimum), abs(maximum))
        if largest and np.quantile(np.abs(known), 0.75) > _TOO_LARGE * largest:
            return finding
        top = np.abs(known).max()
        if top and top * _TOO_SMALL < median:
            if top < low:
                return finding
            faint.append(finding)
        compared += 1
    return faint[0] if len(faint) > max(compared / 2, 1) else ""


def refuse_other_scale(
    trained: Sequence[TrainedBand], raster: Raster, way_out: str, progress: Progress
) -> None:
    if finding := off_scale(trained, probe(raster, progress)):
        raise LandfuseError(
            f'In "{raster.name}", the band {finding}. The model cannot read values on another '
            f"scale. Use imagery that is scaled like the training imagery, or {way_out}."
        )
