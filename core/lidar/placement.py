"""Putting clouds in their place: which CRS each is really in, and its points in metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import laspy
import numpy as np

from ..crs import crs_name, differ, height_unit, horizontal, linear_unit, metres_per_unit, reproject
from ..errors import LandfuseError, listed
from ..grid import Grid, Window
from ..interpolate import at_points
from ..jit import kernel
from ..progress import Progress
from ..raster import Raster
from .cloud import Cloud

MARGIN = 64.0  # metres round a reference grid in which points still shape the terrain
_MESH_STEPS = 32


@dataclass(frozen=True)
class Frame:
    """Axes in metres, parallel to the output's: x along its rows, y down its columns."""

    axes: Grid  # only its transform and CRS count: a pixel is a metre
    size: tuple[float, float] | None = None  # of the reference grid, whose corner is the origin

    @classmethod
    def of(cls, grid: Grid, crs: str) -> "Frame":
        across, down = Grid(grid.width, grid.height, grid.transform, crs).pixel_size
        x, a, b, y, c, d = grid.transform
        axes = Grid(1, 1, (x, a / across, b / down, y, c / across, d / down), crs)
        return cls(axes, (grid.width * across, grid.height * down))

    def reaches(self, bounds: np.ndarray, crs: str, margin: float = 0) -> bool:
        """Tell whether a box in `crs` comes within `margin` of the reference grid."""
        if self.size is None:
            return True
        x, y = self.axes.to_pixel(np.meshgrid(*bounds.T), crs)
        wanted = Window.around(*np.array([[0, 0], self.size]).T).grow(int(margin))
        return bool(Window.around(x, y).clip(wanted).size)


@dataclass(frozen=True)
class Placed:
    """A cloud, and the CRS that it was found to be in."""

    cloud: Cloud
    crs: str
    frame: Frame
    given_z_unit: float | None = None

    @cached_property
    def z_unit(self) -> float:
        """The metres in a unit of height: as the user or the file says, or else as across."""
        return self.given_z_unit or self.cloud.z_unit or linear_unit(self.crs)

    def metres(self, points: laspy.ScaleAwarePointRecord) -> tuple[np.ndarray, ...]:
        """Return x and y in the frame, and z in metres."""
        axes, same = self.frame.axes, not differ(self.crs, self.frame.axes.crs)
        x, y, z = _placed(
            *(points.X, points.Y, points.Z, points.scales, points.offsets, self.z_unit),
            np.array(axes.transform if same else (0, 1, 0, 0, 0, 1), float),
        )
        if same:
            return x, y, z
        xs, ys = (np.linspace(v.min(), v.max() + 1e-6, _MESH_STEPS + 1) for v in (x, y))
        lattice = xs[0], ys[0], np.ptp(xs) / _MESH_STEPS, np.ptp(ys) / _MESH_STEPS
        nodes = axes.to_pixel(np.meshgrid(xs, ys), self.crs)
        return *(at_points(side, x, y, *lattice) for side in nodes), z


@kernel
def _placed(
    east: np.ndarray,
    north: np.ndarray,
    up: np.ndarray,
    scales: np.ndarray,
    offsets: np.ndarray,
    z_unit: float,
    transform: np.ndarray,
) -> np.ndarray:
    """Turn the stored whole numbers into positions on axes, in one pass."""
    x0, a, b, y0, c, d = transform
    xyz, area = np.empty((3, len(east))), a * d - b * c
    for n in range(len(east)):
        x, y = east[n] * scales[0] + offsets[0] - x0, north[n] * scales[1] + offsets[1] - y0
        xyz[0, n], xyz[1, n] = (d * x - b * y) / area, (a * y - c * x) / area
        xyz[2, n] = (up[n] * scales[2] + offsets[2]) * z_unit
    return xyz


def place(
    clouds: Sequence[Cloud], reference: Raster | None, crs: str, progress: Progress
) -> list[Placed]:
    """Return the clouds that are needed, in one frame. `crs` is the user's word on their CRS."""
    z_unit, crs = height_unit(crs) if crs else None, horizontal(crs)
    bounds = {cloud: cloud.bounds() for cloud in clouds}
    declared = next((cloud.crs for cloud in clouds if cloud.crs), "")
    if reference is None:
        target = crs or declared
        if not target:
            progress.warn(
                "The points have no coordinate system, so their units are taken to be metres. "
                'Set "Coordinate system of the points" to put the result on the map.'
            )
        first = clouds[0]
        middle = reproject(bounds[first][0].mean(axis=0), crs or first.crs, target)
        across, down = metres_per_unit(target, *middle)
        frame = Frame(Grid(1, 1, (0, 1 / across, 0, 0, 0, -1 / down), target))
        return [Placed(cloud, crs or cloud.crs or target, frame, z_unit) for cloud in clouds]

    frame = Frame.of(reference.grid, reference.grid.crs or crs or declared)
    placed, overlapping = [], False
    for stated in dict.fromkeys(cloud.crs for cloud in clouds):
        group = [cloud for cloud in clouds if cloud.crs == stated]
        candidates = [*filter(None, (crs, stated)), frame.axes.crs]
        fitting = [c for c in candidates if any(frame.reaches(bounds[g][0], c) for g in group)]
        found, overlapping = (fitting or candidates)[0], overlapping or bool(fitting)
        if not stated or differ(stated, found):
            progress.info(
                f'"{group[0].name}" declares {crs_name(stated)}. It is read as {crs_name(found)}.'
            )
        for cloud in group:
            box, complete = bounds[cloud]
            if not complete or frame.reaches(box, found, MARGIN):
                placed.append(Placed(cloud, found, frame, z_unit))
    if not overlapping and all(complete for _, complete in bounds.values()):
        raise no_overlap_error(clouds, reference)
    return placed


def no_overlap_error(clouds: Sequence[Cloud], reference: Raster) -> LandfuseError:
    return LandfuseError(
        f"The points in {listed((cloud.name for cloud in clouds), 3)} ({crs_name(clouds[0].crs)}) "
        f'do not overlap "{reference.name}" ({crs_name(reference.grid.crs)}). Check that both '
        'cover the same place, or set "Coordinate system of the points".'
    )
