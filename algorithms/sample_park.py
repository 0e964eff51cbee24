from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
)

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .styles import style_on_loading, style_sample
from .tool import START, Tool

_LAYERS = {
    "IMAGE": "Synthetic image",
    "TRAINING": "Synthetic training",
    "REFERENCE": "Synthetic reference",
}


class SamplePark(Tool):
    ID, TITLE, GROUP, PAGE = "samplepark", "Create sample park", START, "tutorial"
    ALWAYS_LOCAL = True
    TAGS = ("demo", "example", "synthetic")
    HELP = """Creates a synthetic Mediterranean park on which to try the tools.

    The folder gets a five-band image, a LAZ point cloud on sloping ground, training polygons and
    reference points. The classes are in the field <b>cover</b>. Give them to <b>Map land cover</b>.

    Shrubs look like oaks and roofs look like soil, so they need the LiDAR. Grass, soil and rock
    are all flat, so they need the image.

    The park is generated, and scores on it say nothing about a real place."""

    def define(self) -> list[Any]:
        return [
            p.switch(
                "LOAD", "Add the layers to the project", "The image and both label layers.", True
            ),
            *p.advanced(p.seed()),
            p.folder_output("OUTPUT", "Folder for the synthetic park", "Where the four files go."),
            QgsProcessingOutputRasterLayer("IMAGE", _LAYERS["IMAGE"]),
            QgsProcessingOutputFile("LIDAR", "Synthetic point cloud"),
            QgsProcessingOutputVectorLayer("TRAINING", _LAYERS["TRAINING"]),
            QgsProcessingOutputVectorLayer("REFERENCE", _LAYERS["REFERENCE"]),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.sample.park import create_park

        files = create_park(inputs["OUTPUT"], inputs["SEED"], progress)
        progress.info(f"The synthetic point cloud is {files.lidar}")
        self._files = {name.upper(): str(path) for name, path in files._asdict().items()}
        return self._files

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> dict[str, Any]:
        if self._inputs["LOAD"] and context.project():
            for order, (output, name) in enumerate(_LAYERS.items()):
                details = QgsProcessingContext.LayerDetails(name, context.project(), output)
                details.forceName, details.layerSortKey = True, order
                style_on_loading(details, style_sample)
                context.addLayerToLoadOnCompletion(self._files[output], details)
        return {}
