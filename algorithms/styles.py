"""Styles for layers that a tool adds to the project."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.classes import make_classes


def colour_by_class(layer: QgsVectorLayer, field: str) -> None:
    """Give labels the colours that their classes will have in the map."""
    names = sorted(
        map(str, layer.uniqueValues(layer.fields().lookupField(field))), key=str.casefold
    )
    categories = []
    for item in make_classes(dict(enumerate(names, start=1))):
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        symbol.setColor(QColor(item.colour))
        symbol.symbolLayer(0).setStrokeColor(QColor("white"))
        if hasattr(symbol, "setSize"):
            symbol.setSize(1.2)
        categories.append(QgsRendererCategory(item.name, symbol, item.name))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def true_colour(layer: QgsRasterLayer, brightest: float) -> None:
    """Stretch the three bands alike. Stretching each on its own, as QGIS does, shifts the colours."""
    for colour in ("Red", "Green", "Blue"):
        stretch = QgsContrastEnhancement(layer.dataProvider().dataType(1))
        stretch.setContrastEnhancementAlgorithm(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        )
        stretch.setMinimumValue(0)
        stretch.setMaximumValue(brightest)
        getattr(layer.renderer(), f"set{colour}ContrastEnhancement")(stretch)
    layer.brightnessFilter().setGamma(1.25)


def style_sample(layer: QgsMapLayer) -> None:
    if isinstance(layer, QgsRasterLayer):
        true_colour(layer, 0.36)
    else:
        colour_by_class(layer, "cover")


def shade(layer: QgsRasterLayer, stops: Sequence[tuple[float, str, str]]) -> None:
    """Colour one band between (value, colour, label) stops."""
    ramp, shader = QgsColorRampShader(stops[0][0], stops[-1][0]), QgsRasterShader()
    ramp.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(v, QColor(c), text) for v, c, text in stops]
    )
    legend = QgsColorRampLegendNodeSettings()
    legend.setUseContinuousLegend(False)
    ramp.setLegendSettings(legend)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    layer.setRenderer(renderer)


# By the name of the output, or its ending.
STYLES: dict[str, Callable[[Any], Any]] = {
    ".gpkg": lambda layer: layer.loadDefaultStyle(),  # which Processing does not do by itself
    "UNCERTAINTY": partial(
        shade, stops=[(0, "#ffffff", "Sure"), (0.4, "#f0a03c", "Torn"), (1, "#3b0f70", "In doubt")]
    ),
    "NOVELTY": partial(
        shade,
        stops=[
            (0.9, "#ffffff", "Familiar"),
            (1.1, "#f7a1c4", "Unfamiliar"),
            (3, "#8e0152", "Far from all training"),
        ],
    ),
}


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Callable[[Any], None]) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> None:
        self._style(layer)


# QGIS holds only their C++ halves, and uses them after the tool has gone.
_stylers: deque[_Styler] = deque(maxlen=10_000)


def style_on_loading(
    details: QgsProcessingContext.LayerDetails, style: Callable[[Any], None]
) -> None:
    _stylers.append(_Styler(style))
    details.setPostProcessor(_stylers[-1])
