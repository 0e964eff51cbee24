import re
from typing import TYPE_CHECKING, Any

from ..core.bands import choose_bands
from ..core.errors import LandfuseError
from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .tool import FEATURES, Tool

if TYPE_CHECKING:
    from ..core.features.reduction import Transform
    from ..core.raster import Raster

_METHODS = {"pca": "Principal components (PCA)", "mnf": "Minimum noise fraction (MNF)"}


class ReduceDimensions(Tool):
    ID, TITLE, GROUP, PAGE = "reducedimensions", "Reduce dimensions", FEATURES, "features"
    TAGS = ("pca", "mnf", "hyperspectral", "components")
    HELP = """Packs many bands, such as those of a hyperspectral image or of waveforms, into a few.

    PCA orders the new bands by variance. MNF orders them by signal against noise, and suits
    hyperspectral images better.

    A model that is trained on components needs the very same ones from every other image. So save the
    transform, and give it as <b>Saved transform</b> for those."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Raster", "The one to reduce."),
            p.choice(
                "METHOD", "Method", "Not used with a saved transform.", [*_METHODS.values()], 0
            ),
            p.whole(
                "COMPONENTS",
                "Components to keep",
                "If not set, by their share of the variance.",
                1,
                2000,
            ),
            p.text("DROP_BANDS", "Bands to drop", "Such as noisy ones: 1-4, 104-113."),
            p.file("TRANSFORM", "Saved transform", "Applied as it is, with nothing fitted."),
            *p.advanced(
                p.rasters("SCENES", "Also fit on", "More rasters with the same bands.", True),
                p.number(
                    "VARIANCE",
                    "Keep this percent of the variance",
                    "In at most 30 components.",
                    1,
                    100,
                    99,
                ),
                p.number("MIN_SHARE", "Or each component above this percent", "Such as 1.", 0, 100),
                p.text(
                    "SKIP",
                    "Components to leave out",
                    "Their numbers, such as that of a striped one.",
                ),
                p.features(
                    "NOISE_AREA",
                    "Even area for MNF's noise",
                    "If not set, neighbours' differences.",
                    True,
                ),
                p.switch(
                    "STANDARDISE",
                    "Standardise bands for PCA",
                    "It is always so for image and LiDAR bands together.",
                ),
            ),
            p.raster_output("OUTPUT", "Components", "Named pc1, pc2 or mnf1, mnf2 and so on."),
            p.file_output(
                "OUTPUT_TRANSFORM", "Transform", "To apply to other rasters.", "json", True
            ),
            p.file_output("REPORT", "Scree plot", "The variance of each component.", "html", True),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.atomic import staged_outputs
        from ..core.features.reduction import Components, Transform
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.report.scree import scree_page
        from ..models.band_match import match_bands

        raster = inputs.raster("INPUT")
        transform = (
            Transform.load(inputs["TRANSFORM"])
            if inputs["TRANSFORM"]
            else self._fit(raster, inputs, progress)
        )
        components = Components(
            match_bands(transform.wanted, raster, "The transform", progress), transform
        )
        with staged_outputs() as stage:
            write_geotiffs(components, [GeoTiff(stage(inputs["OUTPUT"]))], progress.part(0.5, 1))
            if inputs["OUTPUT_TRANSFORM"]:
                stage(inputs["OUTPUT_TRANSFORM"]).write_text(transform.text(), encoding="utf-8")
            if inputs["REPORT"]:
                stage(inputs["REPORT"]).write_text(
                    scree_page(transform, raster.name), encoding="utf-8"
                )
        return {}

    def _fit(self, raster: "Raster", inputs: Inputs, progress: Progress) -> "Transform":
        from ..core.features.reduction import Keep, fit
        from ..models.band_match import match_bands

        others = [
            match_bands(raster.bands, s, "Each scene", progress) for s in inputs.rasters("SCENES")
        ]
        dropped = (
            choose_bands(raster.bands, inputs["DROP_BANDS"], f'"{raster.name}"')
            if inputs["DROP_BANDS"]
            else []
        )
        if not re.fullmatch(r"[\d\s,;]*", skip := inputs["SKIP"] or ""):
            raise LandfuseError(
                f'"{skip}" cannot be read. Type the components\' numbers, as in: 2, 5'
            )
        each = inputs["MIN_SHARE"] and inputs["MIN_SHARE"] / 100
        return fit(
            [raster, *others],
            [at for at in range(len(raster.bands)) if at not in dropped],
            [*_METHODS][inputs["METHOD"]],
            Keep(
                inputs["COMPONENTS"],
                each,
                inputs["VARIANCE"] / 100,
                [*map(int, re.findall(r"\d+", skip))],
            ),
            inputs["STANDARDISE"] or len({band.derived for band in raster.bands}) > 1,
            inputs.shapes("NOISE_AREA", progress),
            progress.part(0, 0.5),
        )
