"""QGIS layers as plain data, with everything that the user has set on them."""

import math
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsPointCloudLayer,
    QgsProcessingFeatureSource,
    QgsRasterLayer,
    QgsVariantUtils,
    QgsVectorLayer,
)

from ..core.errors import LandfuseError, listed
from ..core.progress import Progress
from ..core.sources import DESIGN_FIELDS, CloudSource, Features, RasterSource, web_map_error


def wkt(crs: QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(Qgis.CrsWktVariant.PreferredGdal) if crs.isValid() else ""


def raster_source(layer: QgsRasterLayer, name: str) -> RasterSource:
    if layer.providerType() != "gdal":
        raise web_map_error(name)
    provider, numbers = layer.dataProvider(), range(1, layer.bandCount() + 1)
    return RasterSource(
        layer.source(),
        name,
        wkt(layer.crs()) if layer.crs() != provider.crs() else "",
        {n: [_ends(values) for values in provider.userNoDataValues(n)] for n in numbers},
        frozenset(
            n
            for n in numbers
            if provider.sourceHasNoDataValue(n) and not provider.useSourceNoDataValue(n)
        ),
    )


def cloud_source(layer: QgsPointCloudLayer) -> CloudSource:
    if layer.subsetString():
        raise LandfuseError(
            f'"{layer.name()}" has a filter, and Landfuse reads the whole file. Clear the filter, or '
            "export the filtered points and choose that file."
        )
    changed = layer.crs() != layer.dataProvider().crs()
    return CloudSource(Path(layer.source()), wkt(layer.crs()) if changed else "")


def _ends(values: Any) -> tuple[float, float]:
    low, high = values.min(), values.max()
    return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high


class VectorSource:
    """A snapshot taken on the main thread, with selection, filter and unsaved edits, read later."""

    def __init__(self, source: QgsProcessingFeatureSource, layer: QgsVectorLayer | None) -> None:
        self._source, self._crs, self._fields = source, wkt(source.sourceCrs()), source.fields()
        self.name = source.sourceName()
        self._drop_downs = [
            _value_names(layer.editorWidgetSetup(at)) if layer else {}
            for at in range(len(self._fields))
        ]

    def has(self, field: str) -> bool:
        return self._fields.lookupField(field) >= 0

    def read(self, field: str | None, progress: Progress) -> Features:
        """Return the geometries, and the values of `field` unless that is None."""
        if field == "" and self.has("class") and self.has("notes"):
            field = "class"  # as in a layer that Landfuse made to be labelled
        at = self._fields.lookupField(field) if field else -1
        if field is not None and at < 0:
            lacks = f'has no field "{field}"' if field else "needs a class field"
            raise LandfuseError(
                f'"{self.name}" {lacks}. Choose one of its fields: {listed(self._fields.names())}.'
            )
        columns = {name: self._fields.lookupField(name) for name in DESIGN_FIELDS} if field else {}
        columns = {name: at for name, at in columns.items() if at >= 0}
        columns = columns if set(columns) - {"point"} else {}
        design: dict[str, list[str | float | None]] = {name: [] for name in columns}
        request = QgsFeatureRequest().setSubsetOfAttributes(
            [at, *columns.values()] if field else []
        )
        unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
        geometries, values = [], []
        for feature in self._source.getFeatures(request, unchecked):
            progress.check()
            geometries.append(bytes(feature.geometry().asWkb()))
            values.append(_plain(feature[at]) if field else None)
            for name, column in columns.items():
                design[name].append(_plain(feature[column]))
        names = self._drop_downs[at] if field else {}
        return Features(self.name, self._crs, geometries, field or "", values, names, design)


def _plain(value: Any) -> str | float | None:
    if QgsVariantUtils.isNull(value):
        return None
    return value if isinstance(value, int | float) else str(value)


def _value_names(setup: Any) -> dict[str, str]:
    """Return the text that a value-map drop-down shows for each stored value."""
    entries = setup.config().get("map", []) if setup.type() == "ValueMap" else []
    pairs = [entries] if isinstance(entries, dict) else entries
    return {str(value): str(shown) for pair in pairs for shown, value in pair.items()}
