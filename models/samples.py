"""Drawing a capped, seeded sample of labelled pixels from scenes of any size."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.classes import Legend
from ..core.crs import crs_name, reproject
from ..core.engine import run_tiles
from ..core.errors import LandfuseError, listed
from ..core.grid import Window
from ..core.labels import footprint
from ..core.labels.layers import Labelled, Labels, class_codes, joint_legend
from ..core.progress import Progress
from ..core.raster import Raster
from ..core.tickets import lowest_tickets, tickets

_APART = 1e7  # between scenes that have no place of their own


@dataclass(frozen=True)
class Pixels:
    """Labelled pixels, one to a row."""

    values: np.ndarray  # (pixel, band)
    code: np.ndarray
    patch: np.ndarray  # its shape, or its connected patch in a label raster
    place: np.ndarray  # (pixel, x and y)
    ticket: np.ndarray  # a random number that depends only on the seed and the pixel
    around: np.ndarray  # (pixel, neighbour, band), for the neighbours that were asked for

    def take(self, rows: np.ndarray) -> "Pixels":
        return Pixels(*(getattr(self, item.name)[rows] for item in fields(self)))

    def patches(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each pixel's patch, numbered from 0, and the middle of each patch."""
        patch = np.unique(self.patch, return_inverse=True)[1]
        sizes = np.bincount(patch)
        return patch, np.column_stack([np.bincount(patch, axis) / sizes for axis in self.place.T])

    @classmethod
    def lowest(cls, parts: Sequence["Pixels"], cap: int) -> "Pixels":
        joined = cls(
            *(np.concatenate([getattr(p, item.name) for p in parts]) for item in fields(cls))
        )
        return joined.take(lowest_tickets(joined.code, joined.ticket, cap))


@dataclass(frozen=True)
class Samples:
    pixels: Pixels  # in order of class, and within it in random order
    legend: Legend
    labelled: np.ndarray  # how many pixels each class has before the cap
    area: float  # of the boxes round each scene's labels, in the units of `place`
    footprints: list[dict[str, Any]]

    @cached_property
    def classes(self) -> np.ndarray:
        """Each pixel's position in the legend."""
        return np.searchsorted(self.legend.codes, self.pixels.code)

    @cached_property
    def weights(self) -> np.ndarray:
        """How many labelled pixels each sampled one stands for."""
        return (self.labelled / np.bincount(self.classes))[self.classes]

    def of_rows(self, rows: np.ndarray) -> "Samples":
        return replace(self, pixels=self.pixels.take(rows))

    def of_bands(self, positions: Sequence[int]) -> "Samples":
        values, around = self.pixels.values[:, positions], self.pixels.around[..., positions]
        return replace(self, pixels=replace(self.pixels, values=values, around=around))


def draw_samples(
    scenes: Sequence[Raster],
    labels: Sequence[Labels],
    cap: int,
    seed: int,
    progress: Progress,
    neighbours: Sequence[tuple[int, int]] = (),
) -> Samples:
    """Return up to `cap` pixels of each class. `labels` has one entry for each scene.

    `neighbours` are steps in rows and columns to further pixels whose values are wanted.
    """
    steps = np.array([(0, 0), *neighbours])
    kept: list[Pixels] = []
    counts: Counter[int] = Counter()
    footprints, area, contested = [], 0.0, 0
    for number, (scene, layer) in enumerate(zip(scenes, labels, strict=True)):
        # Scenes of one place, such as two dates, share their patches.
        site = [s.grid for s in scenes].index(scene.grid) if scene.grid.georeferenced else number
        task = partial(_sample_tile, scene, layer.on(scene), number, site, cap, seed, steps)
        step = progress.part(number / len(scenes), (number + 1) / len(scenes))
        tiles, found = [], []
        for window, (labelled, pixels) in run_tiles(task, scene, step):
            contested += labelled.contested
            if pixels is not None:
                codes, sizes = np.unique(labelled.code, return_counts=True)
                counts.update(dict(zip(codes.tolist(), sizes.tolist(), strict=True)))
                class_codes(np.array(list(counts)), layer.name)
                tiles.append(footprint.pack(window, labelled.at))
                found.append(pixels)
                if sum(len(part.code) for part in found) > 3 * cap * len(counts):
                    found = [Pixels.lowest(found, cap)]
        if found:
            pixels = Pixels.lowest(found, cap)
            pixels.place[:] = locate(scenes, number, pixels.place.T).T
            area += float(np.ptp(pixels.place, axis=0).prod())
            kept = [Pixels.lowest([*kept, pixels], cap)]
            footprints.append(footprint.describe(scene, tiles))
    legend = _legend(scenes, labels, sorted(counts), contested, progress)
    return Samples(kept[0], legend, np.array([counts[c] for c in legend.codes]), area, footprints)


