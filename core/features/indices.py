"""Spectral indices and users' expressions, as bands."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..bands import Band, computed_from, distinct, name_key
from ..engine import probe
from ..errors import LandfuseError, listed
from ..grid import Window
from ..progress import SILENT, Progress
from ..raster import Raster
from .expression import Expression, parse_expressions
from .index_table import INDICES, Index
from .sensors import ROLES

_MOST_REFLECTANCE = 2.0  # clouds and glint pass 1, but not by this much
_NAME_BANDS = "Choose the sensor, or choose each band under Advanced."
_GIVE_SCALE = (
    'Set "Reflectance scale" under Advanced (often 0.0001), and the offset if there is one.'
)


class Formulas(Raster):
    """One band for each formula."""

    def __init__(
        self,
        source: Raster,
        formulas: Sequence[tuple[str, Expression]],
        positions: Mapping[str, int],
        scaling: tuple[float, float] | None = None,
    ) -> None:
        self.name, self.grid = source.name, source.grid
        self._formulas = [formula for _, formula in formulas]
        names = {name for formula in self._formulas for name in formula.names}
        used = sorted({positions[name] for name in names}) or [0]
        self.sources = [source.select(used)]
        self._positions = {name: used.index(positions[name]) for name in names}
        self._scaling = scaling
        dates = {band.date for band in self.sources[0].bands}
        date = dates.pop() if len(dates) == 1 else ""
        self.bands = distinct(
            Band(
                name,
                role=computed_from(source.bands[positions[n]] for n in formula.names),
                date=date,
            )
            for name, formula in formulas
        )

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window)
        if self._scaling:
            scale, offset = self._scaling
            for band, row in zip(self.sources[0].bands, values, strict=True):
                if not band.derived:
                    row += np.float32(offset / scale)
                    row *= np.float32(scale)
        named = {name: values[at] for name, at in self._positions.items()}
        result = np.empty((len(self.bands), *window.shape), np.float32)
        for row, formula in zip(result, self._formulas, strict=True):
            row[:] = formula(named)
        return result


def spectral_indices(
    source: Raster,
    roles: Mapping[str, int],
    wanted: Sequence[Index] = (),
    expressions: str = "",
    scaling: tuple[float, float] | None = None,
    progress: Progress = SILENT,
) -> Raster:
    """Return the wanted indices, then the expressions. With neither, all that the bands allow.

    `scaling` is the scale and offset that turn stored values into reflectance.
    """
    own = parse_expressions(expressions)
    positions = _positions(source, roles)
    for _, formula in own:
        _require_bands(source, f'The expression "{formula.text}"', formula, positions)
    for index in wanted:
        _require_bands(source, index.name.upper(), Expression(index.formula), roles)
    indices = list(wanted) if wanted or own else _possible(source, roles)
    named = {role: source.bands[at].name for role, at in roles.items()}
    if told := [f'"{name}" as {role}' for role, name in named.items() if name_key(name) != role]:
        progress.info(f"Reading the bands {listed(told)}.")
    if tagged := [
        role
        for role, at in roles.items()
        if source.bands[at].named_by == "colour" and named[role] == role
    ]:
        progress.info(
            f"The bands {listed(tagged)} are known only by the file's colour tags. If this is a "
            "colour-infrared image, choose that as the sensor."
        )
    if scaling and abs(scaling[1]) > 1:
        raise LandfuseError(
            f"The reflectance offset is added after the scale, so {scaling[1]:g} is far too large. "
            f"An offset of {scaling[1]:g} in stored values is {scaling[0] * scaling[1]:g}."
        )
    sensitive = [index.name.upper() for index in indices if index.needs_reflectance]
    if sensitive or scaling:
        optical = source.select(sorted(roles.values()) or range(len(source.bands)))
        values = probe(optical, progress)
        if scaling and _is_reflectance(values):
            progress.warn(
                f'"{source.name}" already reads as reflectance, so it is not scaled again.'
            )
            scaling = None
        values = values * scaling[0] + scaling[1] if scaling else values
        if sensitive and not _is_reflectance(values):
            reason = (
                f'{listed(sensitive)} must be computed from reflectance (0 to 1), but "{source.name}"'
                f" has values up to {np.fmax.reduce(values, None, initial=0):,.6g}. {_GIVE_SCALE}"
            )
            if wanted:
                raise LandfuseError(reason)
            progress.warn(f"Left out: {reason}")
            indices = [index for index in indices if not index.needs_reflectance]
    formulas = [(index.name, Expression(index.formula)) for index in indices]
    return Formulas(source, formulas + own, positions, scaling)


def _positions(source: Raster, roles: Mapping[str, int]) -> dict[str, int]:
    """Return the band that each name in a formula stands for."""
    names = {name_key(band.name): at for at, band in enumerate(source.bands)}
    # Where bands have names like B04, "b4" could mean that band or the fourth.
    prefixes = ["band", "band_"] + ([] if any(re.match(r"b\d", name) for name in names) else ["b"])
    numbered = {f"{p}{at + 1}": at for p in prefixes for at in range(len(source.bands))}
    return {**numbered, **names, **roles}


def _possible(source: Raster, roles: Mapping[str, int]) -> list[Index]:
    indices = [index for index in INDICES if set(Expression(index.formula).names) <= set(roles)]
    if not indices:
        raise LandfuseError(
            f'No index can be computed, because "{source.name}" does not say which of its bands '
            f"({listed(band.name for band in source.bands)}) are red, green, near infrared and so "
            f"on. {_NAME_BANDS}"
        )
    return indices


def greenness_index(source: Raster, roles: Mapping[str, int]) -> Index:
    """Return NDVI, or for an image with no near infrared the first index that its bands allow."""
    return next(index for index in _possible(source, roles) if not index.needs_reflectance)


def _require_bands(
    source: Raster, subject: str, formula: Expression, known: Mapping[str, int]
) -> None:
    if missing := [name for name in formula.names if name not in known]:
        remedy = _NAME_BANDS if missing[0] in ROLES else "Put a name with spaces in double quotes."
        raise LandfuseError(
            f'{subject} needs a band called "{missing[0]}", but "{source.name}" has only '
            f"{listed(band.name for band in source.bands)}. {remedy}"
        )


def _is_reflectance(values: np.ndarray) -> bool:
    values = values[~np.isnan(values)]
    whole = np.array_equal(values, np.round(values))
    return not whole and bool(np.quantile(values, 0.98) <= _MOST_REFLECTANCE)
