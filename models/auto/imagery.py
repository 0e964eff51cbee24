"""Telling which images are tiles, which lie over each other, and which are a dated series."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.bands import name_key
from ...core.collar import WithoutCollar
from ...core.errors import LandfuseError, listed
from ...core.features.harmonics import FEWEST_DATES, Harmonics
from ...core.features.roles import band_in_name, find_roles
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
    """Layers that are stacked, each of which is a mosaic of tiles."""

    layers: list[list[Raster]]
    roles: dict[str, int]  # among the stacked bands

    @property
    def first(self) -> Raster:
        """The first tile of every layer, for its bands. It cannot be read."""
        return joined([tiles[0] for tiles in self.layers])

    @cached_property
    def finest(self) -> Raster:
        """The tile that gives the map its grid. Its layer gives the extent."""
        tiles = [tile for tiles in self.layers for tile in tiles]
        least = min(min(tile.grid.pixel_size) for tile in tiles)
        return next(tile for tile in tiles if min(tile.grid.pixel_size) < 1.01 * least)

    def extent(self, resolution: float | None, crs: str) -> tuple[Grid, list[Window]]:
        """Return the map's grid, and where each tile lies on it."""
        lattice = replace(self.finest.grid, crs=self.finest.grid.crs or crs)
        if resolution:
            refuse_too_fine(resolution, [self.finest])
            lattice = lattice.at_resolution(resolution, resolution)
        tiles = next(tiles for tiles in self.layers if self.finest in tiles)
        windows = [lattice.window if t is self.finest else lattice.place_of(t.grid) for t in tiles]
        whole = hull(windows)
        if whole.size > MAX_PIXELS:
            raise LandfuseError(
                f"The images lie so far apart that one map of them would be {whole.width:,} × "
                f"{whole.height:,} pixels. Set a larger cell size, or map each site on its own."
            )
        moved = [Window(w.row - whole.row, w.col - whole.col, *w.shape) for w in windows]
        return lattice.crop(whole), moved

    def on(self, grid: Grid) -> list[Raster] | None:
        """Return each layer on a grid, or None if one of them lies nowhere on it."""
        mosaics: list[Raster] = []
        for tiles in self.layers:
            if not (near := [tile for tile in tiles if grid.overlap(tile.grid).size]):
                return None
            mosaics.append(Mosaic(near, grid))
            mosaics[-1].name, mosaics[-1].bands = tiles[0].name, tiles[0].bands
        return mosaics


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
    for image in map(_named, images):
        groups.setdefault(tuple(sorted(name_key(b.name) for b in image.bands)), []).append(image)
    layers: list[list[Raster]] = []
    for stacked in map(_layers, groups.values()):
        dates = {date for tiles in stacked for date in band_dates(tiles[0])}
        if len(dates) >= FEWEST_DATES and None not in dates:
            layers += _harmonics(stacked, masks, sensor, progress)
            continue
        for first, *others in stacked:
            tiles = [first, *(match_bands(first.bands, t, "Each tile", progress) for t in others)]
            coloured = len(first.bands) >= 3 and not any(band.derived for band in first.bands)
            layers.append([WithoutCollar(tile) if coloured else tile for tile in tiles])
            if others:
                progress.info(f'"{first.name}" and {len(others)} more are joined side by side.')
    if masks and not any(isinstance(tiles[0], Harmonics) for tiles in layers):
        raise LandfuseError(
            f"Cloud masks are for a series of at least {FEWEST_DATES} dated images, and there is none. "
            "Leave them out, or put the date in the name of each file."
        )
    for tiles in layers[1:]:
        _require_shared_ground(tiles, layers[0])
    if len(layers) > 1:
        progress.info(f"Stacked: {listed((tiles[0].name for tiles in layers), 6)}.")
    return Imagery(layers, _roles([tiles[0] for tiles in layers], sensor))


