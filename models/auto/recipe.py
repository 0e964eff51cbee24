"""How a model's bands are made from raw inputs, as plain data that the model file carries."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from statistics import median
from typing import Any

from ...core.bands import Band, distinct
from ...core.features.expression import Expression
from ...core.features.focal import Focal
from ...core.features.index_table import INDICES
from ...core.features.indices import Formulas
from ...core.features.reduction import Components, Keep, Logarithms, Transform, fit
from ...core.lidar.metric_sets import SETS
from ...core.progress import Progress
from ...core.raster import Raster
from ...core.remembered import Remembered
from ...core.shifted import Shifted
from ...core.stack import Stack
from ..band_match import match_bands
from ..model_info import TrainedBand

PLAIN, MORE, WINDOWS = FEATURE_SETS = ("plain", "more", "windows")
_MOST_BANDS, _COMPONENTS = 30, 20
_MOST_WINDOWED = 16
_GREENNESS = ("ndvi", "exg")
_OTHER_INDICES = ("ndre", "ndwi", "mndwi", "ndmi", "nbr", "grvi", "exg")
_LIDAR = ["height", "intensity", "returns"]
_COLOURS = [f"point_{name}" for name in ("red", "green", "blue", "nir")]
_WITHOUT_IMAGE = [*_COLOURS, "void"]  # or else water, which has no returns, would not be mapped
_MORE_LIDAR = [
    *("height_mean", "height_sd", "height_p01", "intensity_sd", "intensity_p01", "intensity_p95"),
    *("density", "layer_0_0.5", "layer_0.5_2", "layer_2_5", "layer_5_up", "slope"),
]


@dataclass(frozen=True)
class Recipe:
    """Its steps are in the order in which their bands are stacked."""

    resolution: float | None = None  # metres, where it was not simply the image's
    crs: str = ""  # for clouds that declare none
    image: list[dict[str, Any]] = field(default_factory=list)  # the raw bands that it needs
    ranges: list[dict[str, Any]] = field(default_factory=list)  # their values in training
    shifts: list[list[float]] = field(default_factory=list)  # that fit them to the labels
    log_floor: float | None = None  # with one, the transform is of logarithms
    transform: dict[str, Any] | None = None  # packs the bands of reflected light into components
    roles: dict[str, int] = field(default_factory=dict)
    indices: dict[str, str] = field(default_factory=dict)  # formulas, by name
    lidar: list[str] = field(default_factory=list)
    windowed: list[str] = field(default_factory=list)
    means: list[int] = field(default_factory=list)  # window sizes
    deviations: list[int] = field(default_factory=list)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Recipe":
        """Raise `ValueError`, `TypeError` or `KeyError` if it is damaged."""
        recipe = cls(**stored)
        names = [*recipe.lidar, *recipe.windowed, *recipe.indices, *recipe.indices.values()]
        sound = (
            (recipe.bands or recipe.lidar)
            and all(
                isinstance(name, str)
                for name in (*names, recipe.crs, *(b.name for b in recipe.bands))
            )
            and len(recipe.trained) in (0, len(recipe.image))
            and len(recipe.shifts) in (0, len(recipe.ranges))
            and all(abs(down) < 16 and abs(right) < 16 for down, right in recipe.shifts)
            and all(isinstance(band["mean"], float) for band in recipe.ranges if recipe.shifts)
            and (recipe.log_floor is None or 0 < recipe.log_floor < 1e30)
            and (recipe.resolution is None or 0 < recipe.resolution < 1e6)
            and all(type(at) is int and 0 <= at < len(recipe.image) for at in recipe.roles.values())
            and all(
                type(size) is int and size in range(3, 502, 2)
                for size in recipe.means + recipe.deviations
            )
            and set(recipe.lidar) <= {*_LIDAR, *_WITHOUT_IMAGE, *_MORE_LIDAR}
            and all(
                set(Expression(text).names) <= set(recipe.roles) for text in recipe.indices.values()
            )
            and (
                not recipe.transform
                or len(Transform.restored(recipe.transform).bands) == len(recipe.light)
            )
        )
        if not sound:
            raise ValueError("the recipe is damaged")
        return recipe

    @cached_property
    def bands(self) -> list[Band]:
        return [Band(**band) for band in self.image]

    @cached_property
    def trained(self) -> list[TrainedBand]:
        return [TrainedBand.restored(band) for band in self.ranges]

    @cached_property
    def light(self) -> list[int]:
        return [at for at, band in enumerate(self.bands) if not band.derived]

    @property
    def lidar_sets(self) -> list[str]:
        """Return the sets of "LiDAR to raster" that hold the bands."""
        varying = {"colour": _COLOURS, "layers": [n for n in _MORE_LIDAR if n.startswith("layer")]}
        return [
            key
            for key, (_, names) in SETS.items()
            if set(varying.get(key, names)) & {*self.lidar, "void"}
        ]

    @property
    def halo(self) -> int:
        """How far round a pixel the raw bands are read."""
        moves = (math.ceil(abs(step)) for shift in self.shifts for step in shift)
        return max(self.means, default=0) // 2 + max(moves, default=0)

    def reduced_to(self, features: str) -> "Recipe":
        if features == WINDOWS:
            return self
        recipe = replace(self, windowed=[], means=[], deviations=[])
        if features == MORE:
            return recipe
        indices = dict([*self.indices.items()][:1])
        return replace(
            recipe, indices=indices, lidar=[n for n in self.lidar if n not in _MORE_LIDAR]
        )

    def matched(self, image: Raster, progress: Progress) -> Raster:
        """Return the raw bands in the recipe's order, and under its names."""
        raw = match_bands(self.bands, image, "The model", progress)
        return Stack([Shifted(raw, self.shifts) if self.shifts else raw], self.bands)

    def spectra(self, raw: Raster) -> Raster:
        """Return what the transform packs."""
        light = raw.select(self.light)
        return Logarithms(light, self.log_floor) if self.log_floor else light

    def features(self, image: Raster | None, lidar: Raster | None, progress: Progress) -> Raster:
        parts: list[Raster] = []
        if image:
            raw: Raster = Remembered(self.matched(image, progress))
            if self.transform:
                derived = [at for at, band in enumerate(self.bands) if band.derived]
                parts.append(Components(self.spectra(raw), Transform.restored(self.transform)))
                parts += [raw.select(derived)] if derived else []
            else:
                parts.append(raw)
            if formulas := [(name, Expression(text)) for name, text in self.indices.items()]:
                parts.append(Formulas(raw, formulas, self.roles))
        if lidar:
            parts.append(by_name(lidar, self.lidar))
        plain: Raster = Stack(parts, distinct(band for part in parts for band in part.bands))
        chosen = [at for at, band in enumerate(plain.bands) if band.name in self.windowed]
        if not chosen:
            return plain
        plain = Remembered(plain, max(self.means + self.deviations, default=0) // 2)
        parts = [
            plain,
            Focal(plain.select(chosen), self.means, ["mean"]),
            Focal(plain.select(chosen), self.deviations, ["sd"]),
        ]
        return Stack(parts, distinct(band for part in parts for band in part.bands))


def by_name(raster: Raster, names: Sequence[str]) -> Raster:
    """Return those of the bands that the raster has."""
    have = [band.name for band in raster.bands]
    return raster.select([have.index(name) for name in dict.fromkeys(names) if name in have])


def propose(image: Raster | None, roles: dict[str, int], has_lidar: bool) -> Recipe:
    """Return every step that the inputs allow, but for those that must first look at the data."""
    bands = image.bands if image else ()
    possible = {
        index.name: index.formula
        for index in INDICES
        if set(Expression(index.formula).names) <= set(roles)
        and index.name not in (band.name.casefold() for band in bands)
    }
    names = [name for name in _GREENNESS if name in possible][:1] + list(_OTHER_INDICES)
    return Recipe(
        image=[{"name": b.name, "named_by": b.named_by, "role": b.role} for b in bands],
        roles=roles,
        indices={name: possible[name] for name in names if name in possible},
        lidar=[*_LIDAR, *_WITHOUT_IMAGE * (not bands), *_MORE_LIDAR] if has_lidar else [],
    )


def with_components(recipe: Recipe, images: Sequence[Raster], progress: Progress) -> Recipe:
    """Pack a hyperspectral image's bands by MNF.

    Shade multiplies a spectrum. In logarithms it only adds to it, and so spoils one component.
    """
    if len(recipe.light) <= _MOST_BANDS:
        return recipe
    light = [recipe.trained[at] for at in recipe.light]
    level, low = median(b.median or 0 for b in light), median(b.low or 0 for b in light)
    if level > 0 and low > -level / 10:  # or else they are not amounts of light
        recipe = replace(recipe, log_floor=level / 50)
    scenes = [recipe.spectra(image) for image in images]
    transform = fit(
        scenes, range(len(recipe.light)), "mnf", Keep(_COMPONENTS), False, None, progress
    )
    return replace(recipe, transform=asdict(transform))


def with_windows(recipe: Recipe, plain: Raster) -> Recipe:
    """Describe the surroundings in the plain bands: the LiDAR's and the index first."""
    first = [*recipe.lidar, *recipe.indices]
    names = sorted((band.name for band in plain.bands), key=lambda name: name not in first)
    return replace(recipe, windowed=names[:_MOST_WINDOWED], means=[3, 7, 15], deviations=[5])
