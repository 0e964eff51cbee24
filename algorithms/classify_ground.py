from typing import Any

from ..core.progress import Progress
from ..core.sources import CloudSource
from . import parameters as p
from .inputs import Inputs
from .point_clouds import points_crs
from .tool import BANDS, Tool


class ClassifyGround(Tool):
    ID, TITLE, GROUP, PAGE = "classifyground", "Classify ground", BANDS, "lidar"
    TAGS = ("las", "laz", "point cloud", "filter", "smrf", "dtm")
    HELP = """Writes a copy of a point cloud in which the ground points have class 2.

    It has nothing to set, and serves towns, forest and steep slopes alike. Stray points far above or
    below become noise (class 7). Points that already have a class other than 0, 1 or 2 keep it.

    You do not need it before <b>LiDAR to raster</b>, which finds the ground by itself."""

    def define(self) -> list[Any]:
        return [
            p.file(
                "INPUT", "Point cloud (LAS or LAZ)", "For many files, run this as a batch.", False
            ),
            *p.advanced(points_crs()),
            p.file_output(
                "OUTPUT", "Classified cloud", "The same points, in the same order.", "laz las"
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.lidar.classify_ground import classify_ground
        from ..core.lidar.survey import Request

        request = Request(
            [CloudSource(inputs["INPUT"])], crs=inputs["CRS"] or "", scratch=inputs.scratch
        )
        classify_ground(request, inputs["OUTPUT"], progress)
        return {}