def _named(image: RasterFile) -> RasterFile:
    """A file of one nameless band is often named after it, as in flight_nir or T31TEJ_B04."""
    if (
        len(image.bands) > 1
        or not image.bands[0].nameless
        or not (name := band_in_name(image.name))
    ):
        return image
    named = copy.copy(image)
    named.bands = (replace(image.bands[0], name=name, named_by="file"),)
    return named


def _require_shared_ground(tiles: Sequence[Raster], others: Sequence[Raster]) -> None:
    tile, other = tiles[0], others[0]
    if tile.grid.georeferenced and any(a.grid.overlap(b.grid).size for a in others for b in tiles):
        return
    try:
        require_overlap(tile, other.grid, other.name)
    except LandfuseError as error:
        raise LandfuseError(
            f"{error} If they are meant to lie side by side, they need the same bands: one has "
            f"{listed(b.name for b in tile.bands)}, and the other {listed(b.name for b in other.bands)}."
        ) from None


def _layers(group: Sequence[RasterFile]) -> list[list[RasterFile]]:
    def same_place(a: Grid, b: Grid) -> bool:
        return any(p.overlap(q).size >= _SAME_PLACE * p.window.size for p, q in ((a, b), (b, a)))

    if len(group) > 1 and not all(image.grid.georeferenced for image in group):
        if len(group[0].bands) == 1:
            return [[image] for image in group]
        raise LandfuseError(
            f"{listed((image.name for image in group), 3)} are not all georeferenced, so they cannot "
            'go on one map. Give one at a time, or use a Train tool and "Classify".'
        )
    places: list[list[RasterFile]] = []
    for image in group:
        place = next((p for p in places if same_place(image.grid, p[0].grid)), None)
        if place is None:
            places.append(place := [])
        place.append(image)
    counts = [len(place) for place in places]
    if len(set(counts)) == 1:
        return [list(tiles) for tiles in zip(*places, strict=True)]
    if counts.count(1) > 0.8 * len(counts):  # a few plots that lie on each other are still plots
        return [list(group)]
    fullest, emptiest = max(places, key=len), min(places, key=len)
    raise LandfuseError(
        f'There are {len(fullest)} images of the place of "{fullest[0].name}", but {len(emptiest)} of '
        f'that of "{emptiest[0].name}". Give every place the same dates or layers.'
    )


def _harmonics(
    dated: list[list[RasterFile]],
    masks: Sequence[RasterFile],
    sensor: Sensor | None,
    progress: Progress,
) -> list[list[Raster]]:
    """Return a layer for the yearly rhythm of NDVI and of each main band, or of the only band."""
    first, variables = dated[0][0], [""]
    if len(dated) > 1 and len(first.bands) > 1:
        roles = find_roles(first, sensor)
        variables = ["ndvi"] * ({"red", "nir"} <= set(roles))
        variables += [role for role in _SERIES_ROLES if role in roles]
        variables = variables or [band.name for band in first.bands[: len(_SERIES_ROLES)]]
    if not masks:
        progress.warn(
            f'The series "{first.name}" has no cloud masks, so every date is taken as clear.'
        )
    progress.info(f'"{first.name}" is read as a dated series, and summed up by its yearly rhythm.')
    return [
        [
            Harmonics(Series(place, masks, variable, sensor, None, "", progress.quiet()))
            for place in zip(*dated, strict=True)
        ]
        for variable in variables
    ]


def _roles(layers: Sequence[Raster], sensor: Sensor | None) -> dict[str, int]:
    """An index takes its bands from one layer, or from the layers of one band each."""
    whole, start, single = joined(layers), 0, []
    found: list[dict[str, int]] = []
    for layer in layers:
        if len(layer.bands) == 1:
            single.append(start)
        elif not isinstance(layer, Harmonics):
            roles = find_roles(layer, None if found else sensor)
            found.append({role: start + at for role, at in roles.items()})
        start += len(layer.bands)
    if single:
        roles = find_roles(whole.select(single), None if found else sensor)
        found.append({role: single[at] for role, at in roles.items()})
    return max(found, key=len, default={})
