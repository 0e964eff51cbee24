"""Finding the ground in points that have no ground class.

It works on the lowest point of each cell, in five steps:

1. Lone pits, which are reflections and not ground, are dropped.
2. The surface is opened with ever wider discs, as in Pingel's simple morphological filter. What a
   step cuts off too steeply is an object.
3. Opening also cuts ridges and the edges of terraces. So the ground grows back, a few cells at a
   time, over whatever continues its local plane.
4. Points that stand out of the plane of the ground round them, such as low shrubs, are dropped.
5. So are roofs that are wider than the last disc.

Each step reaches a bounded distance, so tiles with a halo leave no trace.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine import run_all, run_tasks
from ..grid import Window
from ..jit import kernel
from ..progress import Progress
from . import roofs
from .gaps import nearest
from .store import BUCKET, PointStore, bucket_key, in_order, sort_into_runs

_TILE = 512  # cells
# Radii are in point spacings, or in cells where points are closer than that.
_PIT_RADIUS, _PIT_DEPTH, _PIT_PEERS, _PIT_SHARE = 14, 1.5, 10, 0.02
_FILL_RADIUS = 5
_WIDEST = 40.0  # metres: the radius of the last disc
_STEP, _STEP_PER_SPACING, _SLOPE = 0.1, 0.2, 0.15  # how much one opening may cut from ground
_PLANE_RADIUS, _PLANE_POINTS = 2.5, 4
_GROWTHS, _GROWTH_RISE, _GROWTH_CONE, _GROWTH_ROUGHNESS = 6, 0.25, 0.8, 0.7
_SPIKE, _SPIKE_PER_ROUGHNESS = 0.2, 2.5


def cell_size(store: PointStore) -> float:
    """Return 1 m, or for very sparse points a larger power of two."""
    return min(2.0 ** max(math.ceil(math.log2(store.spacing / 3)), 0), BUCKET)


def with_ground_found(store: PointStore, progress: Progress) -> PointStore:
    """Return the store with ground points added, wherever a file had no ground class."""
    runs, cell, spacing = store.runs, cell_size(store), store.spacing
    keys = bucket_key(runs["row"], runs["col"])
    lacking = runs["unclassed"] & ~np.isin(keys, keys[runs["ground"] & ~runs["unclassed"]])
    per = round(BUCKET / cell)
    unit, side = max(spacing / cell, 1), _TILE // per
    radii = (_PIT_RADIUS, _FILL_RADIUS, *[_PLANE_RADIUS] * (_GROWTHS + 1))
    halo = math.ceil((sum(math.ceil(r * unit) for r in radii) + 2 * _WIDEST / cell) / per)
    corners = np.unique(
        np.c_[runs["row"] - store.buckets.row, runs["col"] - store.buckets.col][lacking] // side,
        axis=0,
    )
    tiles = [
        Window(row, col, side, side) for row, col in (corners * side + store.buckets[:2]).tolist()
    ]
    wanted = np.unique(keys[lacking])

    step = max(roofs.STEP, cell)
    joined = round(step / cell)

    def find(job: tuple[Window, np.ndarray | None]) -> tuple[np.ndarray, roofs.Floor]:
        tile, levels = job
        area = tile.grow(halo).clip(store.buckets)
        lowest = lowest_points(store, area, cell)
        inner = Window(*(per * n for n in tile.clip(area))).within(Window(*(per * n for n in area)))
        lowest, ground = lowest[inner], _ground_cells(lowest, cell, spacing, unit)[inner]
        if levels is not None:
            rows, cols = (np.arange(size) // joined for size in ground.shape)
            ground &= lowest[..., 2] < levels[np.ix_(rows, cols)]
        x, y, z, _ = lowest[ground].T
        inside = np.isin(bucket_key(y // BUCKET, (x // BUCKET).astype(int)), wanted)
        return np.array([x, y, z])[:, inside], roofs.Floor.of(lowest[..., 2], ground, joined, _TILE)

    tables: dict[Window, np.ndarray] = {}
    floors: dict[Window, roofs.Floor] = {}

    def add(jobs: Sequence[tuple[Window, np.ndarray | None]], part: Progress) -> None:
        found = run_tasks(find, jobs, len(jobs), part, 200_000_000, anywhere=True)
        for (tile, _), (points, floor) in zip(jobs, found, strict=True):
            tables[tile], floors[tile] = _appended(store, points), floor

    def roofed(tile: Window) -> list[tuple[Window, np.ndarray]]:
        levels = roofs.roof_levels(floors, tile, step)
        return [(tile, levels)] if np.isfinite(levels).any() else []

    add([(tile, None) for tile in tiles], progress.part(0, 0.9))
    again = run_all(roofed, tiles, progress.part(0.9, 0.95))
    add([job for jobs in again for job in jobs], progress.part(0.95, 1))
    return replace(store, runs=in_order(np.concatenate([runs, *tables.values()])))


def _appended(store: PointStore, points: np.ndarray) -> np.ndarray:
    """Write ground points at the end of the store's file, and return their runs."""
    x, y, z = points
    if not len(z):
        return store.runs[:0]
    fields = np.zeros(len(z), store.record)
    fields["z"] = z
    fields, added = sort_into_runs(x, y, fields, np.ones(len(z), bool))
    with store.path.open("ab") as file:
        added["added"] = True
        added["start"] += file.tell() // store.record.itemsize
        file.write(fields.view(np.uint8).data)
    return added


