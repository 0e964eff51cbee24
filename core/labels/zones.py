"""Management zones: polygons with a name each, which may overlap."""

from collections.abc import Callable

import numpy as np

from ..bands import name_key
from ..errors import LandfuseError
from ..grid import Grid, Window
from ..sources import Features
from .shapes import Shapes
from .values import as_text

_MOST_ZONES = 10_000


class Zones:
    """Polygons that share a name are one zone. With no field, each feature is one."""

    def __init__(self, features: Features) -> None:
        self.name, self._shapes = features.name, Shapes(features)
        texts = [
            as_text(value) or "(no name)" if features.field_name else f"Zone {number}"
            for number, value in enumerate(features.values, start=1)
        ]
        spelling = {name_key(text): text for text in reversed(texts)}
        position = {key: at for at, key in enumerate(dict.fromkeys(map(name_key, texts)))}
        if len(position) > _MOST_ZONES:
            raise LandfuseError(
                f'"{self.name}" has {len(position):,} zones, and the limit is {_MOST_ZONES:,}. '
                "Choose a field that groups them."
            )
        self.names = [
            features.value_names.get(text, text) for text in map(spelling.get, position) if text
        ]
        of_feature = np.array([position[name_key(text)] for text in texts], int)
        self._zone = of_feature[self._shapes.feature_of_part]

    def on(self, grid: Grid) -> Callable[[Window], tuple[np.ndarray, np.ndarray]]:
        """Return a function that gives flat positions in a window, and a zone that each lies in."""
        runs, count = self._shapes.on(grid), len(self.names)
        if not runs.row.size:
            raise LandfuseError(
                f'No zone of "{self.name}" lies on the map. Check that both cover the same place, '
                "and that each has the right coordinate system."
            )

        def read(window: Window) -> tuple[np.ndarray, np.ndarray]:
            at, run = runs.pixels(window)
            zone = self._zone[runs.part[run]]
            if at.size and np.bincount(at).max() > 1:  # a pixel counts once in each zone
                at, zone = np.divmod(np.unique(at * count + zone), count)
            return at, zone

        return read
