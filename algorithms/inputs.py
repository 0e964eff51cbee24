"""A tool's parameters, resolved once on the main thread into values that any thread can use."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsExpressionContext,
    QgsGeometry,
    QgsMapLayer,
    QgsPointCloudLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVariantUtils,
)

from ..core.errors import LandfuseError
from ..core.progress import Progress
from ..core.sources import CloudSource, Features, RasterSource
from .layers import VectorSource, cloud_source, raster_source, wkt
from .parameters import Parameter

if TYPE_CHECKING:
    from ..core.labels.shapes import Shapes
    from ..core.raster_file import RasterFile


class Inputs:
    """Look a value up by its parameter's name. One that is not set is None."""

    def __init__(
        self,
        tool: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self._tool, self._context = tool, context
        self._parameters = {name: _evaluated(value, context) for name, value in parameters.items()}
        self.scratch = Path(QgsProcessingUtils.tempFolder(context))
        self.project_crs = wkt(context.project().crs()) if context.project() else ""
        self._read: list[Path] = []
        self._note_workflow_inputs()
        self._values = {item.name(): self._resolve(item) for item in tool.parameterDefinitions()}
        self.destinations: dict[str, Path] = {
            item.name(): self[item.name()]
            for item in tool.destinationParameterDefinitions()
            if self[item.name()]
        }
        self._protect(self._read)
        written = [path.resolve() for path in self.destinations.values()]
        if twice := [path for path in written if written.count(path) > 1]:
            raise LandfuseError(f'"{twice[0]}" is given for two outputs. Give each its own name.')
        del self._tool, self._parameters, self._context

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def raster(self, name: str) -> "RasterFile":
        return self.open(self[name])

    def optional_raster(self, name: str) -> "RasterFile | None":
        return self[name] and self.open(self[name])

    def rasters(self, name: str) -> "list[RasterFile]":
        return [self.open(source) for source in self[name] or ()]

    def shapes(self, name: str, progress: Progress) -> "Shapes | None":
        from ..core.labels.shapes import Shapes

        value = self[name]
        return value and Shapes(
            value.read(None, progress) if isinstance(value, VectorSource) else value
        )

    def open(self, source: RasterSource) -> "RasterFile":
        from ..core.raster_file import RasterFile

        raster = RasterFile(source)
        self._protect(map(Path, raster.files))  # such as the tiles behind a virtual raster
        return raster

    def _resolve(self, item: Parameter) -> Any:
        tool, name = self._tool, item.name()
        at = (self._parameters, name, self._context)
        value = self._parameters.get(name)
        if _is_unset(value) and _is_unset(value := item.defaultValue()):
            if not item.checkValueIsAcceptable(None):
                raise LandfuseError(f'"{item.description()}" is not set. Choose a value for it.')
            return None
        match item.type():
            case "raster":
                return self._rasters(value, item)[0]
            case "multilayer" if item.layerType().name in ("File", "PointCloud"):
                return [self._cloud(one) for one in _flat([value])]
            case "multilayer":
                return [source for one in _flat([value]) for source in self._rasters(one, item)]
            case "source":
                source = tool.parameterAsSource(*at)
                if isinstance(value, QgsProcessingFeatureSourceDefinition):  # such as a selection
                    value = _evaluated(value.source, self._context)
                layer = tool.parameterAsVectorLayer({name: value}, name, self._context)
                if source is None:
                    raise LandfuseError(
                        f'"{value}" cannot be opened as a vector layer. Check the file.'
                    )
                if layer:
                    self._note(layer)
                return VectorSource(source, layer)
            case "file":
                return self._file(tool.parameterAsFile(*at))
            case "rasterDestination":
                return ((path := tool.parameterAsOutputLayer(*at)) and _as_geotiff(path)) or None
            case "vectorDestination":
                return ((path := tool.parameterAsOutputLayer(*at)) and _as_geopackage(path)) or None
            case "fileDestination":
                if not (path := tool.parameterAsFileOutput(*at)):
                    return None
                return Path(path if Path(path).suffix else f"{path}.{item.defaultFileExtension()}")
            case "folderDestination":
                return Path(path) if (path := tool.parameterAsFileOutput(*at)) else None
            case "crs":
                crs = wkt(tool.parameterAsCrs(*at))
                if not crs and isinstance(value, str):
                    raise LandfuseError(
                        f'QGIS knows no coordinate system "{value}". Give one such as EPSG:2154.'
                    )
                return crs
            case "extent":
                area = QgsGeometry.fromRect(tool.parameterAsExtent(*at)).densifyByCount(8)
                return Features(
                    item.description(), wkt(tool.parameterAsExtentCrs(*at)), [bytes(area.asWkb())]
                )
            case "enum":
                return (tool.parameterAsEnums if item.allowMultiple() else tool.parameterAsEnum)(
                    *at
                )
            case "boolean":
                return tool.parameterAsBoolean(*at)
            case "band":
                return max(tool.parameterAsInt(*at), 0) or None
            case "number":
                whole = item.dataType().name == "Integer"
                return (tool.parameterAsInt if whole else tool.parameterAsDouble)(*at)
        return tool.parameterAsString(*at)

    def _rasters(self, value: Any, item: Parameter) -> list[RasterSource]:
        """Return the raster that a value names. An expression may name several."""
        if isinstance(value, str) and Path(value).is_file() and not self._loaded(value):
            # To make a layer, QGIS would compute statistics and save them beside the file.
            path = self._file(value)
            return [RasterSource(str(path.absolute()), self._shown(path, path.stem, item))]
        layers = self._tool.parameterAsLayerList({item.name(): value}, item.name(), self._context)
        if not layers or not all(isinstance(layer, QgsRasterLayer) for layer in layers):
            raise LandfuseError(
                f'"{value}" cannot be opened as a raster. Check that the file is there and whole.'
            )
        return [
            raster_source(one, self._shown(self._note(one), one.name(), item)) for one in layers
        ]

    def _loaded(self, text: str) -> QgsMapLayer | None:
        return QgsProcessingUtils.mapLayerFromString(text, self._context, False)

    def _shown(self, path: Path, name: str, item: Parameter) -> str:
        """A temporary file's name, such as OUTPUT, would tell the user nothing."""
        return item.description() if name == path.stem and self.scratch in path.parents else name

    def _cloud(self, value: Any) -> CloudSource:
        """Return the cloud that a path, a layer or a layer's name stands for."""
        layer = value if isinstance(value, QgsMapLayer) else self._loaded(str(value))
        source = (
            cloud_source(layer)
            if isinstance(layer, QgsPointCloudLayer)
            else CloudSource(Path(str(value)))
        )
        self._file(str(source.path))
        return source

    def _file(self, path: str) -> Path:
        self._read.append(Path(path))
        return Path(path)

    def _note(self, layer: QgsMapLayer) -> Path:
        parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
        return self._file(parts.get("path") or "")

    def _note_workflow_inputs(self) -> None:
        """As a step of a workflow, a tool must not replace what an earlier step has read."""
        variables = self._context.expressionContext()
        for name in variables.variableNames() if variables.hasVariable("model_name") else ():
            if name.endswith("_minx") and (
                layer := _layer_variable(variables, name.removesuffix("_minx"))
            ):
                self._note(layer)

    def _protect(self, inputs: Iterable[Path]) -> None:
        existing = [path for path in self.destinations.values() if path.is_file()]
        for read in inputs:
            if any(read.is_file() and read.samefile(path) for path in existing):
                raise LandfuseError(
                    f'"{read}" is one of the inputs. Choose another name for the output.'
                )


def _evaluated(value: Any, context: QgsProcessingContext) -> Any:
    return value.value(context.expressionContext())[0] if isinstance(value, QgsProperty) else value


def _layer_variable(variables: QgsExpressionContext, name: str) -> QgsMapLayer | None:
    """A workflow offers each layer input as a variable, beside others that hold its extent."""
    value = variables.variable(name)
    return value if isinstance(value, QgsMapLayer) else None


def _is_unset(value: Any) -> bool:
    if isinstance(value, str | list):
        return not value
    return value is None or (type(value).__name__ == "QVariant" and QgsVariantUtils.isNull(value))


def _flat(values: list[Any]) -> list[Any]:
    """A workflow hands over a list of lists where one of its inputs is itself a list."""
    return [
        one
        for v in values
        for one in (_flat(v) if isinstance(v, list) else [v])
        if not _is_unset(one)
    ]


def _as_geopackage(path: str) -> Path:
    if Path(path).suffix.casefold() != ".gpkg":
        raise LandfuseError(
            f'Landfuse writes vector layers as a GeoPackage file. End the name "{path}" with .gpkg.'
        )
    return Path(path)


def _as_geotiff(path: str) -> Path:
    if Path(path).suffix.casefold() not in (".tif", ".tiff"):
        raise LandfuseError(f'Landfuse writes rasters as GeoTIFF. End the name "{path}" with .tif.')
    return Path(path)
