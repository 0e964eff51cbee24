"""Pictures that are embedded in a page."""

import base64
import math
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from ..assessment.areas import area_unit
from ..assessment.census import Census, take_census
from ..assessment.checking import positions_of
from ..classes import LandClass, Legend
from ..crs import crs_name
from ..gdal_errors import gdal_errors
from ..progress import Progress
from ..raster import Raster


def png_address(channels: np.ndarray) -> str:
    """Return a data address for (channel, row, column) bytes."""
    path = f"/vsimem/landfuse-{uuid.uuid4().hex}.png"
    with gdal_errors("The report's picture could not be drawn"):
        source = gdal_array.OpenArray(np.ascontiguousarray(channels))
        gdal.GetDriverByName("PNG").CreateCopy(path, source, options=["ZLEVEL=4"]).Close()
        data = bytes(gdal.VSIGetMemFileBuffer_unsafe(path))
        gdal.Unlink(path)
    return "data:image/png;base64," + base64.b64encode(data).decode()


def class_picture(positions: np.ndarray, classes: Sequence[LandClass]) -> str:
    """Draw positions in `classes` in their colours, and -1 transparent."""
    colours = np.array([*((*item.rgb, 255) for item in classes), (0, 0, 0, 0)], np.uint8)
    return png_address(colours.T[:, positions])


def image_picture(values: np.ndarray) -> str:
    """Draw three bands as red, green and blue, stretched together, with no data transparent."""
    filled = ~np.isnan(values).all(axis=0)
    low, high = np.nanquantile(values, (0.01, 0.99)) if filled.any() else (0, 1)
    shades = np.nan_to_num(np.clip((values - low) / (high - low or 1), 0, 1)) ** 0.8
    return png_address((255 * np.vstack([shades, filled[None]])).astype(np.uint8))


def map_figure(
    census: Census, positions: np.ndarray, classes: Sequence[LandClass]
) -> dict[str, Any]:
    """Return what a template needs to draw a census's preview, given as positions in `classes`."""
    grid = census.shown
    width, height = grid.width * grid.pixel_size[0], grid.height * grid.pixel_size[1]
    caption = f"{crs_name(grid.crs)}, pixels of {grid.pixel_size[0]:.3g} m." if grid.crs else ""
    return {
        "picture": class_picture(positions, classes),
        "classes": [{"name": item.label, "colour": item.colour} for item in classes],
        "aspect": width / height,
        "south_up": grid.transform[5] > 0,
        "bar": _scale_bar(width) if grid.crs else None,
        "caption": caption + f" The largest of {census.plots} plots is shown." * (census.plots > 1),
    }


def figure_of(class_map: Raster, legend: Legend, progress: Progress) -> dict[str, Any]:
    census = take_census(class_map, progress)
    positions = positions_of(census.preview, {code: at for at, code in enumerate(legend.codes)})
    figure = map_figure(census, positions, legend.classes)
    for item, code in zip(figure["classes"], legend.codes, strict=True):
        item["area"] = census.square_metres[code] / area_unit(class_map.grid)[1]
    return figure


def _scale_bar(metres: float) -> tuple[str, float]:
    """Return the label of a round length near a fifth of `metres`, and its share of them."""
    power = 10.0 ** math.floor(math.log10(metres / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= metres / 3.99)
    return f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m", length / metres
