"""Writing a small vector layer as a GeoPackage."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr

from .crs import spatial_reference
from .errors import LandfuseError
from .gdal_errors import gdal_errors

_TYPES = {int: ogr.OFTInteger64, float: ogr.OFTReal, str: ogr.OFTString}
_SHAPES = {"Point": ogr.wkbPoint, "Polygon": ogr.wkbPolygon, "MultiPolygon": ogr.wkbMultiPolygon}


@dataclass(frozen=True)
class Layer:
    shape: str  # "Point", "Polygon" or "MultiPolygon"
    crs: str
    fields: Mapping[str, type]
    rows: Sequence[Sequence[Any]] = ()  # each a geometry as WKT, then a value for each field
    about: str = ""


def point(x: Any, y: Any) -> str:
    return f"POINT ({float(x)!r} {float(y)!r})"


def write_layer(path: Path, layer: Layer, style: str = "") -> None:
    """`style` is the text of a QML file, with which QGIS will open the layer."""
    with (
        gdal_errors(f'"{path.name}" could not be written', "Check that the disk has room."),
        gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown) as dataset,
    ):
        reference = spatial_reference(layer.crs) if layer.crs else None
        options = [f"DESCRIPTION={layer.about}"]
        target = dataset.CreateLayer(path.stem, reference, _SHAPES[layer.shape], options)
        _fill(target, layer.fields, layer.rows)
        if style:
            record = {
                **{"f_table_catalog": "", "f_table_schema": "", "f_table_name": target.GetName()},
                **{"f_geometry_column": "geom", "styleName": "Landfuse", "styleQML": style},
                **{"styleSLD": "", "useAsDefault": 1, "description": "", "owner": "", "ui": ""},
                "update_time": "",
            }
            styles = dataset.CreateLayer("layer_styles", None, ogr.wkbNone, ["FID=id"])
            _fill(styles, {k: type(v) for k, v in record.items()}, [("", *record.values())])


def _fill(target: ogr.Layer, fields: Mapping[str, type], rows: Iterable[Sequence[Any]]) -> None:
    for name, kind in fields.items():
        target.CreateField(ogr.FieldDefn(name, _TYPES[kind]))
    target.StartTransaction()
    for shape, *values in rows:
        feature = ogr.Feature(target.GetLayerDefn())
        if shape:
            feature.SetGeometry(ogr.CreateGeometryFromWkt(shape))
        for (name, kind), value in zip(fields.items(), values, strict=True):
            if value is not None:
                feature[name] = kind(value)
        target.CreateFeature(feature)
    target.CommitTransaction()


def refuse_to_replace_labels(path: Path) -> None:
    """Labelling takes hours, and cannot be done again by running a tool."""
    filled = []
    with (
        suppress(LandfuseError),
        gdal_errors(""),
        gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset,
    ):
        for layer in dataset:
            names = {field.name for field in layer.schema}
            if {"lf_stratum", "class"} <= names:
                layer.SetAttributeFilter("class IS NOT NULL")
            if "styleQML" not in names and layer.GetFeatureCount():
                filled.append(layer.GetName())
    if filled:
        raise LandfuseError(
            f'"{path}" exists, and its layer "{filled[0]}" may hold labels of yours. Choose a new name.'
        )
