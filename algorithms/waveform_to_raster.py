from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .point_clouds import cloud_parameters, ground_parameters, read_request
from .tool import BANDS, Tool


class WaveformToRaster(Tool):
    ID, TITLE, GROUP, PAGE = "waveformtoraster", "Waveform to raster", BANDS, "lidar"
    TAGS = ("las", "wdp", "full waveform", "point cloud")
    HELP = """Turns full-waveform LiDAR into the mean waveform of each cell, with one band for each bin.

    A waveform shows how much of the pulse each height sent back, also where no point was recorded.
    The bins are heights above the ground, so that cells compare.

    It reads LAS 1.3 and 1.4 with the waveforms inside, or in a .wdp file beside it."""

    def define(self) -> list[Any]:
        alignments = ["Height above the ground", "Time from the start of each record"]
        return [
            *cloud_parameters(),
            p.whole("BINS", "Bins", "The number of bands.", 2, 1024, 64),
            *p.advanced(
                p.choice(
                    "ALIGN",
                    "Bins are of",
                    "By time, samples are averaged as recorded.",
                    alignments,
                    0,
                ),
                p.number("LOWEST", "Lowest height", "In metres above the ground.", -200, 200, -3),
                p.number("HIGHEST", "Highest height", "In metres above the ground.", -200, 500, 45),
                *ground_parameters(),
            ),
            p.raster_output(
                "OUTPUT", "Waveforms", "Each band is named after the middle of its bin."
            ),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..core.geotiff import GeoTiff, write_geotiffs
        from ..core.lidar.waveform import Bins, waveform_bands

        bins = Bins(inputs["BINS"], inputs["ALIGN"] == 1, inputs["LOWEST"], inputs["HIGHEST"])
        with waveform_bands(read_request(inputs), bins, progress.part(0, 0.5)) as waveforms:
            write_geotiffs(waveforms, [GeoTiff(inputs["OUTPUT"])], progress.part(0.5, 1))
        return {}
