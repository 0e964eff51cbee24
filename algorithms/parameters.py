"""Short ways to declare a tool's parameters and outputs."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from qgis import core
from qgis.core import Qgis
from qgis.PyQt.QtCore import QStandardPaths

from .translate import tr

Parameter: TypeAlias = core.QgsProcessingParameterDefinition
_Source = Qgis.ProcessingSourceType
_Number = Qgis.ProcessingNumberParameterType


def _helped(parameter: Parameter, about: str) -> Parameter:
    parameter.setDescription(tr(parameter.description()))
    parameter.setHelp(tr(about))
    return parameter


def advanced(*parameters: Parameter) -> Sequence[Parameter]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return parameters


def raster(name: str, label: str, about: str, optional: bool = False) -> Parameter:
    return _helped(core.QgsProcessingParameterRasterLayer(name, label, optional=optional), about)


def rasters(name: str, label: str, about: str, optional: bool = False) -> Parameter:
    layers = core.QgsProcessingParameterMultipleLayers(name, label, _Source.Raster, None, optional)
    return _helped(layers, about)


def clouds(name: str, label: str, about: str, optional: bool = False) -> Parameter:
    """Files and not layers: QGIS cannot open many valid clouds, and writes an index beside others."""
    files = core.QgsProcessingParameterMultipleLayers(name, label, _Source.File, None, optional)
    return _helped(files, about)


def cloud_layers(name: str, label: str, about: str) -> Parameter:
    layers = core.QgsProcessingParameterMultipleLayers(name, label, _Source.PointCloud, None, True)
    return _helped(layers, about)


def features(name: str, label: str, about: str, polygons: bool = False) -> Parameter:
    kinds = [_Source.VectorPolygon if polygons else _Source.VectorAnyGeometry]
    return _helped(core.QgsProcessingParameterFeatureSource(name, label, kinds, None, True), about)


def field(name: str, label: str, about: str, of: str) -> Parameter:
    return _helped(core.QgsProcessingParameterField(name, label, None, of, optional=True), about)


def band(name: str, label: str, about: str, of: str) -> Parameter:
    return _helped(core.QgsProcessingParameterBand(name, label, None, of, optional=True), about)


def model(name: str, label: str, about: str, optional: bool = False) -> Parameter:
    kinds = "ONNX models (*.onnx)"
    return _helped(
        core.QgsProcessingParameterFile(name, label, optional=optional, fileFilter=kinds), about
    )


def file(name: str, label: str, about: str, optional: bool = True) -> Parameter:
    anything = "All files (*)"  # QGIS's own default wants a dot in the name
    return _helped(
        core.QgsProcessingParameterFile(name, label, optional=optional, fileFilter=anything), about
    )


def folder(name: str, label: str, about: str) -> Parameter:
    behaviour = Qgis.ProcessingFileParameterBehavior.Folder
    return _helped(core.QgsProcessingParameterFile(name, label, behaviour, optional=True), about)


def crs(name: str, label: str, about: str) -> Parameter:
    return _helped(core.QgsProcessingParameterCrs(name, label, optional=True), about)


def text(
    name: str, label: str, about: str, lines: bool = False, optional: bool = True
) -> Parameter:
    return _helped(core.QgsProcessingParameterString(name, label, None, lines, optional), about)


def extent(name: str, label: str, about: str) -> Parameter:
    return _helped(core.QgsProcessingParameterExtent(name, label, optional=True), about)


def switch(name: str, label: str, about: str, default: bool = False) -> Parameter:
    return _helped(core.QgsProcessingParameterBoolean(name, label, default), about)


def choice(
    name: str,
    label: str,
    about: str,
    options: Sequence[str],
    default: Any = None,
    many: bool = False,
) -> Parameter:
    optional = default is None
    return _helped(
        core.QgsProcessingParameterEnum(name, label, [*map(tr, options)], many, default, optional),
        about,
    )


def whole(
    name: str, label: str, about: str, low: int, high: int, default: int | None = None
) -> Parameter:
    optional = default is None
    return _helped(
        core.QgsProcessingParameterNumber(
            name, label, _Number.Integer, default, optional, low, high
        ),
        about,
    )


def number(
    name: str, label: str, about: str, low: float, high: float, default: float | None = None
) -> Parameter:
    optional = default is None
    return _helped(
        core.QgsProcessingParameterNumber(
            name, label, _Number.Double, default, optional, low, high
        ),
        about,
    )


def seed() -> Parameter:
    about = "The same inputs and seed give the same result."
    return whole("SEED", "Random seed", about, 0, 2**31 - 1, 0)


def resolution(about: str) -> Parameter:
    return number("RESOLUTION", "Cell size in metres", about, 0, 100_000)


def reflectance() -> list[Parameter]:
    return [
        number("SCALE", "Reflectance scale", "Reflectance is value × scale + offset.", 0, 1000),
        number("OFFSET", "Reflectance offset", "For Sentinel-2 since 2022, −0.1.", -1000, 1000),
    ]


def raster_output(
    name: str, label: str, about: str, optional: bool = False, by_default: bool = False
) -> Parameter:
    destination = core.QgsProcessingParameterRasterDestination(
        name, label, None, optional, by_default or not optional
    )
    return _helped(destination, about)


def file_output(
    name: str, label: str, about: str, kind: str, optional: bool = False, by_default: bool = True
) -> Parameter:
    kinds = ";;".join(f"{ending.upper()} files (*.{ending})" for ending in kind.split())
    return _helped(
        core.QgsProcessingParameterFileDestination(name, label, kinds, None, optional, by_default),
        about,
    )


def page_output(name: str, label: str, optional: bool = False) -> Parameter:
    return file_output(name, label, "One page that needs no other file.", "html", optional)


def json_output() -> Parameter:
    return file_output("OUTPUT_JSON", "Figures as JSON", "For scripts.", "json", True, False)


def vector_output(
    name: str, label: str, about: str, shape: str, optional: bool = False, by_default: bool = False
) -> Parameter:
    """`shape` is "Point" or "Polygon"."""
    destination = core.QgsProcessingParameterVectorDestination(
        name, label, _Source[f"Vector{shape}"], None, optional, by_default or not optional
    )
    return _helped(destination, about)


def labels_output(label: str, about: str, shape: str) -> Parameter:
    """The dialog offers a lasting file: hours of labelling must not go when QGIS closes."""
    destination = vector_output("OUTPUT", label, about, shape)
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    folders = core.QgsProject.instance().homePath(), documents, Path.home()
    folder = next((Path(name) for name in folders if name and Path(name).is_dir()), Path())
    paths = (folder / f"{tr(label)}{f' {number}' * (number > 1)}.gpkg" for number in count(1))
    destination.setGuiDefaultValueOverride(
        str(next(path for path in paths if not os.path.lexists(path)))
    )
    return destination


def folder_output(name: str, label: str, about: str, optional: bool = False) -> Parameter:
    destination = core.QgsProcessingParameterFolderDestination(
        name, label, None, optional, not optional
    )
    return _helped(destination, about)


def score_output(name: str, label: str) -> core.QgsProcessingOutputNumber:
    return core.QgsProcessingOutputNumber(name, tr(label))
