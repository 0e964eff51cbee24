"""The main job on a few points, so that its kernels are compiled before a user waits for them."""

import tempfile
from pathlib import Path

import laspy
import numpy as np

from ..core.assessment.accuracy import assess
from ..core.bands import Band
from ..core.geotiff import GeoTiff, write_geotiffs
from ..core.grid import Grid
from ..core.labels.layers import RasterLabels
from ..core.progress import SILENT
from ..core.raster import ArrayRaster
from ..core.raster_file import RasterFile
from ..core.sources import CloudSource, RasterSource
from .auto.job import Job, Problems
from .auto.mapping import Files, map_land_cover
from .classify import MapFiles
from .forest import Forest


def warm_up() -> None:
    rng = np.random.default_rng(0)
    cloud = laspy.create(point_format=6, file_version="1.4")
    cloud.x, cloud.y, cloud.z = rng.uniform(0, 40, (3, 2000))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        points, codes, result = (Path(name, file) for file in ("a.las", "a.tif", "b.tif"))
        cloud.write(points)
        grid, classes = Grid(20, 20, (0, 2, 0, 40, 0, -2)), rng.integers(1, 3, (1, 20, 20))
        write_geotiffs(ArrayRaster("", grid, [Band("class")], classes), [GeoTiff(codes)], SILENT)
        image = RasterFile(RasterSource(str(codes), ""))
        job = Job(
            [Forest(2)], [image], [CloudSource(points)], [RasterLabels(image)], resolution=0.7
        )
        map_land_cover(job, Files(MapFiles(result), None, None), Problems(), SILENT)
        assess(image, RasterLabels(image))
