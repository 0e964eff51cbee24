"""The main job on a few points, so that its kernels are compiled before a user waits for them."""

import tempfile
from pathlib import Path

import laspy
import numpy as np

from ..core.bands import Band
from ..core.geotiff import GeoTiff, write_geotiffs
from ..core.labels.layers import RasterLabels
from ..core.lidar.metrics import Settings
from ..core.lidar.rasterize import lidar_bands
from ..core.lidar.survey import Request
from ..core.progress import SILENT
from ..core.raster import ArrayRaster
from ..core.raster_file import RasterFile
from ..core.sources import CloudSource, RasterSource
from ..core.stack import stack
from .forest import Forest
from .model_file import load_model
from .predict import MapFiles, Options, classify
from .training import train


def warm_up() -> None:
    rng = np.random.default_rng(0)
    cloud = laspy.create(point_format=6, file_version="1.4")
    cloud.x, cloud.y, cloud.z = rng.uniform(0, 40, (3, 2000))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        points, codes, model, result = (
            Path(name, f) for f in ("a.las", "a.tif", "a.onnx", "b.tif")
        )
        cloud.write(points)
        with lidar_bands(
            Request([CloudSource(points)]), ["height"], Settings(), [], SILENT
        ) as cells:
            scene = stack([cells], resolution=1.5)
            classes = rng.integers(1, 3, (1, *scene.grid.window.shape))
            write_geotiffs(
                ArrayRaster("", scene.grid, [Band("class")], classes), [GeoTiff(codes)], SILENT
            )
            train(
                [scene], [RasterLabels(RasterFile(RasterSource(str(codes), "")))], Forest(2), model
            )
            classify(scene, load_model(model), MapFiles(result), Options())
