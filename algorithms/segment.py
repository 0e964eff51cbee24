from functools import partial
from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .features import bands_parameter, chosen_bands, like_parameter
from .inputs import Inputs
from .tool import FEATURES, Tool


class Segment(Tool):
    ID, TITLE, GROUP, PAGE = "segment", "Segment", FEATURES, "features"
    TAGS = ("snic", "superpixels", "objects", "obia")
    HELP = """Cuts a raster into small patches of like pixels, whose edges follow those in the image.

    Give the result to <b>Segment statistics</b> to train and classify patch by patch, or to
    <b>Clean map</b> to give each patch its commonest class."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Raster", "Every band counts the same, whatever its units."),
            bands_parameter(),
            p.whole(
                "SPACING", "Segment size in pixels", "The distance between their seeds.", 2, 100, 10
            ),
            p.number(
                "COMPACTNESS",
                "Compactness",
                "At 0 only values count. Higher gives squarer segments.",
                0,
                100,
                0.3,
            ),
            like_parameter("scaling of the bands"),
            *p.advanced(
                p.switch("DIAGONALS", "Grow diagonally too", "Eight neighbours, and not four.")
            ),
            p.raster_output("OUTPUT", "Segments", "Each pixel has its segment's number."),
            p.vector_output(
                "POLYGONS",
                "Segments as polygons",
                "With their numbers and hectares.",
                "Polygon",
                True,
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.atomic import staged_outputs
        from ..core.features.learnt import learnt
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.objects.snic import Segments, band_spreads
        from ..core.polygons import write_polygons

        source, earlier = chosen_bands(inputs), inputs.optional_raster("LIKE")
        found = {} if earlier else band_spreads(source, progress)
        spreads = {
            b.name: learnt(self.ID, earlier, b.name, partial(found.get, b.name))
            for b in source.bands
        }
        segments = Segments(
            source,
            [*spreads.values()],
            inputs["SPACING"],
            inputs["COMPACTNESS"],
            inputs["DIAGONALS"],
        )
        with staged_outputs() as stage:
            output = GeoTiff(stage(inputs["OUTPUT"]), notes={self.ID: spreads}, whole=True)
            write_geotiffs(
                segments, [output], progress.part(0, 0.5) if inputs["POLYGONS"] else progress
            )
            if inputs["POLYGONS"]:
                write_polygons(
                    output.path, stage(inputs["POLYGONS"]), "segment", progress.part(0.5, 1)
                )
        return {}
