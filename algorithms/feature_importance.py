from typing import Any

from qgis.core import QgsProcessingOutputString

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .labels import unlabelled_value
from .tool import IMPROVE, Tool
from .trainer import METHODS, labelled_scenes, sample_cap, scene_parameters
from .translate import tr


class FeatureImportance(Tool):
    ID, TITLE, GROUP, PAGE = "featureimportance", "Feature importance", IMPROVE, "improving"
    TAGS = ("permutation", "gini", "selection", "variable importance")
    HELP = """Ranks the bands by how much a model needs them, overall and for each class.

    It also shows how few of them are enough, and gives those as a list. Paste that into <b>Bands</b>
    of a Train tool, or connect it there in the Model Designer."""

    def define(self) -> list[Any]:
        return [
            *scene_parameters(),
            p.choice("METHOD", "Method", "Only a forest has Gini importance.", METHODS, 0),
            p.whole("TOP", "Bands to list", "If not set, the fewest that score as well.", 1, 2000),
            *p.advanced(
                p.whole(
                    "LEAVE_OUT",
                    "Bands to leave out in turn",
                    "The most important ones. Each takes a round of training.",
                    *(0, 2000, 20),
                ),
                sample_cap(500),
                unlabelled_value(),
                p.seed(),
            ),
            p.page_output("OUTPUT", "Feature importance"),
            p.json_output(),
            QgsProcessingOutputString("BANDS", tr("The best bands")),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.report.curve import curve
        from ..core.report.page import write_report
        from ..models.importance import measure_importance
        from ..models.methods import LEARNERS
        from ..models.samples import draw_samples

        (scenes, labels), seed = labelled_scenes(inputs, progress), inputs["SEED"]
        samples = draw_samples(scenes, labels, inputs["MAX_SAMPLES"], seed, progress.part(0, 0.1))
        result = measure_importance(
            samples,
            scenes[0].bands,
            LEARNERS[inputs["METHOD"]],
            inputs["LEAVE_OUT"],
            inputs["TOP"],
            seed,
            progress.part(0.1, 1),
        )
        counts, scores = (
            [point[key] for point in result["top_bands"]] for key in ("bands", "macro_f1")
        )
        write_report(
            *("importance.html", result, inputs["OUTPUT"], inputs["OUTPUT_JSON"]),
            scene=scenes[0].name,
            chart=curve(scores, counts),
            marked=[counts.index(result["kept"]) + 1],
        )
        progress.info(f"The best bands: {result['band_list']}")
        return {"BANDS": result["band_list"]}
