from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .tool import MAP, Tool


class CleanMap(Tool):
    ID, TITLE, GROUP, PAGE = "cleanmap", "Clean map", MAP, "features"
    TAGS = ("majority", "sieve", "minimum mapping unit", "polygons", "vectorise")
    HELP = """Removes the speckle from a land-cover map, and can turn it into polygons.

    First each segment takes its commonest class, if you give segments. Then each pixel takes the
    commonest class round it. Last, patches under the smallest area join their largest neighbour.

    Cleaning changes the areas and the accuracy, so run <b>Accuracy report</b> on the result."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Land-cover map", "One band of class codes."),
            p.whole(
                "RADIUS",
                "Majority radius in pixels",
                "At 1, the window is 3 × 3. At 0, none.",
                0,
                100,
                1,
            ),
            p.number(
                "MIN_AREA",
                "Smallest patch in square metres",
                "In pixels, for a map with no CRS.",
                0,
                1e9,
                0,
            ),
            p.raster("SEGMENTS", "Segments", "The output of Segment.", optional=True),
            p.raster_output("OUTPUT", "Cleaned map", "It keeps the legend."),
            p.vector_output(
                "POLYGONS", "Map as polygons", "With class names and hectares.", "Polygon", True
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.atomic import staged_outputs
        from ..core.objects.clean import Cleaning, clean_map
        from ..core.polygons import write_polygons

        cleaning = Cleaning(
            inputs.optional_raster("SEGMENTS"), inputs["RADIUS"], inputs["MIN_AREA"]
        )
        with staged_outputs() as stage:
            path, step = (
                stage(inputs["OUTPUT"]),
                progress.part(0, 0.5) if inputs["POLYGONS"] else progress,
            )
            clean_map(inputs.raster("INPUT"), cleaning, path, inputs.scratch, step)
            if inputs["POLYGONS"]:
                write_polygons(path, stage(inputs["POLYGONS"]), "code", progress.part(0.5, 1))
        return {}
