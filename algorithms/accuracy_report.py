from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .labels import read_reference, reference_parameters, unlabelled_value
from .tool import ASSESS, Tool

_SCORES = {
    "OVERALL_ACCURACY": "Overall accuracy",
    "KAPPA": "Kappa",
    "MACRO_F1": "Macro F1",
    "MEAN_IOU": "Mean IoU",
}
_DESIGNS = (
    "Read from the layer, or else hand-picked",
    "Hand-picked",
    "At random within each map class",
    "At random over the whole map",
)


class AccuracyReport(Tool):
    ID, TITLE, GROUP, PAGE = "accuracyreport", "Accuracy report", ASSESS, "accuracy"
    TAGS = ("confusion matrix", "kappa", "validation", "area", "hectares", "confidence interval")
    HELP = """Checks a map against places of known cover, and writes a report to read or print.

    It has a picture of the map, hectares for each class and zone, the confusion matrix, and overall,
    user's and producer's accuracy, kappa, F1 and IoU.

    With the labelled points of <b>Validation sample</b>, accuracies and hectares get 95% intervals and
    hold for the whole map. With places that you chose yourself, the scores describe only those.

    Use places that the model was <b>not</b> trained on. Where the reference overlaps the training
    labels, the report says so at the top."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Land-cover map", "One band of class codes, such as Classify gives."),
            *reference_parameters(),
            p.choice(
                "DESIGN",
                "How the places were chosen",
                "Only a random sample gives intervals.",
                _DESIGNS,
                0,
            ),
            p.features("ZONES", "Management zones", "For hectares in each.", polygons=True),
            p.field(
                "ZONE_FIELD", "Zone name field", "If not set, each feature is a zone.", "ZONES"
            ),
            p.raster("UNCERTAINTY", "Uncertainty", "The one that came with the map.", True),
            *p.advanced(
                p.features("EXCLUDE", "Leave out", "Such as clouds and shadows.", polygons=True),
                p.raster("EXCLUDE_RASTER", "Leave out by raster", "Wherever it is not 0.", True),
                p.number(
                    "BOUNDARY_TOLERANCE",
                    "Tolerance for outlines, in metres",
                    "For boundary F1. If not set, two pixels.",
                    *(0, 1e6),
                ),
                unlabelled_value(),
            ),
            p.page_output("OUTPUT", "Accuracy report"),
            p.json_output(),
            p.folder_output("OUTPUT_TABLES", "Folder for CSV tables", "For a spreadsheet.", True),
            *(p.score_output(name, label) for name, label in _SCORES.items()),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.assessment.accuracy import Checks, assess
        from ..core.assessment.design import DESIGNS
        from ..core.labels.zones import Zones
        from ..core.report.accuracy import write_accuracy_report

        masks = inputs.shapes("EXCLUDE", progress), inputs.optional_raster("EXCLUDE_RASTER")
        checks = Checks(
            DESIGNS[inputs["DESIGN"]],
            [mask for mask in masks if mask],
            inputs["ZONES"] and Zones(inputs["ZONES"].read(inputs["ZONE_FIELD"], progress)),
            inputs.optional_raster("UNCERTAINTY"),
            inputs["BOUNDARY_TOLERANCE"],
        )
        assessment = assess(
            inputs.raster("INPUT"), read_reference(inputs, progress), checks, progress
        )
        write_accuracy_report(
            assessment, inputs["OUTPUT"], inputs["OUTPUT_JSON"], inputs["OUTPUT_TABLES"]
        )
        return {name: assessment.summary[name.lower()] for name in _SCORES}