def locate(scenes: Sequence[Raster], number: int, points: np.ndarray) -> np.ndarray:
    """Turn (x and y, point) of one scene into places that compare across all the scenes."""
    grid = scenes[number].grid
    if grid.georeferenced:
        return reproject(points, grid.crs, scenes[0].grid.crs)
    return points + np.array([[number * _APART], [0]])


def _sample_tile(
    scene: Raster,
    labels: Callable[[Window], Labelled],
    number: int,
    site: int,
    cap: int,
    seed: int,
    steps: np.ndarray,
    window: Window,
) -> tuple[Labelled, Pixels | None]:
    """Return the labels that lie on data, and the tile's candidates for the sample."""
    labelled = labels(window)
    if not labelled.at.size:
        return labelled, None
    row, col = np.divmod(labelled.at, window.width)
    row, col = row + window.row, col + window.col
    box = Window.around(col + 0.5, row + 0.5).grow(int(np.abs(steps).max()))
    values = scene.read(box).reshape(len(scene.bands), -1)
    at = (row - box.row) * box.width + col - box.col
    filled = np.flatnonzero(~np.isnan(values).all(axis=0)[at])
    usable = Labelled(labelled.at[filled], labelled.code[filled], None, labelled.contested)
    if not filled.size:
        return usable, None
    key = row * scene.grid.width + col
    patch = (
        _patches(labelled, window, key + (site << 40)) if labelled.shape is None else labelled.shape
    )
    ticket = tickets(key[filled] + (number << 40), seed)
    chosen = lowest_tickets(usable.code, ticket, cap)
    rows = filled[chosen]
    place = np.column_stack(scene.grid.to_map(col[rows] + 0.5, row[rows] + 0.5))
    found = values[:, at[rows] + (steps @ (box.width, 1))[:, None]].T
    return usable, Pixels(
        found[:, 0], usable.code[chosen], patch[rows], place, ticket[chosen], found[:, 1:]
    )


def _patches(labelled: Labelled, window: Window, key: np.ndarray) -> np.ndarray:
    """Give each pixel the key of one pixel of its connected patch within the tile."""
    patch = np.empty_like(key)
    for code in np.unique(labelled.code):
        members = np.flatnonzero(labelled.code == code)
        mask = np.zeros(window.size, bool)
        mask[labelled.at[members]] = True
        numbered, count = ndimage.label(mask.reshape(window.shape), np.ones((3, 3)))
        number = numbered.ravel()[labelled.at[members]]
        names = np.zeros(count + 1, key.dtype)
        np.maximum.at(names, number, key[members])
        patch[members] = names[number]
    return patch


def _legend(
    scenes: Sequence[Raster],
    labels: Sequence[Labels],
    codes: list[int],
    contested: int,
    progress: Progress,
) -> Legend:
    """Return the legend of the classes found, having said what was left out."""
    layers = list(dict.fromkeys(labels))
    names = listed((f'"{layer.name}"' for layer in layers), 3)
    on = listed((f'"{scene.name}"' for scene in scenes), 3)
    if skipped := sum(layer.skipped for layer in layers):
        progress.warn(f"Skipped {skipped:,} feature(s) of {names} with no class or no geometry.")
    if contested:
        progress.warn(
            f"Left out {contested:,} pixel(s) where features of different classes overlap."
        )
    if not codes:
        raise LandfuseError(
            f"No label of {names} lies on a pixel of {on} ({crs_name(scenes[0].grid.crs)}) that has "
            "data. Check that both cover the same place, and that each has the right coordinate "
            "system."
        )
    stated = joint_legend(layers)
    legend = stated.of(codes)
    if len(codes) == 1:
        raise LandfuseError(
            f'{names} has only one class on {on}: "{legend.classes[0].label}". A model needs at '
            "least two. Label the other cover types too, even if only as one class."
        )
    if absent := [c.label for c in stated.classes if c.name and c.code not in codes]:
        progress.warn(
            f"No pixel of {on} with data is labelled {listed(absent)}, so the model lacks it."
        )
    return legend
