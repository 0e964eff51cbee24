"""Where the training labels lay, so that a report can tell when it is scoring on them.

A footprint goes from the model into the map. It holds no classes and no band values.
"""

import base64
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..bands import Band
from ..grid import Grid, Window
from ..raster import Raster, no_data
from ..raster_file import RasterFile
from ..warp import warp


def pack(window: Window, at: np.ndarray) -> list[Any]:
    """Return the JSON form of one tile's labelled pixels."""
    mask = np.zeros(window.size, bool)
    mask[at] = True
    return [*window, base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode()]


def describe(scene: Raster, tiles: list[list[Any]]) -> dict[str, Any]:
    """Return the JSON form of a scene's footprint."""
    return {"grid": asdict(scene.grid), "checksum": _checksum(scene), "tiles": tiles}


def _checksum(scene: Raster) -> int:
    """Tell apart images that have no georeferencing, and so all lie in one place."""
    if scene.grid.georeferenced:
        return 0
    middle = Window(scene.grid.height // 2, scene.grid.width // 2, 1, 1).grow(16)
    return zlib.crc32(np.nan_to_num(scene.read(middle)).tobytes())


def lying_on(scene: Raster, footprints: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return those of a model's footprints that concern this scene."""
    checksum = _checksum(scene)
    return [
        item
        for item in footprints
        if item["checksum"] == checksum and scene.grid.overlap(Footprint(item).grid).size
    ]


class Footprint(Raster):
    """1 on the pixels that were labelled, and no data elsewhere."""

    name = "training labels"
    bands = (Band("labelled", categorical=True),)

    def __init__(self, stored: Mapping[str, Any]) -> None:
        grid = stored["grid"]
        x, a, b, y, c, d = map(float, grid["transform"])
        self.grid = Grid(
            int(grid["width"]), int(grid["height"]), (x, a, b, y, c, d), str(grid["crs"])
        )
        self._tiles = [(Window(*tile[:4]), base64.b64decode(tile[4])) for tile in stored["tiles"]]
        self.checksum = int(stored["checksum"])
        for tile, packed in self._tiles:
            size = (tile.size + 7) // 8
            if len(zlib.decompressobj().decompress(packed, size + 1)) != size:
                raise ValueError("a tile of the footprint is damaged")

    def compute(self, window: Window) -> np.ndarray:
        values = no_data(1, window)
        for tile, packed in self._tiles:
            if (shared := tile.clip(window)).size:
                bits = np.frombuffer(zlib.decompress(packed), np.uint8)
                mask = np.unpackbits(bits, count=tile.size).reshape(tile.shape)
                values[0][shared.within(window)][mask[shared.within(tile)] == 1] = 1
        return values


def trained_on(class_map: RasterFile, grid: Grid | None = None) -> Callable[[Window], np.ndarray]:
    """Return a function that tells which pixels the model behind a map was trained on."""
    grid = grid or class_map.grid
    footprints = [Footprint(item) for item in class_map.notes.get("training", ())]
    placed = [(grid.overlap(item.grid), warp(item, grid)) for item in footprints]

    def read(window: Window) -> np.ndarray:
        seen = np.zeros(window.shape, bool)
        for reach, footprint in placed:
            if (part := reach.clip(window)).size:
                seen[part.within(window)] |= footprint.read(part)[0] == 1
        return seen

    return read
