from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .label_styles import marker_style
from .labels import unlabelled_value
from .tool import IMPROVE, Tool
from .trainer import labelled_scenes, scene_parameters


class SuggestLabels(Tool):
    ID, TITLE, GROUP, PAGE = "suggestlabels", "Suggest labels", IMPROVE, "improving"
    TAGS = ("active learning", "mislabelled", "label noise", "training")
    HELP = """Shows where a new polygon would help most, and which of yours may have the wrong class.

    <b>Places to label</b> lie where a forest is torn between two classes, or where the ground is unlike
    anything labelled. Draw a small polygon at each, with its true class.

    <b>Doubtful labels</b> look like another class to a forest that never saw them. Look at each: it may
    be a slip, or a true but unusual example that is worth keeping."""

    def define(self) -> list[Any]:
        return [
            *scene_parameters(),
            p.whole("COUNT", "Places to suggest", "Label these, then run it again.", 1, 500, 10),
            *p.advanced(unlabelled_value(), p.seed()),
            p.vector_output("OUTPUT", "Places to label", "The most useful first.", "Point"),
            p.vector_output(
                "SUSPECTS",
                "Doubtful labels",
                "A point in each, the worst first.",
                "Point",
                True,
                True,
            ),
            p.score_output("SUSPECT_COUNT", "Number of doubtful labels"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.atomic import staged_outputs
        from ..core.geopackage import write_layer
        from ..models.samples import draw_samples
        from ..models.suggestions import find_suspects, suggest

        (scenes, labels), seed = labelled_scenes(inputs, progress), inputs["SEED"]
        samples = draw_samples(scenes, labels, 2000, seed, progress.part(0, 0.1))
        places = suggest(scenes, labels, samples, inputs["COUNT"], seed, progress.part(0.1, 0.4))

        progress.check()
        with staged_outputs() as stage:
            write_layer(stage(inputs["OUTPUT"]), places, marker_style(places.fields, "#ffe600"))
            if not inputs["SUSPECTS"]:
                return {}
            suspects = find_suspects(samples, places.crs, seed, progress.part(0.4, 1))
            progress.info(f"{len(suspects.rows)} label(s) look doubtful.")
            write_layer(
                stage(inputs["SUSPECTS"]), suspects, marker_style(suspects.fields, "#ff2d95")
            )
        return {"SUSPECT_COUNT": len(suspects.rows)}
