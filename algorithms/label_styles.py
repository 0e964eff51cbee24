"""Styles that are saved inside a vector output, so that it opens ready to work in."""

from collections.abc import Mapping, Sequence

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsEditorWidgetSetup,
    QgsFieldConstraints,
    QgsPalLayerSettings,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ..core.classes import LandClass

_TYPES = {int: "long", float: "double", str: "string"}
_UNLABELLED = "#ffe600"


def labelling_style(
    shape: str, fields: Mapping[str, type], classes: Sequence[LandClass], hidden: Sequence[str] = ()
) -> str:
    """Return QML for a layer with these fields, of which "class" is chosen from `classes`."""
    layer, values = _scratch(shape, fields), {}
    for item in classes:
        values[item.label] = item.label if fields["class"] is str else item.code
    at = layer.fields().lookupField
    choices = [{shown: value} for shown, value in values.items()]
    layer.setEditorWidgetSetup(at("class"), QgsEditorWidgetSetup("ValueMap", {"map": choices}))
    table, form = layer.attributeTableConfig(), layer.editFormConfig()
    table.update(layer.fields())
    for name in ("fid", *hidden):
        layer.setEditorWidgetSetup(at(name), QgsEditorWidgetSetup("Hidden", {}))
        table.setColumnHidden(at(name), True)
    if shape == "Point":
        form.setReadOnly(at("point"))
        layer.setDisplayExpression("point")
        # QGIS would fill the selected ring, and hide the very pixel that is to be judged.
        selected, ring = layer.selectionProperties(), _symbol(layer, "#00e5ff")
        ring.setSize(7)
        selected.setSelectionRenderingMode(Qgis.SelectionRenderingMode.CustomSymbol)
        selected.setSelectionSymbol(ring)
    else:
        form.setReuseLastValue(at("class"), True)
        layer.setFieldConstraint(at("class"), QgsFieldConstraints.Constraint.ConstraintNotNull)
    layer.setAttributeTableConfig(table)
    layer.setEditFormConfig(form)
    categories = [
        QgsRendererCategory(values[item.label], _symbol(layer, item.colour), item.label)
        for item in classes
    ]
    categories.append(QgsRendererCategory(None, _symbol(layer, _UNLABELLED), "Not labelled yet"))
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
    return _qml(layer)


def marker_style(fields: Mapping[str, type], colour: str) -> str:
    """Return QML for points that are numbered by their field "rank"."""
    layer, numbers = _scratch("Point", fields), QgsPalLayerSettings()
    layer.renderer().setSymbol(_symbol(layer, colour))
    text = numbers.format()
    text.buffer().setEnabled(True)
    numbers.fieldName, numbers.dist = "rank", 2
    numbers.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(numbers))
    layer.setLabelsEnabled(True)
    return _qml(layer)


def _scratch(shape: str, fields: Mapping[str, type]) -> QgsVectorLayer:
    columns = (f"field={name}:{_TYPES[kind]}" for name, kind in {"fid": int, **fields}.items())
    return QgsVectorLayer(f"{shape}?{'&'.join(columns)}", "", "memory")


def _qml(layer: QgsVectorLayer) -> str:
    document = QDomDocument()
    layer.exportNamedStyle(document)
    return document.toString()


def _symbol(layer: QgsVectorLayer, colour: str) -> QgsSymbol:
    """The image must show through: a ring round a point, and a light fill in a polygon."""
    symbol, fill = QgsSymbol.defaultSymbol(layer.geometryType()), QColor(colour)
    is_point = layer.geometryType() == Qgis.GeometryType.Point
    fill.setAlpha(0 if is_point else 110)
    symbol.setColor(fill)
    symbol.symbolLayer(0).setStrokeColor(QColor(colour))
    symbol.symbolLayer(0).setStrokeWidth(0.6)
    if is_point:
        symbol.setSize(4)
    return symbol
