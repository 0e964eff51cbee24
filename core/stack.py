"""Several rasters as one, on one grid."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .bands import Band, choose_bands, distinct, name_key
from .errors import LandfuseError
from .grid import Grid, Window
from .labels.shapes import Shapes
from .masks import Masked
from .raster import Raster
from .sources import Features
from .warp import require_overlap, warp

_MOST_CELLS_PER_PIXEL = 200


class Stack(Raster):
    """The bands of rasters that share a grid, one after another."""

    def __init__(self, sources: Sequence[Raster], bands: Sequence[Band]) -> None:
        self.name, self.grid = sources[0].name, sources[0].grid
        self.sources, self.bands = sources, tuple(bands)

    def compute(self, window: Window) -> np.ndarray:
        return np.concatenate([source.read(window) for source in self.sources])

    def select(self, positions: Sequence[int]) -> Raster:
        """Return just these bands, without computing the others."""
        owners = [(source, at) for source in self.sources for at in range(len(source.bands))]
        needed = sorted(set(positions))
        kept = {
            source: [at for owner, at in map(owners.__getitem__, needed) if owner is source]
            for source in self.sources
        }
        some = Stack(
            [s.select(ats) for s, ats in kept.items() if ats], [self.bands[at] for at in needed]
        )
        return Raster.select(some, [needed.index(at) for at in positions])


def stack(
    rasters: Sequence[Raster],
    reference: Raster | None = None,
    resolution: float | None = None,
    bands: str = "",
    boundary: Features | None = None,
    nearest: bool = False,
) -> Raster:
    """Put rasters on the grid of `reference`, or else of the first, keeping their band names."""
    reference = reference or rasters[0]
    grid = reference.grid
    for raster in rasters:
        require_overlap(raster, grid, reference.name)
    # An image with only a world file is in the CRS of the layers that it lines up with.
    grid = replace(grid, crs=next((r.grid.crs for r in (reference, *rasters) if r.grid.crs), ""))
    if resolution:
        refuse_too_fine(resolution, rasters)
        grid = grid.at_resolution(resolution, resolution)
    shapes = boundary and Shapes(boundary)
    if shapes:
        grid = _cropped(grid, shapes, reference.name)
    named = layer_names(rasters)
    stacked = Stack([warp(raster, grid, nearest) for raster in rasters], named)
    chosen = stacked.select(choose_bands(named, bands, "these layers"))
    return Masked(chosen, shapes.on(grid).mask) if shapes else chosen


def refuse_too_fine(resolution: float, rasters: Sequence[Raster]) -> None:
    finest = min(rasters, key=lambda raster: min(raster.grid.pixel_size))
    if (pixel := min(finest.grid.pixel_size)) > _MOST_CELLS_PER_PIXEL * resolution:
        raise LandfuseError(
            f'Cells of {resolution:.3g} m are far too small for "{finest.name}", whose pixels are '
            f"{pixel:.3g} m. Set a larger cell size, in metres."
        )


def _cropped(grid: Grid, boundary: Shapes, owner: str) -> Grid:
    window = boundary.on(grid).window
    if not window.size:
        raise LandfuseError(
            f'The boundary "{boundary.name}" does not overlap "{owner}". Check that both cover '
            "the same place, and that each has the right coordinate system."
        )
    return grid.crop(window)


def layer_names(rasters: Sequence[Raster]) -> tuple[Band, ...]:
    """Name a band after its layer where it has only a number, or shares its name with another layer's.

    Merely numbering them would make a name depend on the order of the layers.
    """
    uses = Counter(name_key(band.name) for raster in rasters for band in raster.bands)
    layers = Counter(raster.name for raster in rasters)
    bands = []
    for raster in rasters:
        layer = re.sub(r"\W+", "_", raster.name).strip("_") or "layer"
        for band in raster.bands:
            if band.named_by == "position":
                name = layer if len(raster.bands) == 1 else band.name.replace("band", layer, 1)
                band = replace(band, name=name, named_by="layer")
            elif uses[name_key(band.name)] > 1 and layers[raster.name] == 1:
                band = replace(band, name=f"{layer}_{band.name}", named_by="layer")
            bands.append(band)
    return distinct(bands)
