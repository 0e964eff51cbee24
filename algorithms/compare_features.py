from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .labels import unlabelled_value
from .tool import IMPROVE, Tool
from .trainer import METHODS, labelled_scenes, sample_cap, scene_parameters


class CompareFeatures(Tool):
    ID, TITLE, GROUP, PAGE = "comparefeatures", "Compare feature sets", IMPROVE, "improving"
    TAGS = ("fusion", "ablation", "scenarios", "mcnemar", "lidar")
    HELP = """Tells whether the LiDAR was worth flying, or whether any other set of bands helps.

    It trains on the image's bands alone, on the LiDAR's alone and on both, and scores each on the same
    held-out places, several times over.

    To compare other sets, put each on its own line, as in <b>Colour = red, green, blue</b>. The word
    <b>all</b> stands for every band."""

    def define(self) -> list[Any]:
        return [
            *scene_parameters(),
            p.text("SETS", "Sets of bands", "If not set: image only, LiDAR only, and both.", True),
            p.choice("METHOD", "Method", "The same for every set.", METHODS, 0),
            *p.advanced(
                p.whole("REPEATS", "Repeats", "Each splits the places anew.", 2, 100, 5),
                sample_cap(1000),
                unlabelled_value(),
                p.seed(),
            ),
            p.page_output("OUTPUT", "Comparison"),
            p.json_output(),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.report.page import write_report
        from ..models.feature_sets import compare_sets, read_sets
        from ..models.methods import LEARNERS
        from ..models.samples import draw_samples

        (scenes, labels), seed = labelled_scenes(inputs, progress), inputs["SEED"]
        bands, learner = scenes[0].bands, LEARNERS[inputs["METHOD"]]
        sets = read_sets(inputs["SETS"] or "", bands, f'"{scenes[0].name}"')
        samples = draw_samples(scenes, labels, inputs["MAX_SAMPLES"], seed, progress.part(0, 0.1))
        result = compare_sets(
            samples, bands, sets, learner, inputs["REPEATS"], seed, progress.part(0.1, 1)
        )
        for item in result["sets"]:
            progress.info(
                "{}: {mean:.1%} ± {sd:.1%}.".format(item["name"], **item["overall_accuracy"])
            )
        write_report(
            *("feature_sets.html", result, inputs["OUTPUT"], inputs["OUTPUT_JSON"]),
            scene=scenes[0].name,
            fusion=not inputs["SETS"],
        )
        return {}
