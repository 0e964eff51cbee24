"""From LAS and LAZ files to the bands that were asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..errors import LandfuseError
from ..progress import Progress
from ..raster import Raster
from ..remembered import Remembered
from ..stack import Stack
from .cells import Cells
from .decode import COLOURS, Extras, colours_in
from .metric_sets import SETS
from .metrics import Settings, metrics
from .relief import Relief
from .survey import Request, surveyed
from .voids import Voids


@contextmanager
def lidar_bands(
    request: Request,
    sets: Sequence[str],
    settings: Settings,
    elevations: Sequence[str],
    progress: Progress,
) -> Iterator[Raster]:
    """Give the sets' bands, then the `elevations` ("terrain", "surface"), until the block ends."""
    with surveyed(
        request,
        progress,
        lambda clouds: colours_in(clouds, progress) if "colour" in sets else Extras(),
    ) as survey:
        low, high = survey.store.low, survey.store.high
        for band, field in (("intensity", "intensity"), ("returns", "of")):
            if low[field] == high[field] and band in sets:
                progress.warn(f'The band "{band}" carries nothing: it is the same for every point.')
        colours = [name for name in COLOURS if low.get(name) != high.get(name)]
        varying = {"colour": [f"point_{name}" for name in colours], "layers": settings.layer_names}
        names = [name for key in sets for name in varying.get(key, SETS[key][1])]
        if not names:
            raise LandfuseError(f"The points in {survey.name} have no colour. Choose other bands.")
        names += elevations
        cells = Cells(survey, colours, "canopy" in sets)
        parts: list[Raster] = [
            Remembered(cells) if "void" in sets else cells,
            Relief(survey, "relief" in sets),
        ]
        parts += [Voids(survey, parts[0])] if "void" in sets else []
        simple = {band.name for part in parts for band in part.bands}
        if others := [name for name in names if name not in simple]:
            parts.append(metrics(survey, others, settings))
        bands = [band for part in parts for band in part.bands]
        progress.info(f"Cells are {min(survey.grid.pixel_size):.3g} m.")
        yield Stack(parts, bands).select(
            [[band.name for band in bands].index(name) for name in names]
        )