def lowest_points(
    store: PointStore, buckets: Window, cell: float, ground_only: bool = False
) -> np.ndarray:
    """Return (row, column, x y z and number of returns) of each cell's lowest point, or NaN."""
    per = round(BUCKET / cell)
    lowest = np.full((buckets.height * per, buckets.width * per, 4), np.nan)
    for points in store.batches(buckets, ground_only):
        corner = buckets.col * BUCKET, buckets.row * BUCKET
        _keep_lowest(lowest, points.x, points.y, points["z"], points["of"], *corner, cell)
    return lowest


def _ground_cells(lowest: np.ndarray, cell: float, spacing: float, unit: float) -> np.ndarray:
    z = lowest[..., 2].astype(np.float32)
    z[_pits(z, lowest[..., 3] == 1, int(_PIT_RADIUS * unit))] = np.nan
    filled = ~np.isnan(z)
    donor = nearest(filled, _FILL_RADIUS * unit)
    surface = np.where(donor < 0, np.float32(np.inf), z.ravel()[donor])
    allowed = _STEP + _STEP_PER_SPACING * spacing + _SLOPE * np.arange(cell, _WIDEST + cell, cell)
    ground, reach = filled & ~_cut_by_opening(surface, allowed), round(_PLANE_RADIUS * unit)
    candidates = filled & ~ground
    for _ in range(_GROWTHS):
        rise, roughness = _above_plane(
            lowest, ground, candidates, reach, _GROWTH_RISE, _GROWTH_CONE
        )
        grown = (rise < _GROWTH_RISE) & (roughness < _GROWTH_ROUGHNESS)
        ground |= grown
        # Only near new ground can the answer change.
        candidates = filled & ~ground & (nearest(grown, 1.5 * reach + 1) >= 0)
    rise, roughness = _above_plane(lowest, ground, ground, reach, np.inf, 0.0)
    return ground & ~(rise > _SPIKE + _SPIKE_PER_ROUGHNESS * roughness)


@kernel
def _keep_lowest(
    lowest: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    of: np.ndarray,
    left: float,
    top: float,
    cell: float,
) -> None:
    for n in range(len(x)):
        row = min(int((y[n] - top) / cell), lowest.shape[0] - 1)
        col = min(int((x[n] - left) / cell), lowest.shape[1] - 1)
        held = lowest[row, col, 2]
        # A tie goes by place, so that the order of the points has no say.
        if z[n] > held or (
            z[n] == held and (x[n], y[n]) > (lowest[row, col, 0], lowest[row, col, 1])
        ):
            continue
        lowest[row, col, 0], lowest[row, col, 1] = x[n], y[n]
        lowest[row, col, 2], lowest[row, col, 3] = z[n], of[n]


