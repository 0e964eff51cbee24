"""What the tools that compute bands from bands share."""

from typing import TYPE_CHECKING

from ..core.bands import choose_bands
from ..core.features.sensors import SENSORS, Sensor
from . import parameters as p
from .inputs import Inputs

if TYPE_CHECKING:
    from ..core.raster import Raster


def bands_parameter(unset: str = "all") -> p.Parameter:
    return p.text("BANDS", "Bands", f"Names or numbers, as in: red, nir, 5-7. If not set, {unset}.")


def like_parameter(what: str) -> p.Parameter:
    about = (
        f"An earlier output of this tool, whose {what} is used again, as for another year's image."
    )
    return p.raster("LIKE", "Same settings as", about, optional=True)


def chosen_bands(inputs: Inputs) -> "Raster":
    raster = inputs.raster("INPUT")
    return raster.select(choose_bands(raster.bands, inputs["BANDS"] or "", f'"{raster.name}"'))


def sensor_parameter() -> p.Parameter:
    titles = ["Read from the file", *(sensor.title for sensor in SENSORS)]
    return p.choice("SENSOR", "Sensor", "The band order, where the file does not say.", titles, 0)


def chosen_sensor(inputs: Inputs) -> Sensor | None:
    return (None, *SENSORS)[inputs["SENSOR"]]
