"""Writing the synthetic sample park: an image, a point cloud, and two layers of labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..atomic import staged_outputs
from ..geopackage import Layer, write_layer
from ..geotiff import GeoTiff, write_geotiffs
from ..progress import SILENT, Progress
from .landscape import COVERS, PIXEL, Landscape, make_landscape
from .survey import photograph, scan

CLASS_FIELD = "cover"
_POLYGONS_PER_CLASS = 12
_LARGEST_RADIUS = 3.0  # metres
_POLYGON_SPACING = 9.0
_REFERENCE_POINTS = 1500


class ParkFiles(NamedTuple):
    image: Path
    lidar: Path
    training: Path
    reference: Path


def create_park(folder: Path, seed: int = 0, progress: Progress = SILENT) -> ParkFiles:
    names = ("image.tif", "lidar.laz", "training.gpkg", "reference.gpkg")
    files = ParkFiles(*(folder / f"synthetic_{name}" for name in names))
    rng = np.random.default_rng(seed)
    park = make_landscape(rng)
    progress.check()
    progress.show(0.3)
    with staged_outputs() as stage:
        image = GeoTiff(stage(files.image), notes={"synthetic": True})
        write_geotiffs(photograph(park, rng), [image], progress.part(0.5, 0.6))
        scan(park, rng).write(stage(files.lidar))
        progress.check()
        progress.show(0.8)
        polygons, labelled = _training_polygons(park, rng)
        _write_layer(stage(files.training), park, "Polygon", polygons)
        _write_layer(stage(files.reference), park, "Point", _reference(park, labelled, rng))
        progress.check()
    return files


def _training_polygons(
    park: Landscape, rng: np.random.Generator
) -> tuple[list[tuple[str, str]], np.ndarray]:
    """Return small polygons well inside each cover, and the pixels on or near them."""
    edge = ndimage.maximum_filter(park.cover, 3) != ndimage.minimum_filter(park.cover, 3)
    edge[[0, -1]] = edge[:, [0, -1]] = True
    room = ndimage.distance_transform_edt(~edge)
    polygons, near = [], np.zeros(park.cover.shape, bool)
    for kind, name in enumerate(COVERS):
        spots = rng.permutation(np.argwhere((park.cover == kind) & (room >= 1.2 / PIXEL)))
        for _ in range(_POLYGONS_PER_CLASS):
            if not len(spots):
                break
            row, col = spots[0]
            spots = spots[np.hypot(*(spots - spots[0]).T) > _POLYGON_SPACING / PIXEL]
            radius = min(room[row, col] + 0.5, _LARGEST_RADIUS / PIXEL)
            turns = (np.arange(7) + rng.uniform(-0.3, 0.3, 7)) / 7 + rng.random()
            ring = radius * rng.uniform(0.8, 1, 7) * np.exp(2j * np.pi * turns)
            x, y = park.grid.to_map(col + 0.5 + ring.real, row + 0.5 + ring.imag)
            corners = ", ".join(f"{x[at]:.2f} {y[at]:.2f}" for at in (*range(7), 0))
            polygons.append((f"POLYGON (({corners}))", name))
            reach = int(radius) + 4
            near[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1] = (
                True
            )
    return polygons, near


def _reference(
    park: Landscape, taken: np.ndarray, rng: np.random.Generator
) -> list[tuple[str, str]]:
    """Return points drawn at random from everywhere away from the training polygons."""
    row, col = rng.choice(np.argwhere(~taken), _REFERENCE_POINTS, replace=False).T
    places = zip(*park.grid.to_map(col + 0.5, row + 0.5), park.cover[row, col], strict=True)
    return [(f"POINT ({x} {y})", COVERS[kind]) for x, y, kind in places]


def _write_layer(path: Path, park: Landscape, shape: str, rows: Sequence[tuple[str, str]]) -> None:
    about = "Synthetic labels that Landfuse generated. Not a real place."
    write_layer(path, Layer(shape, park.grid.crs, {CLASS_FIELD: str}, rows, about))
