"""A dated series of one band or index, with its clouds masked, as one raster."""

import datetime
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..bands import choose_bands, name_key
from ..engine import probe
from ..errors import LandfuseError
from ..grid import Window
from ..progress import Progress
from ..raster import Raster
from ..raster_file import RasterFile
from ..stack import Stack
from ..warp import require_overlap, warp
from .index_table import INDICES
from .indices import spectral_indices
from .roles import find_roles
from .sensors import Sensor

# Scene classes that are not clear ground: no data, defective, cloud shadow, clouds and cirrus.
_SCL_HIDDEN = (0, 1, 3, 8, 9, 10)
_LANDSAT_HIDDEN = 0b11111  # fill, dilated cloud, cirrus, cloud and cloud shadow
_BINARY = (0, 1, 255, 1024, 2048, 3072)  # the last three are those of Sentinel-2's QA60


def find_date(text: str) -> datetime.date | None:
    """Return the first date in a name. In those of Sentinel-2 and Landsat, it is the acquisition's."""
    for found in re.finditer(
        r"(?<!\d)((?:19|20)\d\d)(?:([-_.:/]?)(\d\d)\2(\d\d)|(\d{3}))(?!\d)", text
    ):
        try:
            if found[5]:
                return datetime.datetime.strptime(found[0], "%Y%j").date()
            return datetime.date(int(found[1]), int(found[3]), int(found[4]))
        except ValueError:
            continue
    return None


def band_dates(raster: RasterFile) -> list[datetime.date | None]:
    """Return a date for each band: its own, or else the file's."""
    of_file = find_date(raster.name) or find_date(
        Path(raster.files[0]).name if raster.files else ""
    )
    return [find_date(band.name) or find_date(band.date) or of_file for band in raster.bands]


class Series(Raster):
    """One band for each date in `dates`, with no data where it was cloudy."""

    def __init__(
        self,
        images: Sequence[RasterFile],
        masks: Sequence[RasterFile],
        variable: str,
        sensor: Sensor | None,
        scaling: tuple[float, float] | None,
        mask_kind: str,
        progress: Progress,
    ) -> None:
        self.name, self.grid, self.variable = images[0].name, images[0].grid, ""
        self.dates: list[datetime.date] = []
        parts: list[Raster] = []
        for image in images:
            require_overlap(image, self.grid, self.name)
            dates = band_dates(image)
            if None in dates:
                raise LandfuseError(
                    f'"{image.name}" has no date for "{image.bands[dates.index(None)].name}". Put one, '
                    "such as 2024-05-31, in the name of the file or of each band."
                )
            part: Raster = image
            if len(set(dates)) == 1:
                quiet = progress.quiet() if parts else progress
                part, dates = _one_band(image, variable, sensor, scaling, quiet), dates[:1]
                named = not part.bands[0].nameless and not find_date(part.bands[0].name)
                self.variable = self.variable or (part.bands[0].name if named else "")
            self.dates += filter(None, dates)
            parts.append(warp(part, self.grid))
        self.variable = self.variable or variable.strip() or "series"
        self.bands = tuple(band for part in parts for band in part.bands)
        self.sources = [Stack(parts, self.bands), *([self._masks(masks)] if masks else [])]
        if masks:
            self._kind = mask_kind or _mask_kind(self.sources[1], progress)
            progress.info(f"The cloud masks are read as {self._kind}.")

    def _masks(self, masks: Sequence[RasterFile]) -> Raster:
        for mask in masks:
            require_overlap(mask, self.grid, self.name)
        joined = Stack(
            [warp(mask, self.grid, nearest=True) for mask in masks],
            [b for m in masks for b in m.bands],
        )
        dates = [date for mask in masks for date in band_dates(mask)]
        if len(dates) == len(self.dates) and (dates == self.dates or not any(dates)):
            return joined
        if missing := [date for date in self.dates if date not in dates]:
            raise LandfuseError(
                f"There is no cloud mask for {missing[0]}. Give one for each of the {len(self.dates)} "
                "dates, with its date in its name, or with no dates and in the same order."
            )
        return joined.select([dates.index(date) for date in self.dates])

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window)
        if len(self.sources) > 1:
            codes = self.sources[1].read(window)
            whole = np.nan_to_num(codes).astype(np.int32)
            if self._kind == "SCL":
                hidden = np.isin(whole, _SCL_HIDDEN)
            elif self._kind == "QA":
                hidden = np.isnan(codes) | (whole & _LANDSAT_HIDDEN > 0)
            else:  # many such masks declare their 0, which is clear, as no data
                hidden = whole != 0
            np.copyto(values, np.nan, where=hidden)
        return values


def _one_band(
    image: Raster,
    variable: str,
    sensor: Sensor | None,
    scaling: tuple[float, float] | None,
    progress: Progress,
) -> Raster:
    if len(image.bands) == 1:
        return image
    key, roles = name_key(variable) or "ndvi", find_roles(image, sensor)
    if key not in (name_key(band.name) for band in image.bands):
        if wanted := [index for index in INDICES if index.name == key]:
            return spectral_indices(image, roles, wanted, "", scaling, progress)
        if key in roles:
            return image.select([roles[key]])
    return image.select(choose_bands(image.bands, key, f'"{image.name}"')[:1])


def _mask_kind(masks: Raster, progress: Progress) -> str:
    values = np.unique(np.nan_to_num(probe(masks, progress)))
    if np.isin(values, _BINARY).all():
        return "binary"
    if np.isin(values, range(12)).all():
        return "SCL"
    if ((values > 5000) | (values <= 1)).all():
        return "QA"
    raise LandfuseError(
        f'"{masks.name}" has values from {values[0]:g} to {values[-1]:g}, which are not those of a '
        "mask of 0 and 1, of Sentinel-2's SCL or of Landsat's QA_PIXEL. If they are probabilities, "
        'make a mask of them with "Spectral indices" and an expression such as b1 > 40.'
    )
