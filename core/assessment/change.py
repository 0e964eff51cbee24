"""Two class maps laid over each other, and the from–to map of what changed between them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..bands import Band
from ..classes import MAX_CLASSES, Legend, make_classes
from ..engine import run_tiles
from ..errors import LandfuseError
from ..grid import Window
from ..progress import Progress
from ..raster import Raster
from ..raster_file import RasterFile
from ..warp import require_overlap, warp
from .areas import PixelAreas
from .census import take_census
from .checking import positions_of
from .matching import match_classes, refuse_mismatch


class Transitions(Raster):
    """Each pixel's pair of classes as one number, on the first map's grid."""

    bands = (Band("pair", categorical=True),)
    areas: np.ndarray  # m², by (first, second) class

    def __init__(self, first: Raster, second: Raster, legends: tuple[Legend, Legend]) -> None:
        self.name, self.grid, self.plots = first.name, first.grid, first.plots
        self.sources, self.legends = [first, warp(second, first.grid, nearest=True)], legends
        # If only the second maps one class against the rest, the first is read that way too.
        if legends[1].rest is not None and legends[0].rest is None:
            turned = match_classes(*legends[::-1])
            self.matched = replace(turned, of_map=turned.of_reference, of_reference=turned.of_map)
        else:
            self.matched = match_classes(*legends)
        self.classes = self.matched.classes

    def positions(self, window: Window) -> list[np.ndarray]:
        tables = self.matched.of_map, self.matched.of_reference
        return [
            positions_of(source.read(window)[0], table)
            for source, table in zip(self.sources, tables, strict=True)
        ]

    def compute(self, window: Window) -> np.ndarray:
        first, second = self.positions(window)
        pair = first.astype(np.float32) * len(self.classes) + second
        return np.where((first >= 0) & (second >= 0), pair, np.float32(np.nan))[None]


def transitions(first: RasterFile, second: RasterFile, progress: Progress) -> Transitions:
    """Match the classes by name, or else by code, and measure the area of each pair."""
    require_overlap(second, first.grid, first.name)
    before, after = (
        take_census(side, progress.part(at / 4, (at + 1) / 4)).legend(side.legend)
        for at, side in enumerate((first, second))
    )
    nowhere = LandfuseError(
        f'There is no place where both "{first.name}" and "{second.name}" have a class.'
    )
    if not (before.classes and after.classes):
        raise nowhere
    pairs, sizes = Transitions(first, second, (before, after)), PixelAreas(first.grid)
    count = len(pairs.classes)

    def measure(window: Window) -> np.ndarray:
        pair = np.nan_to_num(pairs.read(window).ravel(), nan=count**2).astype(int)
        return np.bincount(pair, sizes.read(window).ravel(), count**2 + 1)[:-1]

    found = (areas for _, areas in run_tiles(measure, pairs, progress.part(0.5, 1)))
    pairs.areas = sum(found, np.zeros(count**2)).reshape(count, count)
    if not pairs.areas.any():
        raise nowhere
    sides = {f'"{first.name}"': before, f'the other, "{second.name}",': after}
    made_up = before.numbered_by_name or after.numbered_by_name
    refuse_mismatch(pairs.matched, pairs.areas, sides, made_up, "The two maps")
    return pairs


class Change(Raster):
    """The classes that stayed, in pale colours, then each change from the largest down."""

    bands = (Band("change", categorical=True),)

    def __init__(self, pairs: Transitions) -> None:
        self.name, self.grid = pairs.name, pairs.grid
        self.sources, classes, areas = [pairs], pairs.classes, pairs.areas.ravel()
        before, after = np.divmod(np.arange(len(areas)), len(classes))
        titles = [
            f"{classes[a].label} (no change)"
            if a == b
            else f"{classes[a].label} → {classes[b].label}"
            for a, b in zip(before, after, strict=True)
        ]
        order = [at for at in np.lexsort((-areas, before != after)).tolist() if areas[at]]
        self._codes = np.full(len(areas) + 1, np.nan, np.float32)
        self._codes[order] = np.minimum(np.arange(1, len(order) + 1), MAX_CLASSES - 1)
        names = dict(enumerate((titles[at] for at in order[: MAX_CLASSES - 1]), start=1))
        if len(order) >= MAX_CLASSES:
            names[MAX_CLASSES - 1] = "Other change"
        pale = {
            code: "#" + bytes((v + 3 * 245) // 4 for v in classes[before[at]].rgb).hex()
            for code, at in zip(names, order, strict=False)
            if before[at] == after[at]
        }
        # Coloured without their names, or every change of a forest would be green.
        coloured = make_classes(dict.fromkeys(names, ""), pale)
        self.legend = Legend(tuple(replace(c, name=names[c.code]) for c in coloured), True)
        # What really happened at a sample point may be a change that the map shows nowhere.
        unseen = [title for title, area in zip(titles, areas, strict=True) if not area]
        self.notes: dict[str, Any] = {"unseen_classes": unseen * (len(titles) < MAX_CLASSES)}

    def compute(self, window: Window) -> np.ndarray:
        return self._codes[np.nan_to_num(self.sources[0].read(window), nan=-1).astype(int)]
