"""Telling which images are tiles, which lie over each other, and which are a dated series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.bands import name_key
from ...core.errors import LandfuseError, listed
from ...core.features.harmonics import FEWEST_DATES, Harmonics
from ...core.features.roles import find_roles
from ...core.features.sensors import Sensor
from ...core.features.series import Series, band_dates
from ...core.grid import MAX_PIXELS, Grid, Window
from ...core.mosaic import Mosaic, hull
from ...core.progress import Progress
from ...core.raster import Raster
from ...core.raster_file import RasterFile
from ...core.stack import Stack, layer_names, refuse_too_fine
from ...core.warp import require_overlap
from ..band_match import match_bands

_SAME_PLACE = 0.9
_SERIES_ROLES = ("blue", "green", "red", "nir", "swir1", "swir2")


@dataclass(frozen=True)
class Imagery:
    """Layers that are stacked, each of which is a mosaic of tiles. The finest comes first."""

    layers: list[list[Raster]]
    roles: dict[str, int]  # among the stacked bands

    @property
    def name(self) -> str:
        return self.layers[0][0].name

    @property
    def first(self) -> Raster:
        """The first tile of every layer, for its bands. It cannot be read."""
        return joined([tiles[0] for tiles in self.layers])

    def extent(self, resolution: float | None, crs: str) -> tuple[Grid, list[Window]]:
        """Return a grid that holds the first layer, and where each of its tiles lies on that."""
        if resolution:
            refuse_too_fine(resolution, self.layers[0])
        tiles = [tile.grid for tile in self.layers[0]]
        first = replace(tiles[0], crs=tiles[0].crs or crs)
        first = first.at_resolution(resolution, resolution) if resolution else first
        windows = [first.window, *(first.place_of(tile) for tile in tiles[1:])]
        whole = hull(windows)
        if whole.size > MAX_PIXELS:
            raise LandfuseError(
                f"The images lie so far apart that one map of them would be {whole.width:,} × "
                f"{whole.height:,} pixels. Set a larger cell size, or map each site on its own."
            )
        moved = [Window(w.row - whole.row, w.col - whole.col, *w.shape) for w in windows]
        return first.crop(whole), moved

    def on(self, grid: Grid) -> list[Raster] | None:
        """Return each layer on a grid, or None if one of them lies nowhere on it."""
        near = [[tile for tile in tiles if grid.overlap(tile.grid).size] for tiles in self.layers]
        if not all(near):
            return None
        mosaics = [Mosaic(tiles, grid) for tiles in near]
        for mosaic, tiles in zip(mosaics, self.layers, strict=True):
            mosaic.name = tiles[0].name
        return list(mosaics)


def joined(layers: Sequence[Raster]) -> Raster:
    return Stack(layers, layer_names(layers)) if len(layers) > 1 else layers[0]


def arrange(
    images: Sequence[RasterFile],
    masks: Sequence[RasterFile],
    sensor: Sensor | None,
    progress: Progress,
) -> Imagery:
    """Images with the same bands are tiles, unless each place has several. All others are stacked."""
    groups: dict[tuple[str, ...], list[RasterFile]] = {}
    for image in images:
        groups.setdefault(tuple(sorted(name_key(b.name) for b in image.bands)), []).append(image)
    layers: list[list[Raster]] = []
    for group in groups.values():
        stacked = _layers(group)
        dates = {date for tiles in stacked for date in band_dates(tiles[0])}
        if len(dates) >= FEWEST_DATES and None not in dates:
            layers += _harmonics(stacked, masks, sensor, progress)
            continue
        for first, *others in stacked:
            matched = [match_bands(first.bands, tile, "Each tile", progress) for tile in others]
            layers.append([first, *matched])
            if others:
                progress.info(f'"{first.name}" and {len(others)} more are joined side by side.')
    if masks and not any(isinstance(tiles[0], Harmonics) for tiles in layers):
        raise LandfuseError(
            f"Cloud masks are for a series of at least {FEWEST_DATES} dated images, and there is none. "
            "Leave them out, or put the date in the name of each file."
        )
    layers.sort(
        key=lambda tiles: (round(min(tiles[0].grid.pixel_size), 3), isinstance(tiles[0], Harmonics))
    )
    for tiles in layers[1:]:
        if (
            not any(a.grid.overlap(b.grid).size for a in layers[0] for b in tiles)
            or not tiles[0].grid.georeferenced
        ):
            _refuse_apart(tiles[0], layers[0][0])
    whole = joined([tiles[0] for tiles in layers])
    if len(layers) > 1:
        progress.info(f"Stacked: {listed((tiles[0].name for tiles in layers), 6)}.")
    return Imagery(layers, _roles(whole, [tiles[0] for tiles in layers], sensor))


def _refuse_apart(tile: Raster, first: Raster) -> None:
    try:
        require_overlap(tile, first.grid, first.name)
    except LandfuseError as error:
        raise LandfuseError(
            f"{error} If they are meant to lie side by side, they need the same bands: one has "
            f"{listed(b.name for b in tile.bands)}, and the other {listed(b.name for b in first.bands)}."
        ) from None


def _layers(group: Sequence[RasterFile]) -> list[list[RasterFile]]:
    def same_place(a: Grid, b: Grid) -> bool:
        return all(p.overlap(q).size >= _SAME_PLACE * p.window.size for p, q in ((a, b), (b, a)))

    if len(group) > 1 and not all(image.grid.georeferenced for image in group):
        if len(group[0].bands) == 1:
            return [[image] for image in group]
        raise LandfuseError(
            f"{listed((image.name for image in group), 3)} are not all georeferenced, so they cannot "
            'go on one map. Give one at a time, or use a Train tool and "Classify".'
        )
    layers: list[list[RasterFile]] = []
    for image in group:
        free = (tiles for tiles in layers if not any(same_place(image.grid, t.grid) for t in tiles))
        if (tiles := next(free, None)) is None:
            layers.append(tiles := [])
        tiles.append(image)
    # A few plots that happen to lie on each other are still plots.
    return layers if len({len(tiles) for tiles in layers}) == 1 else [list(group)]


def _harmonics(
    dated: list[list[RasterFile]],
    masks: Sequence[RasterFile],
    sensor: Sensor | None,
    progress: Progress,
) -> list[list[Raster]]:
    """Return a layer for the yearly rhythm of NDVI and of each main band, or of the only band."""
    first = dated[0][0]
    roles = find_roles(first, sensor) if len(dated) > 1 and len(first.bands) > 1 else {}
    variables = ["ndvi"] * ({"red", "nir"} <= set(roles)) + [r for r in _SERIES_ROLES if r in roles]
    if not masks:
        progress.warn(
            f'The series "{first.name}" has no cloud masks, so every date is taken as clear.'
        )
    progress.info(f'"{first.name}" is read as a dated series, and summed up by its yearly rhythm.')
    places = [[tiles[at] for tiles in dated] for at in range(len(dated[0]))]
    return [
        [
            Harmonics(Series(place, masks, variable, sensor, None, "", progress.quiet()))
            for place in places
        ]
        for variable in variables or ["1" if len(dated) > 1 and len(first.bands) > 1 else ""]
    ]


def _roles(whole: Raster, layers: Sequence[Raster], sensor: Sensor | None) -> dict[str, int]:
    """An index takes its bands from one layer, unless each layer is a single band."""
    if all(len(layer.bands) == 1 for layer in layers):
        return find_roles(whole, sensor)
    best: dict[str, int] = {}
    start = 0
    for layer in layers:
        if not isinstance(layer, Harmonics):
            roles = find_roles(layer, None if start else sensor)
            best = max(best, {role: start + at for role, at in roles.items()}, key=len)
        start += len(layer.bands)
    return best
