"""Ground that was flown over and sent nothing back, as water does."""

import numpy as np
from scipy import ndimage

from ..grid import Window
from ..raster import Raster
from .point_raster import PointRaster
from .store import BUCKET
from .survey import Survey


class Voids(PointRaster):
    """1 in a void within the survey, 0 where there are points, and no data beyond the survey."""

    def __init__(self, survey: Survey, cells: Raster) -> None:
        super().__init__(survey, ["void"])
        self.sources, buckets, runs = [cells], survey.store.buckets, survey.store.runs
        filled = np.zeros(buckets.shape, bool)
        filled[runs["row"] - buckets.row, runs["col"] - buckets.col] = True
        # Rivers up to two buckets wide are bridged, and lakes filled. The ragged rim is then cut off.
        bridged = ndimage.minimum_filter(ndimage.maximum_filter(np.pad(filled, 2), 3), 3)[
            2:-2, 2:-2
        ]
        self._inside = ndimage.minimum_filter(ndimage.binary_fill_holes(bridged), 3, mode="nearest")

    def compute(self, window: Window) -> np.ndarray:
        buckets = self.survey.store.buckets
        col, row = (
            np.clip(metres // BUCKET - first, 0, count - 1).astype(int)
            for metres, first, count in zip(
                self.metres(*window.centres()), buckets[1::-1], buckets.shape[::-1], strict=True
            )
        )
        inside = self._inside[np.ix_(row, col)] & self.surveyed(window)
        empty = np.isnan(self.sources[0].read(window)[0])
        return np.where(empty, np.where(inside, 1, np.nan), 0).astype(np.float32)[None]
