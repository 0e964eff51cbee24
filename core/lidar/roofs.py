"""Roofs too wide for the ground filter's discs: smooth sheets with walls round them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from ..grid import Window
from .gaps import nearest

STEP = 4.0  # metres across a cell, or more where points are sparse
LONGEST = 512.0  # metres, from north to south and from east to west
_JOINED, _WALL = 1.5, 3.0  # metres between neighbours on one sheet, and at least down a wall
_WALLED, _GROUNDED = 0.6, 0.1  # of a rim: at least so much is wall, at most so much meets ground
_ROUGH = 0.08  # metres by which a cell usually misses the line of the two before it, as on a crag
_FEWEST_WALLS = 40


@dataclass(frozen=True)
class Floor:
    """The lowest point in each coarse cell of a tile, and whether ground was found there."""

    z: np.ndarray
    ground: np.ndarray

    @classmethod
    def of(cls, z: np.ndarray, ground: np.ndarray, per: int, side: int) -> "Floor":
        """Join `per` × `per` cells, of which the tile has `side` each way, or fewer at an edge."""
        padding, blocks = [(0, side - n) for n in z.shape], (side // per, per) * 2
        z = np.pad(z.astype(np.float32), padding, constant_values=np.nan).reshape(blocks)
        return cls(np.fmin.reduce(z, (1, 3)), np.pad(ground, padding).reshape(blocks).any((1, 3)))


def roof_levels(floors: Mapping[Window, Floor], tile: Window, step: float) -> np.ndarray:
    """Return the height above which a point of each cell is on a wide roof, or infinity."""
    side = len(floors[tile].z)
    z, ground = np.full((3 * side,) * 2, np.nan, np.float32), np.zeros((3 * side,) * 2, bool)
    for down, right in product((-1, 0, 1), repeat=2):
        other = tile._replace(row=tile.row + down * tile.height, col=tile.col + right * tile.width)
        if other in floors:
            place = np.s_[(down + 1) * side :, (right + 1) * side :]
            z[place][:side, :side] = floors[other].z
            ground[place][:side, :side] = floors[other].ground
    donor = nearest(~np.isnan(z), 1.5)
    z = np.where(donor < 0, np.nan, z.ravel()[donor])
    sheet, roof = _sheets(z), np.zeros(z.shape, bool)
    # A high roof must go first, before a lower one beside it is seen not to meet the ground.
    while (found := _roofs(z, sheet, ground & ~roof, LONGEST / step)).any():
        roof |= found
    levels = ndimage.minimum_filter(np.where(roof, z - _JOINED, np.inf), 3)
    return levels[side:-side, side:-side]


def _sheets(z: np.ndarray) -> np.ndarray:
    """Number the stretches that can be crossed without a step, from 1, with 0 for no points."""
    links = np.zeros(2 * np.array(z.shape) - 1, bool)
    links[::2, ::2] = ~np.isnan(z)
    links[1::2, ::2], links[::2, 1::2] = (np.abs(np.diff(z, axis=a)) < _JOINED for a in (0, 1))
    return ndimage.label(links)[0][::2, ::2]


def _roofs(z: np.ndarray, sheet: np.ndarray, ground: np.ndarray, longest: float) -> np.ndarray:
    """Return the cells of roofs on which there is ground."""
    rim, walls, grounded = np.zeros((3, sheet.max() + 1))
    for turns in range(4):
        heights, sheets, known = (np.rot90(array, turns) for array in (z, sheet, ground))
        edge = sheets[1:] != sheets[:-1]
        own, wall = sheets[1:][edge], heights[1:][edge] - heights[:-1][edge] >= _WALL
        rim += np.bincount(own, minlength=len(rim))
        walls += np.bincount(own, wall, len(rim))
        grounded += np.bincount(own, ~wall & known[:-1][edge], len(rim))
    likely = (walls >= np.maximum(_WALLED * rim, _FEWEST_WALLS)) & (grounded <= _GROUNDED * rim)
    likely &= np.bincount(sheet[ground], minlength=len(rim)) > 0
    roofs, boxes = np.zeros(z.shape, bool), ndimage.find_objects(sheet * likely[sheet])
    for number in np.flatnonzero(likely):
        box = boxes[number - 1]
        own = sheet[box] == number
        bends = np.hstack([np.diff(np.where(own, z[box], np.nan), 2, a).ravel() for a in (0, 1)])
        bends = np.abs(bends[~np.isnan(bends)])
        roofs[box] |= own & (max(own.shape) <= longest and (bends < _ROUGH).sum() > len(bends) / 2)
    return roofs
