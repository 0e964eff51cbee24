from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .features import bands_parameter, chosen_bands
from .inputs import Inputs
from .tool import FEATURES, Tool


class SegmentStatistics(Tool):
    ID, TITLE, GROUP, PAGE = "segmentstatistics", "Segment statistics", FEATURES, "features"
    TAGS = ("objects", "obia", "zonal")
    HELP = """Gives every pixel the mean, spread, size and shape of its segment.

    Train on the result and classify it, and each segment gets one class."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Raster", "The bands to sum up. The output has its grid."),
            p.raster(
                "SEGMENTS", "Segments", "The output of Segment, or any raster of zone numbers."
            ),
            bands_parameter(),
            p.switch("SPREAD", "Standard deviations", "One for each band, after the means.", True),
            p.switch(
                "SHAPE", "Area, compactness and elongation", "Area is in square metres.", True
            ),
            p.raster_output("OUTPUT", "Segment statistics", "The same values all over a segment."),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.objects.statistics import segment_statistics

        options = inputs["SPREAD"], inputs["SHAPE"], inputs.scratch, progress.part(0, 0.5)
        result = segment_statistics(chosen_bands(inputs), inputs.raster("SEGMENTS"), *options)
        write_geotiffs(result, [GeoTiff(inputs["OUTPUT"])], progress.part(0.5, 1))
        return {}
