from typing import TYPE_CHECKING, Any

from ..core.progress import Progress
from . import parameters as p
from .features import like_parameter
from .inputs import Inputs
from .tool import FEATURES, Tool

if TYPE_CHECKING:
    from ..core.raster import Raster

_GREYS = {
    "": "The first of these that the bands allow, or else the first band",
    "0.3 * red + 0.59 * green + 0.11 * blue": "0.3 red + 0.59 green + 0.11 blue",
    "0.3 * nir + 0.59 * red + 0.11 * green": "0.3 near infrared + 0.59 red + 0.11 green",
}
_ANGLES = (0, 45, 90, 135)


class Texture(Tool):
    ID, TITLE, GROUP, PAGE = "texture", "Texture", FEATURES, "features"
    TAGS = ("glcm", "haralick", "co-occurrence", "entropy")
    HELP = """Measures the grain round each pixel, which tells a crown from a lawn of the same green.

    It gives seven measures of the grey-level co-occurrence matrix: angular second moment, contrast,
    correlation, entropy, variance, inverse difference moment and sum average."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Image", "It is turned to grey, unless you choose a band."),
            p.band("BAND", "Band", "If not set, grey.", "INPUT"),
            p.whole("RADIUS", "Radius in pixels", "At 2, the window is 5 × 5.", 1, 50, 2),
            like_parameter("range of grey"),
            *p.advanced(
                p.whole(
                    "LEVELS", "Grey levels", "Into which the range of grey is cut.", 2, 256, 32
                ),
                p.choice("GREY", "Grey", "Where no band is chosen.", [*_GREYS.values()], 0),
                p.choice(
                    "DIRECTIONS",
                    "Directions",
                    "From east.",
                    [f"{a}°" for a in _ANGLES],
                    [0, 1, 2, 3],
                    True,
                ),
                p.switch(
                    "AVERAGE", "Average the directions", "Or else each has its own bands.", True
                ),
                p.number("MINIMUM", "Darkest grey", "If not set, the 0.5th percentile.", -1e9, 1e9),
                p.number(
                    "MAXIMUM", "Lightest grey", "If not set, the 99.5th percentile.", -1e9, 1e9
                ),
            ),
            p.raster_output("OUTPUT", "Texture", "Seven bands, or seven for each direction."),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.errors import LandfuseError
        from ..core.features import texture
        from ..core.features.learnt import learnt
        from ..core.geotiff import GeoTiff, write_geotiffs

        grey = self._grey(inputs, progress)
        ends = learnt(
            self.ID,
            inputs.optional_raster("LIKE"),
            "range",
            lambda: texture.grey_range(grey, progress),
        )
        ends = [
            end if inputs[name] is None else inputs[name]
            for name, end in zip(("MINIMUM", "MAXIMUM"), ends, strict=True)
        ]
        if ends[0] >= ends[1]:
            raise LandfuseError(
                f"The darkest grey ({ends[0]:g}) must be under the lightest ({ends[1]:g})."
            )
        progress.info(f'Grey is "{grey.bands[0].name}", from {ends[0]:.6g} to {ends[1]:.6g}.')
        angles = [_ANGLES[at] for at in sorted(set(inputs["DIRECTIONS"]))]
        result = texture.Texture(
            grey, inputs["RADIUS"], inputs["LEVELS"], ends, angles, inputs["AVERAGE"]
        )
        write_geotiffs(
            result, [GeoTiff(inputs["OUTPUT"], notes={self.ID: {"range": ends}})], progress
        )
        return {}

    def _grey(self, inputs: Inputs, progress: Progress) -> "Raster":
        from ..core.features.expression import Expression
        from ..core.features.indices import spectral_indices
        from ..core.features.roles import find_roles

        image, formulas = inputs.raster("INPUT"), [*_GREYS]
        if inputs["BAND"]:
            return image.select([image.position_of(inputs["BAND"])])
        roles = find_roles(image)
        possible = (text for text in formulas[1:] if set(Expression(text).names) <= set(roles))
        if formula := formulas[inputs["GREY"]] or next(possible, ""):
            return spectral_indices(image, roles, (), f"grey = {formula}", None, progress)
        return image.select([0])
