from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .features import bands_parameter, chosen_bands
from .inputs import Inputs
from .tool import FEATURES, Tool

_STATISTICS = {
    "mean": "Mean",
    "sd": "Standard deviation",
    "min": "Minimum",
    "max": "Maximum",
    "range": "Range",
}


class FocalStatistics(Tool):
    ID, TITLE, GROUP, PAGE = "focalstatistics", "Focal statistics", FEATURES, "features"
    TAGS = ("window", "neighbourhood", "moving", "smooth")
    HELP = """Describes each pixel's surroundings, in square windows of several sizes.

    A model that sees these beside the pixel itself makes a less speckled map, and can tell rough
    cover from smooth. The band <b>nir_mean7</b> is the mean of nir over 7 × 7 pixels."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Raster", "An image, LiDAR bands or a stack."),
            bands_parameter(),
            p.text("SIZES", "Window sizes in pixels", "Odd numbers. If not set: 3, 7, 15."),
            p.choice(
                "STATISTICS",
                "Statistics",
                "Of the pixels with data.",
                [*_STATISTICS.values()],
                [0, 1],
                True,
            ),
            p.raster_output(
                "OUTPUT", "Focal statistics", "One band for each band, size and statistic."
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.features.focal import Focal, parse_sizes
        from ..core.geotiff import GeoTiff, write_geotiffs

        statistics = [[*_STATISTICS][at] for at in sorted(set(inputs["STATISTICS"]))]
        focal = Focal(chosen_bands(inputs), parse_sizes(inputs["SIZES"] or "3 7 15"), statistics)
        write_geotiffs(focal, [GeoTiff(inputs["OUTPUT"])], progress)
        return {}
