import re
from typing import Any

from ..core.bands import name_key, tidy
from ..core.classes import MAX_CLASSES, make_classes
from ..core.errors import LandfuseError
from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .label_styles import labelling_style
from .tool import START, Tool


class TrainingLayer(Tool):
    ID, TITLE, GROUP, PAGE = "traininglayer", "Create training layer", START, "mapping"
    ALWAYS_LOCAL = True
    TAGS = ("labels", "polygons", "digitise", "draw", "roi")
    HELP = """Creates an empty polygon layer to draw your labels in, with a drop-down of your classes.

    Switch on editing (the pencil), choose <b>Add Polygon Feature</b>, and draw.
    A right click ends a polygon and asks for its class.

    Draw five or more small polygons of each class, in different places, and in sun and shade."""

    def define(self) -> list[Any]:
        return [
            p.text("CLASSES", "Classes", "One on each line, or with commas between.", True, False),
            p.raster("GRID", "Image to draw on", "The layer gets its coordinate system.", True),
            *p.advanced(p.crs("CRS", "Or this coordinate system", "If not set, the project's.")),
            p.labels_output("Training labels", "Its field is called class.", "Polygon"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.atomic import staged_outputs
        from ..core.geopackage import Layer, write_layer

        lines = [line for line in inputs["CLASSES"].splitlines() if tidy(line)]
        words = lines if len(lines) > 1 else re.split("[,;\t]", "".join(lines))
        typed = filter(None, (tidy(word).strip(" ,;") for word in reversed(words)))
        names = {name_key(name): name for name in typed}
        if not 2 <= len(names) <= MAX_CLASSES:
            raise LandfuseError(f"Type from 2 to {MAX_CLASSES} class names, each on its own line.")
        if inputs["OUTPUT"].exists():
            raise LandfuseError(
                f'"{inputs["OUTPUT"]}" exists, and may hold labels that you drew. Choose a new name.'
            )
        image, fields = inputs.optional_raster("GRID"), {"class": str, "notes": str}
        crs = inputs["CRS"] or (image.grid.crs if image else inputs.project_crs or "EPSG:4326")
        # Numbered as training will number them, so that the map gets the same colours.
        classes = make_classes({n: names[key] for n, key in enumerate(sorted(names), start=1)})
        with staged_outputs() as stage:
            style = labelling_style("Polygon", fields, classes)
            write_layer(stage(inputs["OUTPUT"]), Layer("MultiPolygon", crs, fields), style)
        return {}
