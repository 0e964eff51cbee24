"""Labels as a tool takes them: a vector layer with a class field, or else rasters."""

from typing import TYPE_CHECKING

from ..core.errors import LandfuseError
from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs

if TYPE_CHECKING:
    from ..core.labels.layers import Labels
    from ..core.raster_file import RasterFile


def class_field(of: str) -> p.Parameter:
    return p.field(
        "CLASS_FIELD", "Class field", "It holds each feature's class name or number.", of
    )


def unlabelled_value() -> p.Parameter:
    about = "In a raster of classes, this value and no data are not classes. Often 0."
    return p.whole("UNLABELLED", "Raster value that means unlabelled", about, -(2**24), 2**24)


def reference_parameters() -> list[p.Parameter]:
    return [
        p.features(
            "REFERENCE", "Reference", "A validation sample, or other places of known cover."
        ),
        class_field("REFERENCE"),
        p.raster("REFERENCE_RASTER", "Or a reference raster", "One band of class codes.", True),
    ]


def read_reference(inputs: Inputs, progress: Progress) -> "Labels":
    raster = inputs.optional_raster("REFERENCE_RASTER")
    return read_labels(inputs, "REFERENCE", [raster] if raster else [], 1, progress)[0]


def read_labels(
    inputs: Inputs, vector: str, rasters: "list[RasterFile]", scenes: int, progress: Progress
) -> "list[Labels]":
    """Return the labels for each scene. One layer or raster may serve them all."""
    from ..core.labels.layers import RasterLabels, VectorLabels

    if bool(inputs[vector]) == bool(rasters):
        raise LandfuseError(
            "Give the classes in one way: either a vector layer with its class field, or a raster "
            f"of classes. Now {'both are' if rasters else 'neither is'} set."
        )
    if not rasters:
        return [VectorLabels(inputs[vector].read(inputs["CLASS_FIELD"] or "", progress))] * scenes
    if len(rasters) != scenes and not (len(rasters) == 1 and rasters[0].grid.georeferenced):
        raise LandfuseError(
            f"There are {scenes} scenes and {len(rasters)} label rasters. Give one label raster "
            "for each scene, in the same order."
        )
    labels: list[Labels] = [RasterLabels(raster, inputs["UNLABELLED"]) for raster in rasters]
    return labels * (scenes // len(labels))
