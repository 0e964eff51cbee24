from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .labels import read_reference, reference_parameters, unlabelled_value
from .tool import ASSESS, Tool


class CompareMaps(Tool):
    ID, TITLE, GROUP, PAGE = "comparemaps", "Compare maps", ASSESS, "comparing"
    TAGS = ("mcnemar", "significance", "disagreement", "test")
    HELP = """Tells whether one map is really better than another on one reference, and shows where
    they disagree.

    It uses McNemar's test. Neighbouring pixels err together, so a block of ground counts as one piece
    of evidence, and not each of its pixels."""

    def define(self) -> list[Any]:
        units = ["Blocks of ground, or the points of a validation sample", "Single pixels"]
        return [
            p.raster("INPUT", "First map", "The comparison is made on its grid."),
            p.raster("OTHER", "Second map", "Its classes are matched by name, or else by number."),
            *reference_parameters(),
            *p.advanced(
                p.choice(
                    "UNIT",
                    "Count as independent",
                    "Pixels are right only for points that lie well apart.",
                    units,
                    0,
                ),
                unlabelled_value(),
            ),
            p.page_output("OUTPUT", "Comparison"),
            p.raster_output(
                "DISAGREEMENT", "Where they disagree", "1 where they do, else 0.", True
            ),
            p.json_output(),
            p.score_output("P_VALUE", "p-value"),
            p.score_output("CHI_SQUARED", "Chi-squared"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.assessment.comparison import compare_maps
        from ..core.report.comparison import write_comparison

        comparison = compare_maps(
            inputs.raster("INPUT"),
            inputs.raster("OTHER"),
            read_reference(inputs, progress),
            inputs["UNIT"] == 1,
            progress.part(0, 0.7),
        )
        page, data, raster = inputs["OUTPUT"], inputs["OUTPUT_JSON"], inputs["DISAGREEMENT"]
        write_comparison(comparison, page, data, raster, progress.part(0.7, 1))
        return {name: comparison.summary[name.lower()] for name in ("P_VALUE", "CHI_SQUARED")}
