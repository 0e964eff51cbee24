from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .features import chosen_sensor, like_parameter, sensor_parameter
from .inputs import Inputs
from .tool import FEATURES, Tool

_MASKS = {
    "": "Tell from the values",
    "binary": "0 is clear",
    "SCL": "Sentinel-2 SCL",
    "QA": "Landsat QA_PIXEL",
}


class Harmonics(Tool):
    ID, TITLE, GROUP, PAGE = "harmonics", "Harmonics", FEATURES, "features"
    TAGS = ("time series", "phenology", "sentinel", "landsat", "season")
    HELP = """Sums up a series of dated images as each pixel's yearly rhythm, which tells evergreen from
    deciduous, and crops from grass.

    Give one file with a band for each date, or a file for each date. Dates are read from the names of
    the bands or files, or from their metadata. Cover at least a year if you can.

    It gives the mean, maximum, standard deviation and median of the cloud-free dates, and the
    amplitude, phase and trend of the wave that fits them best."""

    def define(self) -> list[Any]:
        return [
            p.rasters("INPUT", "Dated images", "The output has the grid of the first."),
            p.text("VARIABLE", "Band or index", "For images with several bands. If not set, ndvi."),
            p.rasters("CLOUD_MASK", "Cloud masks", "One band or file for each date.", True),
            *p.advanced(
                p.choice(
                    "MASK_TYPE",
                    "Kind of mask",
                    "The log says how they were read.",
                    [*_MASKS.values()],
                    0,
                ),
                sensor_parameter(),
                *p.reflectance(),
                like_parameter("brightness of the picture"),
            ),
            p.raster_output("OUTPUT", "Harmonics", "Seven named bands."),
            p.raster_output(
                "PICTURE",
                "Season picture",
                "Hue is phase, saturation amplitude, brightness the mean.",
                True,
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.features import harmonics
        from ..core.features.learnt import learnt
        from ..core.features.series import Series
        from ..core.geotiff import GeoTiff, write_geotiffs

        scale, offset = inputs["SCALE"], inputs["OFFSET"]
        series = Series(
            inputs.rasters("INPUT"),
            inputs.rasters("CLOUD_MASK"),
            inputs["VARIABLE"] or "",
            chosen_sensor(inputs),
            (scale or 1, offset or 0) if scale or offset else None,
            [*_MASKS][inputs["MASK_TYPE"]],
            progress,
        )
        first, last = min(series.dates), max(series.dates)
        progress.info(f"{len(series.dates)} dates of {series.variable}, from {first} to {last}.")
        if (last - first).days < 300:
            progress.warn(
                "They cover well under a year, so amplitude, phase and trend are unsure or empty."
            )
        outputs, brightest = [GeoTiff(inputs["OUTPUT"], slice(len(harmonics.NAMES)))], None
        if inputs["PICTURE"]:
            brightest = learnt(
                self.ID,
                inputs.optional_raster("LIKE"),
                "brightest",
                lambda: harmonics.brightest(series, progress),
            )
            outputs.append(
                GeoTiff(
                    inputs["PICTURE"], slice(-3, None), notes={self.ID: {"brightest": brightest}}
                )
            )
        write_geotiffs(harmonics.Harmonics(series, brightest), outputs, progress)
        return {}
