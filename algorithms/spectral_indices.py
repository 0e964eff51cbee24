from typing import Any

from ..core.features.index_table import INDICES
from ..core.features.sensors import ROLES
from ..core.progress import Progress
from . import parameters as p
from .features import chosen_sensor, sensor_parameter
from .inputs import Inputs
from .tool import BANDS, Tool


class SpectralIndices(Tool):
    ID, TITLE, GROUP, PAGE = "spectralindices", "Spectral indices", BANDS, "indices"
    TAGS = ("ndvi", "vegetation", "band math", "expression")
    HELP = """Computes NDVI and other indices, or your own expression, as named bands.

    With no index and no expression chosen, you get every index that the image's bands allow.

    Which band is red, near infrared and so on is read from the file, and shown in the log. Where the
    file does not say, choose the sensor, or choose each band under Advanced.

    Some indices, such as EVI and SAVI, are right only on reflectance from 0 to 1. For an image with
    other values, set the reflectance scale under Advanced.

    An expression uses band names, or b1, b2 and so on, as in <b>ratio = nir / green</b>. Put each
    on its own line."""

    def define(self) -> list[Any]:
        indices = [f"{index.name.upper()} ({index.title})" for index in INDICES]
        return [
            p.raster("INPUT", "Image", "A raster with the bands that the indices need."),
            p.choice(
                "INDICES",
                "Indices",
                "If none is chosen, all that are possible.",
                indices,
                many=True,
            ),
            sensor_parameter(),
            p.text("EXPRESSION", "Your own expressions", "One on each line: name = formula.", True),
            *p.advanced(
                p.switch(
                    "ONE_INDEX",
                    "With no index chosen, give only NDVI",
                    "For a colour photograph with no near infrared, ExG takes its place.",
                ),
                *(
                    p.band(
                        name.upper(),
                        f"{role.title} band",
                        "Overrides the file and the sensor.",
                        "INPUT",
                    )
                    for name, role in ROLES.items()
                ),
                *p.reflectance(),
            ),
            p.raster_output("OUTPUT", "Indices", "One named band for each index and expression."),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.features.indices import greenness_index, spectral_indices
        from ..core.features.roles import find_roles
        from ..core.geotiff import GeoTiff, write_geotiffs

        image = inputs.raster("INPUT")
        chosen = {name: image.position_of(n) for name in ROLES if (n := inputs[name.upper()])}
        roles = find_roles(image, chosen_sensor(inputs), chosen)
        wanted = [INDICES[at] for at in dict.fromkeys(inputs["INDICES"] or ())]
        if inputs["ONE_INDEX"] and not wanted:
            wanted = [greenness_index(image, roles)]
        scale, offset = inputs["SCALE"], inputs["OFFSET"]
        indices = spectral_indices(
            image,
            roles,
            wanted,
            inputs["EXPRESSION"] or "",
            (scale or 1, offset or 0) if scale or offset else None,
            progress,
        )
        write_geotiffs(indices, [GeoTiff(inputs["OUTPUT"])], progress)
        return {}
