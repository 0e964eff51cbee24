from functools import partial
from typing import Any

from ..core.errors import LandfuseError, listed
from ..core.progress import Progress
from . import parameters as p
from .features import bands_parameter, chosen_bands, like_parameter
from .inputs import Inputs
from .tool import FEATURES, Tool

_MOST_BANDS = 6


class AttributeProfiles(Tool):
    ID, TITLE, GROUP, PAGE = "attributeprofiles", "Attribute profiles", FEATURES, "features"
    TAGS = ("morphology", "area opening", "max-tree")
    HELP = """Describes the size and evenness of the bright and dark regions that each pixel is part of.

    Each band gives 16: with its small or even bright regions levelled (<b>thin</b>), and likewise its
    dark ones (<b>thick</b>), at four areas and four standard deviations. They tell a roof from a road
    of the same colour."""

    def define(self) -> list[Any]:
        unset = "Up to four numbers. If not set, they follow"
        return [
            p.raster("INPUT", "Raster", "For many bands, use Reduce dimensions first."),
            bands_parameter(f"the first {_MOST_BANDS}"),
            like_parameter("thresholds"),
            *p.advanced(
                p.text("AREAS", "Areas in pixels", f"{unset} the pixel size."),
                p.text("DEVIATIONS", "Standard deviations", f"{unset} each band's mean."),
            ),
            p.raster_output("OUTPUT", "Attribute profiles", "Sixteen bands for each."),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.features.learnt import learnt
        from ..core.features.profiles import Profiles, automatic_thresholds
        from ..core.geotiff import GeoTiff, write_geotiffs

        source, earlier = chosen_bands(inputs), inputs.optional_raster("LIKE")
        if len(source.bands) > _MOST_BANDS:
            source = source.select(range(_MOST_BANDS))
            progress.warn(
                f"Only {_MOST_BANDS} bands are profiled at once: {listed(b.name for b in source.bands)}."
            )
        typed = {
            kind: _numbers(inputs[name])
            for kind, name in (("area", "AREAS"), ("sd", "DEVIATIONS"))
            if inputs[name]
        }
        thresholds = {}
        for at, band in enumerate(source.bands):
            learn = partial(automatic_thresholds, source.select([at]), progress.aside())
            thresholds[band.name] = {**learnt(self.ID, earlier, band.name, learn), **typed}
        output = GeoTiff(inputs["OUTPUT"], notes={self.ID: thresholds})
        write_geotiffs(Profiles(source, [*thresholds.values()]), [output], progress)
        return {}


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.replace(";", " ").replace(", ", " ").split()]
    except ValueError:
        numbers = []
    if not 0 < len(numbers) <= 4 or not all(0 <= number < 1e12 for number in numbers):
        raise LandfuseError(
            f'"{text}" cannot be read. Type up to four numbers, as in: 100, 800, 1500.5'
        )
    return numbers
