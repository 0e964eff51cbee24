from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .tool import ASSESS, Tool


class LandCoverChange(Tool):
    ID, TITLE, GROUP, PAGE = "landcoverchange", "Land-cover change", ASSESS, "comparing"
    TAGS = ("from-to", "transition", "difference", "loss", "gain")
    HELP = """Shows what became what between two maps, with hectares lost and gained.

    Classes are matched by name where both maps have names, and otherwise by number.

    An error in either map shows as change. The result is a map like any other, so check it with
    <b>Validation sample</b> and <b>Accuracy report</b> before you quote its hectares."""

    def define(self) -> list[Any]:
        return [
            p.raster("BEFORE", "Earlier map", "The result has its grid."),
            p.raster("AFTER", "Later map", "It may have another grid and other class numbers."),
            p.raster_output(
                "OUTPUT", "Change map", "One class for each change, and each that stayed."
            ),
            p.page_output("REPORT", "Change report", optional=True),
            p.file_output("OUTPUT_TABLE", "Table", "From, to and hectares.", "csv", True, False),
            p.score_output("SHARE_CHANGED", "Share of the area that changed"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.report.change import write_change

        before, after = inputs.raster("BEFORE"), inputs.raster("AFTER")
        share = write_change(
            before, after, inputs["OUTPUT"], inputs["REPORT"], inputs["OUTPUT_TABLE"], progress
        )
        return {"SHARE_CHANGED": share}
