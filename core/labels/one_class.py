"""Labels seen as one class against all the others."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..bands import name_key
from ..classes import Legend, make_classes
from ..errors import LandfuseError, listed
from ..grid import Grid, Window
from ..raster import Raster
from .layers import Labelled, Labels


class OneClass:
    """Every other class becomes "the rest". What is unlabelled stays unlabelled."""

    def __init__(self, labels: Labels, target: str) -> None:
        self.name, self.skipped, self.has_shapes = labels.name, labels.skipped, labels.has_shapes
        known, key = labels.legend, name_key(target)
        codes = [item.code for item in known.classes if name_key(item.label) == key]
        if not codes and not key.lstrip("-").isdecimal():
            raise LandfuseError(
                f'"{labels.name}" has no class "{target}". Type one of its classes: '
                f"{listed(item.label for item in known.classes) or 'a number'}."
            )
        (item,) = known.of(codes[:1] or [int(key)]).classes
        self._labels, self._code, self._rest = labels, item.code, int(item.code == 0)
        names = {item.code: item.label, self._rest: f"Not {item.label}"}
        classes = make_classes(names, {item.code: item.colour, self._rest: "#e3e1da"})
        self.legend = Legend(classes, known.numbered_by_name, self._rest)

    def reach(self, grid: Grid) -> Window:
        return self._labels.reach(grid)

    def on(self, raster: Raster) -> Callable[[Window], Labelled]:
        read = self._labels.on(raster)

        def merged(window: Window) -> Labelled:
            labelled = read(window)
            return replace(
                labelled, code=np.where(labelled.code == self._code, self._code, self._rest)
            )

        return merged
