"""The synthetic sample park, opened as a styled project."""

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsVectorLayer,
)

from ..algorithms.styles import style_sample
from ..algorithms.translate import tr
from ..runtime.folders import data_folder


def park_folder() -> Path:
    return data_folder() / "synthetic park"


def park_inputs(project: QgsProject) -> dict[str, Any]:
    """Return the main tool's inputs where the open project is the sample park, else none."""
    folder = park_folder()
    if Path(project.fileName()).parent != folder:
        return {}
    layers = {Path(layer.source()).stem: layer for layer in project.mapLayers().values()}
    inputs: dict[str, Any] = {
        "LIDAR": [str(folder / "synthetic_lidar.laz")],
        "CLASS_FIELD": "cover",
    }
    if image := layers.get("synthetic_image"):
        inputs["IMAGE"] = [image.id()]
    if labels := layers.get("synthetic_training"):
        inputs["LABELS"] = labels.id()
    return inputs


def write_project(folder: Path) -> Path:
    project, path = QgsProject(), folder / "synthetic_park.qgz"
    image = QgsRasterLayer(str(folder / "synthetic_image.tif"), tr("Synthetic image"))
    reference = QgsVectorLayer(str(folder / "synthetic_reference.gpkg"), tr("Synthetic reference"))
    training = QgsVectorLayer(str(folder / "synthetic_training.gpkg"), tr("Synthetic training"))
    for layer in (image, reference, training):
        style_sample(layer)
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer).setExpanded(layer is training)
    project.layerTreeRoot().findLayer(reference).setItemVisibilityChecked(False)
    project.setTitle(tr("Synthetic sample park"))
    project.setCrs(image.crs())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(image.extent(), image.crs()))
    project.write(str(path))
    return path


class SampleOpener:
    """The park is created once. Later it is only opened, so labels drawn in it are kept."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface

    def open(self) -> None:
        if (path := park_folder() / "synthetic_park.qgz").exists():
            return self._show(path)
        algorithm = QgsApplication.processingRegistry().algorithmById("landfuse:samplepark")
        self._context, self._feedback = QgsProcessingContext(), QgsProcessingFeedback()
        parameters = {"OUTPUT": str(park_folder()), "LOAD": False}
        self._task = QgsProcessingAlgRunnerTask(
            algorithm, parameters, self._context, self._feedback
        )
        self._task.executed.connect(self._created)
        QgsApplication.taskManager().addTask(self._task)

    def _created(self, succeeded: bool, _: Any) -> None:
        if succeeded:
            self._show(write_project(park_folder()))
        else:
            self._iface.messageBar().pushWarning("Landfuse", self._feedback.textLog())

    def _show(self, path: Path) -> None:
        # A new project first, which asks whether to save the open one.
        if self._iface.newProject(True) and self._iface.addProject(str(path)):
            hint = tr("This park is synthetic. To map it, choose Raster > Landfuse > Make a Map.")
            self._iface.messageBar().pushInfo("Landfuse", hint)
