"""A set of clouds made ready to measure: decoded, rid of strays, and with its ground known."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..atomic import require_room
from ..errors import LandfuseError, listed
from ..geotiff import GeoTiff, write_geotiffs
from ..grid import Grid, Window
from ..interpolate import at_points, on_mesh
from ..progress import Progress
from ..raster import Raster
from ..raster_file import RasterFile
from ..sources import CloudSource, RasterSource
from .collection import open_clouds
from .decode import Extras, decode
from .ground_filter import cell_size, with_ground_found
from .outliers import far_off, strays
from .placement import Frame, Placed, no_overlap_error, place
from .store import BUCKET, POINT, PointStore
from .terrain import Terrain

_MOST_CELLS_PER_SPACING = 200
_MOST_EMPTY_BUCKETS = 20_000_000  # about 5,000 km²
_LONGEST_GAP = 10_000  # buckets, or 160 km


@dataclass(frozen=True)
class Request:
    """The grid is the reference's, or the clouds' extent. `resolution` sets the cell size of either.

    With neither, cells are about two point spacings wide.
    """

    sources: Sequence[CloudSource]
    reference: Raster | None = None
    resolution: float | None = None  # metres
    crs: str = ""
    use_classes: bool = True  # or else find the ground even where the files have it
    tin: bool = False
    to_classify: bool = False  # the terrain is for testing points against, and not for a grid
    scratch: Path | None = None


@dataclass(frozen=True)
class Lattice:
    """Ground elevations at nodes `step` metres apart, the first of which is at (`left`, `top`)."""

    nodes: np.ndarray
    left: float
    top: float
    step: float

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return at_points(self.nodes, x, y, self.left, self.top, self.step, self.step)

    def on(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return on_mesh(self.nodes, (xs - self.left) / self.step, (ys - self.top) / self.step)


@dataclass(frozen=True)
class Survey:
    name: str
    clouds: Sequence[Placed]
    grid: Grid
    store: PointStore
    strays: np.ndarray  # the runs that were left out
    terrain: Raster
    terrain_step: float
    tin: bool

    def ground_under(self, buckets: Window) -> Lattice:
        whole, per = self.store.buckets, round(BUCKET / self.terrain_step)
        row, col = (buckets.row - whole.row) * per, (buckets.col - whole.col) * per
        nodes = self.terrain.read(
            Window(row, col, buckets.height * per + 1, buckets.width * per + 1)
        )
        return Lattice(
            nodes[0].astype(float), buckets.col * BUCKET, buckets.row * BUCKET, self.terrain_step
        )


@contextmanager
def surveyed(
    request: Request,
    progress: Progress,
    extras: Callable[[Sequence[Placed]], Extras] = lambda _: Extras(),
) -> Iterator[Survey]:
    """Decode the clouds once. The survey can be read until the block ends."""
    reference, resolution = request.reference, request.resolution
    clouds = place(open_clouds(request.sources, progress), reference, request.crs, progress)
    frame, name = clouds[0].frame, listed((placed.cloud.name for placed in clouds), 3)
    grid = reference and replace(reference.grid, crs=frame.axes.crs)
    if grid and resolution:
        grid = grid.at_resolution(resolution, resolution)
    elif resolution:
        _refuse_too_many_cells(clouds[0], resolution)
    with tempfile.TemporaryDirectory(
        prefix="landfuse-", dir=request.scratch, ignore_cleanup_errors=True
    ) as folder:
        if not reference:  # with one, most of the points may lie beyond it
            size = sum(placed.cloud.count for placed in clouds) * np.dtype(POINT).itemsize
            require_room(Path(folder), size, f"The decoded points of {name}")
        store = decode(
            clouds,
            Path(folder, "points"),
            extras(clouds),
            request.use_classes,
            progress.part(0, 0.8),
        )
        if reference and not (store and _touches(store, frame)):
            raise no_overlap_error([placed.cloud for placed in clouds], reference)
        if store is None:
            raise LandfuseError(f"All the points in {name} are marked as noise or withheld.")
        stray = far_off(store.runs)
        near = store.only(~stray)
        grid = grid or _grid_around(near, frame, resolution or _round_size(2 * near.spacing))
        _check(near, name, min(grid.pixel_size))
        stray[~stray] = strays(near.runs, near.buckets)
        store, left_out = store.only(~stray), store.runs[stray]
        if (unit := clouds[0].z_unit) != 1:
            progress.info(f"Heights are read in units of {unit:.4g} m.")
        progress.info(
            f"{store.runs['count'].sum():,} points, with pulses {store.spacing:.2g} m apart."
        )
        if left_out.size:
            progress.info(f"Left out {left_out['count'].sum():,} stray point(s) far from the rest.")
        if store.runs["unclassed"].any():
            progress.info(
                "Finding the ground" + ", as it is not classed" * request.use_classes + "."
            )
            store = with_ground_found(store, progress.part(0.8, 0.93))
        if not store.runs["ground"].any():
            raise LandfuseError(
                f"No ground could be found in {name}. Check that it is a survey of land."
            )
        # As close as the ground points, but no closer than the cells need.
        step = max(store.ground_spacing / (2 if request.tin else 1), min(grid.pixel_size) / 2)
        terrain = Terrain(store, cell_size(store) if request.to_classify else step, request.tin)
        nodes = Path(folder, "terrain.tif")
        write_geotiffs(terrain, [GeoTiff(nodes)], progress.part(0.93, 1))
        saved = RasterFile(RasterSource(str(nodes), terrain.name))
        yield Survey(name, clouds, grid, store, left_out, saved, terrain.step, request.tin)


def _touches(store: PointStore, frame: Frame) -> bool:
    """Points in the margin round a reference grid shape its terrain, but are not on it."""
    x, y, (width, height) = (
        store.runs["col"] * BUCKET,
        store.runs["row"] * BUCKET,
        frame.size or (0, 0),
    )
    return bool(((x >= 0) & (x < width) & (y >= 0) & (y < height)).any())


def _refuse_too_many_cells(placed: Placed, size: float) -> None:
    """Let the grid's own limit refuse a mistyped cell size before any point is decoded."""
    x, y = placed.frame.axes.to_pixel(placed.cloud.first_bounds.T, placed.crs)
    Grid(*Window.around(x / size, y / size).shape[::-1])


def _round_size(metres: float) -> float:
    power = 10.0 ** math.floor(math.log10(metres))
    return min((k * power for k in (1, 2, 2.5, 5, 10)), key=lambda s: abs(math.log(s / metres)))


def _grid_around(store: PointStore, frame: Frame, size: float) -> Grid:
    """Cell edges lie on multiples of the cell size, so that neighbouring surveys line up."""
    x, y = (np.array([store.low[axis], store.high[axis]]) / size for axis in "xy")
    return frame.axes.scaled(size, size).crop(Window.around(x, y))


def _check(store: PointStore, name: str, pixel: float) -> None:
    empty, length = store.buckets.size - len(store.runs), max(store.buckets.shape)
    if empty > _MOST_EMPTY_BUCKETS or length > max(10 * len(store.runs), _LONGEST_GAP):
        height, width = (side * BUCKET / 1000 for side in store.buckets.shape)
        raise LandfuseError(
            f"The points in {name} are scattered over {width:,.0f} × {height:,.0f} km, nearly all "
            "of it empty. Run each site on its own, or give a reference grid."
        )
    if store.spacing > _MOST_CELLS_PER_SPACING * pixel:
        raise LandfuseError(
            f"Cells of {pixel:.3g} m are far too small for {name}, whose points are "
            f"{store.spacing:.2g} m apart. Set a larger cell size, in metres."
        )
