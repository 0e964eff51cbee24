from typing import Any

from ..core.lidar.metric_sets import SETS
from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .point_clouds import cloud_parameters, ground_parameters, read_request
from .tool import BANDS, Tool


class LidarToRaster(Tool):
    ID, TITLE, GROUP, PAGE = "lidartoraster", "LiDAR to raster", BANDS, "lidar"
    TAGS = ("las", "laz", "point cloud", "canopy", "chm", "dtm", "dsm", "metrics", "slope")
    HELP = """Turns LAS or LAZ point clouds into bands that a model can learn from.

    <b>height</b> is the highest point in each cell, in metres above the ground. <b>intensity</b> is
    the mean strength of the returns. <b>returns</b> is the mean number of returns per pulse, which
    is high in foliage and 1 on hard surfaces. Under <b>Bands</b> there are many more, such as canopy
    cover and the share of returns in the shrub layer.

    Choose your image as the reference grid, so that the cells match its pixels. Gaps between
    points are filled. Larger voids, such as water, stay empty.

    If the cloud has no ground class, the ground is found. Noise and stray points are left out."""

    def define(self) -> list[Any]:
        titles = [title for title, _ in SETS.values()]
        return [
            *cloud_parameters(),
            p.choice(
                "METRICS", "Bands", "Each choice is one band or a set.", titles, [0, 1, 2, 3], True
            ),
            *p.advanced(
                p.text(
                    "HEIGHT_LAYERS", "Heights between layers", "In metres. If not set: 0.5, 2, 5."
                ),
                p.number(
                    "COVER_HEIGHT", "Canopy starts at", "In metres, for canopy cover.", 0, 200, 2
                ),
                p.number(
                    "RADIUS",
                    "Search radius in metres",
                    "Statistics use the points this near a cell's centre, or at 0 those in the cell. "
                    "If not set, a radius is used where cells are finer than the points.",
                    0,
                    200,
                ),
                *ground_parameters(),
            ),
            p.raster_output("OUTPUT", "LiDAR bands", "One named band for each metric."),
            p.raster_output("TERRAIN", "Terrain", "Elevation of the ground, in metres.", True),
            p.raster_output(
                "SURFACE", "Surface", "Elevation of the highest point, in metres.", True
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.lidar.metrics import Settings, parse_layers
        from ..core.lidar.rasterize import lidar_bands

        sets = [[*SETS][at] for at in sorted(set(inputs["METRICS"]))]
        layers = (
            parse_layers(inputs["HEIGHT_LAYERS"]) if inputs["HEIGHT_LAYERS"] else Settings.layers
        )
        settings = Settings(inputs["RADIUS"], layers, inputs["COVER_HEIGHT"])
        elevations = [name for name in ("terrain", "surface") if inputs[name.upper()]]
        with lidar_bands(
            read_request(inputs), sets, settings, elevations, progress.part(0, 0.7)
        ) as cells:
            count = len(cells.bands) - len(elevations)
            outputs = [GeoTiff(inputs["OUTPUT"], slice(count))]
            for at, name in enumerate(elevations, start=count):
                outputs.append(GeoTiff(inputs[name.upper()], slice(at, at + 1)))
            write_geotiffs(cells, outputs, progress.part(0.7, 1))
        return {}
