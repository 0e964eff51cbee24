"""Finding which band is red, which is near infrared, and so on. A role is never guessed."""

import re
from collections.abc import Mapping, Sequence

from ..bands import Band
from ..errors import LandfuseError, listed
from ..raster import Raster
from .sensors import ROLES, SENTINEL_2, Sensor

_BAND_ID = r"(?<![^\W_])b0?(\d{1,2}a?)(?![^\W_])"
_ALIASES = {alias: name for name, role in ROLES.items() for alias in role.aliases}


def find_roles(
    raster: Raster, sensor: Sensor | None = None, chosen: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Return the position of the band for each role that can be told.

    The user's choice comes first, then names, wavelengths, the sensor, and last colour tags, which
    many programs write by default. A band has one role at most.
    """
    bands = raster.bands
    if sensor is None and _is_sentinel_2(bands):
        sensor = SENTINEL_2
    stated = [_by_name(bands, ("file", "layer")), _by_wavelength(bands)]
    fallback = _by_sensor(raster, sensor, any(stated)) if sensor else _by_name(bands, ("colour",))
    roles: dict[str, int] = {}
    for found in (chosen or {}, *stated, fallback):
        for role, at in found.items():
            if role not in roles and at not in roles.values():
                roles[role] = at
    return roles


def _by_name(bands: Sequence[Band], named_by: tuple[str, ...]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for at, band in enumerate(bands):
        if band.named_by not in named_by:
            continue
        words = re.findall(r"[^\W_]+", (band.role or band.name).casefold())
        # Without what is said of every band: "Band 4 (Red, 668 nm)" is "red".
        plain = [w for w in words if not re.fullmatch(r"band|reflectance|nm|b\d+a?|\d{3,}(nm)?", w)]
        plain = plain[1:] if plain and plain[0].isdecimal() else plain
        name = "".join(plain)
        if band.named_by == "layer":  # "flight_red_edge", but not the layer "a" or "b"
            endings = ("".join(words[-2:]), "".join(words[-1:]))
            name = next((end for end in endings if len(end) > 2 and end in _ALIASES), "")
        if name in _ALIASES:
            roles.setdefault(_ALIASES[name], at)
    return roles


def _by_wavelength(bands: Sequence[Band]) -> dict[str, int]:
    roles = {}
    for name, role in ROLES.items():
        low, ideal, high = role.nanometres
        near = [
            (abs(band.wavelength - ideal), at)
            for at, band in enumerate(bands)
            if band.wavelength and low <= band.wavelength <= high
        ]
        if near:
            roles[name] = min(near)[1]
    return roles


def band_in_name(layer: str) -> str:
    """Return the band that a layer is named after, such as "nir" or "B04", or else ""."""
    numbered = re.search(_BAND_ID, layer.casefold())
    roles = _by_name([Band(layer, "layer")], ("layer",))
    return next(iter(roles), numbered[0].upper() if numbered else "")


def _band_id(band: Band) -> str:
    """Return "4" for B4, B04, SR_B4 or T31TEJ_B04_10m."""
    found = re.search(_BAND_ID, band.name.casefold())
    return found[1] if found else ""


def _is_sentinel_2(bands: Sequence[Band]) -> bool:
    """No other common sensor has a band 8A, or pads its bands 2, 3, 4 and 8 with a zero."""
    padded = {_band_id(band) for band in bands if "b0" in band.name.casefold()}
    return "8a" in map(_band_id, bands) or {"2", "3", "4", "8"} <= padded


def _by_sensor(raster: Raster, sensor: Sensor, optional: bool) -> dict[str, int]:
    ids = [_band_id(band) for band in raster.bands]
    if not any(ids):
        layouts = {len(layout.split()): layout.split() for layout in sensor.layouts}
        if len(ids) not in layouts and not optional:
            raise LandfuseError(
                f'"{raster.name}" has {len(ids)} bands, but files of "{sensor.title}" have '
                f"{listed(sorted(layouts)).replace(' and ', ' or ')}. Choose another sensor, or "
                "choose each band under Advanced."
            )
        ids = layouts.get(len(ids), [])
    return {role: ids.index(band) for band, role in sensor.roles.items() if band in ids}