@kernel
def _pits(z: np.ndarray, suspect: np.ndarray, reach: int) -> np.ndarray:
    """A last return among several is not suspect: under trees, true ground is as lonely as a pit."""
    height, width = z.shape
    pits = np.zeros((height, width), np.bool_)
    for row in range(height):
        for col in range(width):
            if not suspect[row, col]:
                continue
            level, peers, others = z[row, col] + _PIT_DEPTH, 0, 0
            for j in range(max(row - reach, 0), min(row + reach + 1, height)):
                for i in range(max(col - reach, 0), min(col + reach + 1, width)):
                    peers += z[j, i] < level
                    others += z[j, i] >= level
                if peers > _PIT_PEERS:
                    break
            pits[row, col] = peers <= _PIT_PEERS and peers < _PIT_SHARE * (peers + others)
    return pits


@kernel
def _erode(source: np.ndarray, turn: int, target: np.ndarray) -> None:
    """Take the least of each cell and its neighbours. Crosses and squares in turn make an octagon."""
    height, width = source.shape
    column = np.empty(width, np.float32)
    for row in range(height):
        above, here, below = source[max(row - 1, 0)], source[row], source[min(row + 1, height - 1)]
        for col in range(width):
            column[col] = min(above[col], here[col], below[col])
        sides, out = column if turn % 5 == 1 or turn % 5 == 3 else here, target[row]
        for col in range(width - 2):
            out[col + 1] = min(sides[col], column[col + 1], sides[col + 2])
        out[0], out[-1] = (
            min(column[0], sides[min(1, width - 1)]),
            min(column[-1], sides[-min(2, width)]),
        )


def _cut_by_opening(surface: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Voids are infinite in `surface`, and no disc has its middle in one."""
    void, cut = np.isinf(surface), np.zeros(surface.shape, bool)
    eroded, spare = surface.copy(), np.empty_like(surface)
    for radius, limit in enumerate(allowed):
        _erode(eroded, radius, spare)
        eroded, spare = spare, eroded
        upturned = np.where(void, surface.dtype.type(np.inf), -eroded)
        for turn in range(radius + 1):
            _erode(upturned, turn, spare)
            upturned, spare = spare, upturned
        with np.errstate(invalid="ignore"):
            cut |= surface + upturned > limit
        surface = -upturned
    return cut


@kernel
def _above_plane(
    lowest: np.ndarray, ground: np.ndarray, asked: np.ndarray, reach: int, slack: float, cone: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each asked point's height over the plane of the ground round it, and that plane's error.

    Ground that lies more than `slack` plus `cone` times its distance above or below
    the point is left out, as across a cliff.
    """
    height, width = ground.shape
    rise, roughness = np.full((height, width), np.nan), np.full((height, width), np.nan)
    for row in range(height):
        for col in range(width):
            if not asked[row, col]:
                continue
            n = sx = sy = sz = xx = xy = yy = xz = yz = zz = 0.0
            for j in range(max(row - reach, 0), min(row + reach + 1, height)):
                for i in range(max(col - reach, 0), min(col + reach + 1, width)):
                    if not ground[j, i] or (j == row and i == col):
                        continue
                    x, y = (
                        lowest[j, i, 0] - lowest[row, col, 0],
                        lowest[j, i, 1] - lowest[row, col, 1],
                    )
                    z = lowest[j, i, 2] - lowest[row, col, 2]
                    if max(abs(z) - slack, 0.0) ** 2 <= cone * cone * (x * x + y * y):
                        n, sx, sy, sz = n + 1, sx + x, sy + y, sz + z
                        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
                        xz, yz, zz = xz + x * z, yz + y * z, zz + z * z
            if n >= _PLANE_POINTS:
                sx, sy, sz = sx / n, sy / n, sz / n
                # A little ridge keeps the plane level across a line of points.
                xx, yy, xy = xx / n - sx * sx + 0.05, yy / n - sy * sy + 0.05, xy / n - sx * sy
                xz, yz, zz = xz / n - sx * sz, yz / n - sy * sz, zz / n - sz * sz
                p, q = (
                    (xz * yy - yz * xy) / (xx * yy - xy * xy),
                    (yz * xx - xz * xy) / (xx * yy - xy * xy),
                )
                rise[row, col] = p * sx + q * sy - sz
                roughness[row, col] = math.sqrt(max(zz - p * xz - q * yz, 0.0))
    return rise, roughness
