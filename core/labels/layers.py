"""Label layers, vector or raster, behind one interface."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..bands import name_key
from ..classes import MAX_CLASSES, MAX_CODE, LandClass, Legend
from ..errors import LandfuseError
from ..grid import Grid, Window
from ..jit import kernel
from ..raster import Raster
from ..raster_file import RasterFile
from ..sources import Features
from ..warp import require_overlap, warp
from .shapes import Shapes
from .values import read_classes


@dataclass(frozen=True)
class Labelled:
    """The labelled pixels of one window."""

    at: np.ndarray  # flat positions in the window, in order
    code: np.ndarray
    shape: np.ndarray | None = None  # which shape labels each, where the labels are shapes
    contested: int = 0  # pixels left out because shapes of different classes cover them


class Labels(Protocol):
    name: str
    legend: Legend  # what the layer itself says of its classes; a raster may say nothing
    has_shapes: bool
    skipped: int  # features with no class or no geometry

    def on(self, raster: Raster) -> Callable[[Window], Labelled]:
        """Return a function that reads the labels in a window of this raster's grid."""
        ...

    def reach(self, grid: Grid) -> Window:
        """Return the window of a grid that holds every label on it."""
        ...


class VectorLabels:
    """Polygons, lines or points with a class field."""

    has_shapes, _merged = True, True

    def __init__(self, features: Features) -> None:
        self.name, self.features = features.name, features
        self._shapes = Shapes(features)
        owners = self.feature_of_part = self._shapes.feature_of_part
        if not owners.size:
            raise LandfuseError(
                f'"{self.name}" has no features with a geometry. Check its filter and its '
                'selection. Open a table of coordinates with "Add Delimited Text Layer" first.'
            )
        self.legend, codes = read_classes(features, len(owners))
        self._code = np.array(codes, float)[owners]  # NaN where there is no class
        self.classed = ~np.isnan(self._code)
        self.skipped = len(codes) - len(np.unique(owners[self.classed]))

    def one_by_one(self) -> "VectorLabels":
        """Return the same with every shape counted, also where several lie on one pixel."""
        separate = copy.copy(self)
        separate._merged = False
        return separate

    def reach(self, grid: Grid) -> Window:
        return self._shapes.on(grid).window

    def on(self, raster: Raster) -> Callable[[Window], Labelled]:
        runs = self._shapes.on(raster.grid)

        def read(window: Window) -> Labelled:
            at, run = runs.pixels(window)
            classed = self.classed[runs.part[run]]
            at, run = at[classed], run[classed]
            # A sliver speaks for a pixel only where no other shape does.
            weak = runs.stand_in[run]
            if self._merged and weak.any():
                heard = ~weak | ~np.isin(at, at[~weak])
                at, run = at[heard], run[heard]
            order = np.argsort(at, kind="stable")
            at, part = at[order], runs.part[run[order]]
            code = self._code[part].astype(int)
            if not self._merged:
                return Labelled(at, code, part)
            first = np.flatnonzero(np.diff(at, prepend=-1))
            agreed = np.minimum.reduceat(code, first) == np.maximum.reduceat(code, first)
            kept = first[agreed]
            return Labelled(at[kept], code[kept], part[kept], len(first) - len(kept))

        return read


class RasterLabels:
    """A raster of class codes, in which no data and the value `unlabelled` are no class."""

    has_shapes, skipped = False, 0

    def __init__(self, raster: RasterFile, unlabelled: int | None = None) -> None:
        require_one_band(raster)
        self.name, self.legend = raster.name, raster.legend
        self._raster, self._unlabelled = raster, np.nan if unlabelled is None else unlabelled

    def reach(self, grid: Grid) -> Window:
        return grid.overlap(self._raster.grid)

    def on(self, raster: Raster) -> Callable[[Window], Labelled]:
        require_overlap(self._raster, raster.grid, raster.name)
        warped = warp(self._raster, raster.grid, nearest=True)

        def read(window: Window) -> Labelled:
            values = warped.read(window).ravel()
            at = np.flatnonzero(~np.isnan(values) & (values != self._unlabelled))
            class_codes(values[at], self.name)
            return Labelled(at, values[at].astype(int))

        return read


def joint_legend(layers: Sequence[Labels]) -> Legend:
    """Return one legend for several layers, refusing those that number their classes differently."""
    classes: dict[int, LandClass] = {}
    for layer in layers:
        for item in layer.legend.classes:
            for other in classes.values() if item.name and layer is not layers[0] else ():
                same_name = name_key(item.name) == name_key(other.name)
                if other.name and same_name != (item.code == other.code):
                    raise LandfuseError(
                        f'In "{layer.name}", {item.code} is "{item.name}", but in an earlier label '
                        f'raster {other.code} is "{other.name}". Number the classes alike in all.'
                    )
        classes |= {c.code: c for c in layer.legend.classes if c.name or c.code not in classes}
    return replace(layers[0].legend, classes=tuple(classes[code] for code in sorted(classes)))


def require_one_band(raster: Raster) -> None:
    if len(raster.bands) != 1:
        raise LandfuseError(
            f'"{raster.name}" has {len(raster.bands)} bands, but a raster of classes has one, with '
            "a whole number for each class. Choose the map or the label raster."
        )


def class_codes(values: np.ndarray, layer: str) -> np.ndarray:
    """Return the distinct codes among a raster's values, refusing those of a measurement."""
    codes = np.unique(values)
    odd = codes[(codes != np.round(codes)) | (np.abs(codes) > MAX_CODE)]
    if odd.size or len(codes) > MAX_CLASSES:
        found = f"values such as {odd[0]:g}" if odd.size else f"over {MAX_CLASSES} different values"
        raise LandfuseError(
            f'"{layer}" holds {found}, so it is not a raster of classes. Choose one with a whole '
            "number for each class."
        )
    return codes.astype(int)


def code_positions(values: np.ndarray, layer: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes among flat values, and each value's position: last for no data."""
    present, position = _small_codes(values)
    if len(position) == len(values):
        return class_codes(present, layer), position
    codes = class_codes(values[~np.isnan(values)], layer)
    return codes, np.searchsorted(codes.astype(np.float32), values)


@kernel
def _small_codes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes from 0 to 1,023, as nearly all are, need no sorting. For any others, return nothing."""
    position, seen = np.empty(len(values), np.intp), np.zeros(1025, np.intp)
    for at in range(len(values)):
        value = values[at]
        code = int(value) if 0 <= value < 1024 else 1024
        if value == value and (code != value or code == 1024):
            return position[:0], position[:0]
        position[at], seen[code] = code, 1
    ranks = np.cumsum(seen) - seen
    for at in range(len(values)):
        position[at] = ranks[position[at]]
    return np.flatnonzero(seen[:-1]), position
