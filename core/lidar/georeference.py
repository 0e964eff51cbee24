"""The coordinate system and height unit that a LAS file declares, read with GDAL alone."""

import struct
import uuid
from functools import lru_cache

import laspy
import numpy as np
from osgeo import gdal, osr

from ..crs import spatial_reference
from ..errors import LandfuseError
from ..gdal_errors import gdal_errors

_WKT, _KEYS, _DOUBLES, _TEXTS = 2112, 34735, 34736, 34737
_MODEL_TYPE, _PROJECTED_CRS, _LINEAR_UNIT = 1024, 3072, 3076
_VERTICAL_CRS, _VERTICAL_UNIT = 4096, 4099
_USER_DEFINED = 32767
_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


def declared_georeference(header: laspy.LasHeader) -> tuple[str, float | None]:
    """Return the horizontal CRS or "", and the metres in a unit of height if that is stated."""
    records = {
        record.record_id: record.record_data_bytes()
        for record in [*header.vlrs, *(header.evlrs or [])]
        if record.user_id == "LASF_Projection"
    }
    return _declared(tuple(records.items()), bool(header.global_encoding.wkt))


@lru_cache(maxsize=16)  # the tiles of a survey all have the same records
def _declared(items: tuple[tuple[int, bytes], ...], wkt_rules: bool) -> tuple[str, float | None]:
    records = dict(items)
    # The header says which kind of record rules. The other counts only if that one is unusable.
    readers = (_from_wkt, _from_keys) if wkt_rules else (_from_keys, _from_wkt)
    z_unit = None
    for read in readers:
        try:
            with gdal_errors("Unusable record"):
                reference, unit = read(records)
        except LandfuseError:
            continue
        z_unit = z_unit or unit
        if reference is not None and (reference.IsProjected() or reference.IsGeographic()):
            return spatial_reference(reference.ExportToWkt()).ExportToWkt(), z_unit
    return "", z_unit


def _from_wkt(records: dict[int, bytes]) -> tuple[osr.SpatialReference | None, float | None]:
    reference = osr.SpatialReference()
    reference.ImportFromWkt(
        records.get(_WKT, b"").strip(b"\0").partition(b"\0")[0].decode("utf-8", "replace")
    )
    return reference, reference.GetTargetLinearUnits("VERT_CS") if reference.IsCompound() else None


def _from_keys(records: dict[int, bytes]) -> tuple[osr.SpatialReference | None, float | None]:
    directory = records.get(_KEYS, b"")
    entries = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)[1:].tolist()
    values = {key: value for key, location, _, value in entries if location == 0}
    z_unit = _UNITS.get(values.get(_VERTICAL_UNIT, 0)) or _vertical_unit(values.get(_VERTICAL_CRS))
    horizontal = [entry for entry in entries if 0 < entry[0] < _VERTICAL_CRS]
    if not 9001 <= values.get(_LINEAR_UNIT, 9001) <= 9999 and values[_LINEAR_UNIT] != _USER_DEFINED:
        horizontal = [entry for entry in horizontal if entry[0] != _LINEAR_UNIT]
    if _PROJECTED_CRS in values and _MODEL_TYPE not in values:
        horizontal.append([_MODEL_TYPE, 0, 1, 1])
    if not horizontal:
        return None, z_unit
    path = f"/vsimem/landfuse-{uuid.uuid4().hex}.tif"
    gdal.FileFromMemBuffer(path, _tiff_with(sorted(horizontal), records))
    try:
        with gdal.Open(path) as dataset:
            reference = dataset.GetSpatialRef()
    finally:
        gdal.Unlink(path)
    unit = _UNITS.get(values.get(_LINEAR_UNIT, 0))
    if reference is not None and unit and reference.IsProjected() and _contradicts(reference, unit):
        # With the code left in, QGIS would believe the code and not the unit.
        plain = osr.SpatialReference()
        plain.ImportFromProj4(reference.ExportToProj4())
        plain.CopyGeogCSFrom(reference)
        plain.SetProjCS(f"{reference.GetName()} ({reference.GetLinearUnitsName()})")
        reference = plain
    return reference, z_unit


def _contradicts(reference: osr.SpatialReference, unit: float) -> bool:
    code = reference.GetAuthorityCode(None)
    return bool(code) and abs(spatial_reference(f"EPSG:{code}").GetLinearUnits() / unit - 1) > 1e-7


def _vertical_unit(code: int | None) -> float | None:
    reference = osr.SpatialReference()
    with osr.ExceptionMgr(useExceptions=False):
        known = code and reference.ImportFromEPSG(code) == 0 and reference.IsVertical()
    return reference.GetTargetLinearUnits("VERT_CS") if known else None


def _tiff_with(keys: list[list[int]], records: dict[int, bytes]) -> bytes:
    """Return a TIFF of one pixel that holds these GeoTIFF keys, so that GDAL can read them."""
    short, text, double = 3, 2, 12
    # Width, height, bits, photometric meaning, offset of the pixel, and its length.
    image = {256: 1, 257: 1, 258: 8, 262: 1, 273: 8, 279: 1}
    tags = [(tag, short, 1, value) for tag, value in image.items()]
    body = b"\0\0"
    for tag, kind, size, data in (
        (_KEYS, short, 2, np.array([[1, 1, 0, len(keys)], *keys], "<u2").tobytes()),
        (_DOUBLES, double, 8, records.get(_DOUBLES, b"").ljust(8, b"\0")),
        (_TEXTS, text, 1, records.get(_TEXTS, b"").replace(b"\0", b"|").ljust(7) + b"\0"),
    ):
        tags.append((tag, kind, len(data) // size, 8 + len(body)))
        body += data + b"\0" * (len(data) % 2)
    table = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    start = struct.pack("<2sHI", b"II", 42, 8 + len(body))
    return start + body + struct.pack("<H", len(tags)) + table + b"\0\0\0\0"
