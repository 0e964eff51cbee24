from typing import Any

from ..core.errors import listed
from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .tool import BANDS, Tool


class StackBands(Tool):
    ID, TITLE, GROUP, PAGE = "stack", "Stack bands", BANDS, "rasters"
    TAGS = ("merge", "align", "resample", "reproject", "clip")
    HELP = """Puts the bands of several rasters into one, on one grid, keeping their names.

    The rasters may differ in coordinate system, pixel size and extent. They are put on the grid of
    the first, unless you choose another. Finer pixels are averaged, coarser ones are interpolated,
    and no data stays no data.

    A model finds its bands by name, so their order does not matter. Where two layers have a band of
    one name, each gets its layer's name in front: spring_red, summer_red."""

    def define(self) -> list[Any]:
        return [
            p.rasters("INPUT", "Rasters", "Such as an image, its indices and the LiDAR bands."),
            p.raster("GRID", "Reference grid", "If not set, the first raster's.", optional=True),
            p.resolution("If not set, the reference grid's."),
            p.features("BOUNDARY", "Clip to boundary", "Outside it is no data.", polygons=True),
            p.text(
                "BANDS", "Bands to keep", "Names or numbers, as in: red, nir, 5-7. If not set, all."
            ),
            *p.advanced(
                p.choice(
                    "RESAMPLING",
                    "Resampling",
                    "Bands with a colour table or class names always take the nearest pixel.",
                    ["Average or interpolate", "Nearest pixel"],
                    0,
                )
            ),
            p.raster_output(
                "OUTPUT", "Stack", "All the bands, with their scale and offset applied."
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.stack import stack

        rasters = inputs.rasters("INPUT")
        stacked = stack(
            rasters,
            inputs.optional_raster("GRID"),
            inputs["RESOLUTION"],
            inputs["BANDS"] or "",
            inputs["BOUNDARY"] and inputs["BOUNDARY"].read(None, progress),
            nearest=inputs["RESAMPLING"] == 1,
        )
        progress.info(f"Bands: {listed((band.name for band in stacked.bands), 40)}.")
        output, first = GeoTiff(inputs["OUTPUT"]), rasters[0]
        if len(rasters) == 1 and "classes" in first.notes:  # a map that is clipped is still a map
            output = GeoTiff(output.path, legend=first.legend, notes=first.notes)
        write_geotiffs(stacked, [output], progress)
        return {}
