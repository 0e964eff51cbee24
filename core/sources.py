"""Inputs as plain data: what the user sees in QGIS, in a form that needs no QGIS to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import LandfuseError

# The fields in which a validation sample carries its design, so that a copy of it does too.
DESIGN_FIELDS = {
    "point": int,
    "lf_stratum": int,
    "lf_area": float,  # of the stratum, in square metres
    "lf_whole": float,  # of the map
    "lf_points": int,  # drawn in all
    "lf_reach": float,  # the share of the map that was far enough from training to be drawn
}


@dataclass(frozen=True)
class RasterSource:
    """A file that GDAL reads, and what the user has set on its layer."""

    path: str
    name: str
    crs: str = ""  # overrides the file's
    # By band number, from 1: further ranges of values that are no data, both ends included.
    extra_no_data: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    # The numbers of the bands whose own no-data value the user has switched off.
    ignored_no_data: frozenset[int] = frozenset()


@dataclass(frozen=True)
class CloudSource:
    """A point-cloud file, a folder of them, or a virtual point cloud."""

    path: Path
    crs: str = ""  # overrides the files'


@dataclass(frozen=True)
class Features:
    """The geometries of a vector layer, and their values in one field."""

    name: str
    crs: str
    geometries: Sequence[bytes]  # WKB, empty for a feature with no geometry
    field_name: str = ""
    values: Sequence[str | float | None] = ()
    value_names: Mapping[str, str] = field(default_factory=dict)  # from the field's drop-down
    design: Mapping[str, Sequence[str | float | None]] = field(default_factory=dict)


def web_map_error(name: str) -> LandfuseError:
    return LandfuseError(
        f'"{name}" is a web map or another layer with no file of pixel values. Use the image '
        'itself, or save the area that you need with "Export > Save As" and choose that file.'
    )
