"""Drawing a stratified random sample of a map's pixels, to be labelled without seeing the map."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..classes import Legend
from ..engine import run_tiles
from ..errors import LandfuseError, listed
from ..geopackage import Layer, point
from ..grid import Window
from ..labels.footprint import trained_on
from ..labels.layers import code_positions
from ..labels.shapes import Shapes
from ..progress import Progress
from ..raster_file import RasterFile
from ..sources import DESIGN_FIELDS
from ..tickets import lowest_tickets, tickets
from .areas import PixelAreas
from .census import take_census
from .estimates import Z

_GAP_PIXELS, _WIDEST_GAP = 5, 1000
_MOST_POINTS = 200_000


@dataclass(frozen=True)
class Plan:
    margin: float = 0.04  # of the overall accuracy, at 95%
    expected: float = 0.8  # overall accuracy
    fewest: int = 50  # points in a class
    gap: float | None = None  # metres from training labels
    seed: int = 0

    def allocate(self, areas: np.ndarray) -> np.ndarray:
        """Share the points out by area. Small classes get more, and none gets fewer for it."""
        needed = Z**2 * self.expected * (1 - self.expected) / self.margin**2
        return np.maximum(np.ceil(needed * areas / areas.sum() - 1e-9), self.fewest).astype(int)


def draw_sample(
    class_map: RasterFile, plan: Plan, avoided: Shapes | None, progress: Progress
) -> tuple[Layer, Legend]:
    """Return the points in random order, and the map's classes."""
    census, grid = take_census(class_map, progress.part(0, 0.3)), class_map.grid
    if not census.pixels:
        raise LandfuseError(f'"{class_map.name}" is empty. Choose a map with classes.')
    codes = np.array(sorted(census.pixels))
    areas = np.array([census.square_metres[code] for code in codes.tolist()])
    wanted = plan.allocate(areas)
    if wanted.sum() > _MOST_POINTS:
        raise LandfuseError(
            f"That would take {wanted.sum():,} points, and the limit is {_MOST_POINTS:,}. Allow a "
            "wider margin, in percentage points, or fewer points in each class."
        )
    found, reach = _candidates(class_map, plan, avoided, int(wanted.max()), progress.part(0.3, 1))
    if not reach:
        raise LandfuseError(
            f'All of "{class_map.name}" lies on or near training labels, so nothing is left to check '
            "it with. Keep a shorter distance, or train on fewer labels."
        )
    stratum, near = np.searchsorted(codes, found[0]), found[3] == 1
    # A class that lies wholly on its training labels must still be sampled, or it has no estimate.
    covered = np.bincount(stratum, ~near, len(codes)) < 2
    found, stratum = found[:, ~near | covered[stratum]], stratum[~near | covered[stratum]]
    found = found[:, np.arange(len(stratum)) - np.searchsorted(stratum, stratum) < wanted[stratum]]
    stratum, legend = np.searchsorted(codes, found[0]), census.legend(class_map.legend)
    counts, names = (
        np.bincount(stratum, minlength=len(codes)),
        {c.code: c.label for c in legend.classes},
    )
    if inside := [names[code] for code in codes[covered].tolist()]:
        progress.warn(
            f"All of {listed(inside)} lies on or near training labels, so its points do too."
        )
    if short := [names[code] for code in codes[counts < wanted].tolist()]:
        progress.warn(
            f"Too few pixels lie away from training for a full sample of {listed(short)}."
        )
    progress.info(f"{counts.sum():,} points in {len(codes)} classes.")
    rng = np.random.default_rng(plan.seed)
    disguise = rng.permutation(len(codes)) + 1  # so that the number does not give the class away
    x, y = grid.to_map(found[2] + 0.5, found[1] + 0.5)
    totals = (areas.sum(), counts.sum(), reach / sum(census.pixels.values()))
    rows = [
        (point(x[at], y[at]), None, None, n, disguise[stratum[at]], areas[stratum[at]], *totals)
        for n, at in enumerate(rng.permutation(len(x)), start=1)
    ]
    fields = {"class": str if legend.named else int, "notes": str, **DESIGN_FIELDS}
    layer = Layer(
        "Point", grid.crs, fields, rows, f"A stratified random sample of {class_map.name}"
    )
    return layer, legend


def _candidates(
    class_map: RasterFile, plan: Plan, avoided: Shapes | None, cap: int, progress: Progress
) -> tuple[np.ndarray, int]:
    """Return (code, row, column, near training) by class and ticket, and the pixels not near."""
    grid, sizes = class_map.grid, PixelAreas(class_map.grid)
    gap = _GAP_PIXELS if plan.gap is None else plan.gap / min(grid.pixel_size)
    if gap > _WIDEST_GAP:
        raise LandfuseError(
            f"{plan.gap:g} m is {gap:,.0f} pixels, and the limit is {_WIDEST_GAP:,}. Keep a shorter "
            "distance from the training labels."
        )
    trained, runs = trained_on(class_map), avoided.on(grid) if avoided else None

    def draw(window: Window) -> tuple[np.ndarray, int]:
        values, padded = class_map.read(window)[0], window.grow(math.ceil(gap))
        taken = trained(padded) | runs.mask(padded) if runs else trained(padded)
        if taken.any():
            taken = ndimage.distance_transform_edt(~taken) <= gap
        codes, position = code_positions(values.ravel(), class_map.name)
        at = np.flatnonzero(position < len(codes))
        row, col = np.divmod(at, window.width)
        row, col = row + window.row, col + window.col
        # A pixel that covers more ground, as nearer the equator in degrees, is drawn more often.
        ticket = tickets(row * grid.width + col, plan.seed) / sizes.read(window).ravel()[at]
        near = taken[window.within(padded)].ravel()[at]
        ticket[near] *= 2.0**100  # after all the others
        best = lowest_tickets(position[at], ticket, cap)
        columns = codes[position[at[best]]], row[best], col[best], near[best], ticket[best]
        return np.array(columns), int((~near).sum())

    kept, reach = np.zeros((5, 0)), 0
    for _, (found, count) in run_tiles(draw, class_map, progress):
        kept, reach = np.hstack([kept, found]), reach + count
        kept = kept[:, lowest_tickets(kept[0], kept[4], cap)]
    return kept[:4].astype(int), reach
