from typing import Any

from ..core.classes import make_classes
from ..core.progress import Progress
from ..core.sources import DESIGN_FIELDS
from . import parameters as p
from .inputs import Inputs
from .label_styles import labelling_style
from .tool import ASSESS, Tool


class ValidationSample(Tool):
    ID, TITLE, GROUP, PAGE = "validationsample", "Validation sample", ASSESS, "accuracy"
    TAGS = ("stratified", "random points", "reference", "olofsson")
    HELP = """Draws random points from a map, for you to label. With them, <b>Accuracy report</b> gives
    accuracies and hectares with 95% intervals, which hold for the whole map.

    Hide the map. Go through the points in order, and choose from the drop-down what is really at the
    middle of each ring, from the image or on the ground. The layer does not show the map's answer.

    Do not move points, and do not skip the hard ones. If you stop early, intervals are wider."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Land-cover map", "Each of its classes is sampled on its own."),
            p.number(
                "MARGIN",
                "Margin of the overall accuracy, in percentage points",
                "Half the margin takes four times the points.",
                *(0.1, 50, 4),
            ),
            p.whole(
                "MIN_PER_CLASS",
                "Fewest points in a class",
                "With 50, a class's accuracy is known to about ± 11 points.",
                *(2, 100_000, 50),
            ),
            *p.advanced(
                p.number(
                    "EXPECTED_ACCURACY",
                    "Expected accuracy in percent",
                    "A worse map needs more points.",
                    *(1, 99, 80),
                ),
                p.features(
                    "LABELS", "Also keep away from", "Training labels that the map does not record."
                ),
                p.number(
                    "DISTANCE", "Metres from training labels", "If not set, five pixels.", 0, 1e6
                ),
                p.seed(),
            ),
            p.labels_output("Validation sample", "Points that carry their design.", "Point"),
            p.score_output("POINTS", "Number of points"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.assessment.sampling import Plan, draw_sample
        from ..core.atomic import staged_outputs
        from ..core.geopackage import refuse_to_replace_labels, write_layer

        refuse_to_replace_labels(inputs["OUTPUT"])
        plan = Plan(
            inputs["MARGIN"] / 100,
            inputs["EXPECTED_ACCURACY"] / 100,
            *(inputs[name] for name in ("MIN_PER_CLASS", "DISTANCE", "SEED")),
        )
        class_map = inputs.raster("INPUT")
        layer, legend = draw_sample(class_map, plan, inputs.shapes("LABELS", progress), progress)
        # The truth may be a class, or a change, that the map shows nowhere.
        known = {item.label.casefold() for item in legend.classes}
        more = [*class_map.notes.get("unseen_classes", ()), "Other"] if legend.named else []
        extra = make_classes(dict(enumerate(name for name in more if name.casefold() not in known)))
        hidden = [name for name in DESIGN_FIELDS if name != "point"]
        style = labelling_style("Point", layer.fields, [*legend.classes, *extra], hidden)
        with staged_outputs() as stage:
            write_layer(stage(inputs["OUTPUT"]), layer, style)
        return {"POINTS": len(layer.rows)}
