"""What "Map land cover" is asked to do, and checking all of it before any work starts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.bands import Band
from ...core.crs import crs_name, spatial_reference
from ...core.errors import Cancelled, LandfuseError
from ...core.features.harmonics import FEWEST_DATES
from ...core.features.sensors import Sensor
from ...core.grid import Grid, Window
from ...core.labels.layers import Labels, VectorLabels
from ...core.labels.shapes import Shapes
from ...core.progress import Progress
from ...core.raster_file import RasterFile
from ...core.sources import CloudSource
from ..learner import Learner
from ..model_file import Model, damaged
from ..unet_training import Run
from .imagery import Imagery, arrange
from .recipe import PLAIN, Recipe, propose
from .scales import for_these_images, measure_ranges, refuse_other_scales
from .sites import Ground

_SAME_PIXEL = 0.05


class Problems(list[str]):
    """Errors that are gathered, so that the user can mend them all before the next run."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except LandfuseError as error:
            self.append(str(error))

    def refuse(self) -> None:
        found = list(dict.fromkeys(self))
        if len(found) > 1:
            lines = (f"{number}. {text}" for number, text in enumerate(found[:20], start=1))
            found = ["\n".join([f"There are {len(found)} problems.", *lines])]
        if found:
            raise LandfuseError(found[0])


@dataclass
class Job:
    method: Sequence[Learner] | Run
    images: list[RasterFile] = field(default_factory=list)
    clouds: Sequence[CloudSource] = ()
    labels: Sequence[Labels] = ()
    model: Model | None = None
    reference: Labels | None = None
    limits: list[Shapes] = field(default_factory=list)  # only what lies in all of them is mapped
    masks: Sequence[RasterFile] = ()
    sensor: Sensor | None = None
    crs: str = ""
    resolution: float | None = None
    check_scale: bool = True
    align: bool = True
    seed: int = 0
    scratch: Path | None = None


def prepare(
    job: Job, problems: Problems, cleanup: ExitStack, progress: Progress
) -> tuple[Ground, Recipe]:
    """Return the ground and the recipe, or refuse with every problem that can be found."""
    imagery, recipe, ground, readable = None, None, None, len(problems)
    with problems.noted():
        imagery = arrange(job.images, job.masks, job.sensor, progress) if job.images else None
    image = imagery.first if imagery else None
    if len(problems) == readable and (imagery or job.clouds):
        recipe = propose(image, imagery.roles if imagery else {}, bool(job.clouds))
        with problems.noted():
            recipe = _recipe(job, recipe, imagery, problems, progress)
        with problems.noted():
            clouds = job.clouds if recipe.lidar else ()
            imagery = imagery if recipe.image else None
            ground = Ground(imagery, clouds, job.crs, recipe, job.scratch, cleanup, progress)
    if ground and not imagery and not problems:
        ground.survey(progress)
    if imagery or (ground and not problems):
        with problems.noted():
            grid = ground.grid if ground else imagery and imagery.extent(None, job.crs)[0]
            assert grid
            _check_places(job, grid, problems)
    problems.refuse()
    assert ground and recipe
    return ground, recipe


def _recipe(
    job: Job, proposed: Recipe, imagery: Imagery | None, problems: Problems, progress: Progress
) -> Recipe:
    if not job.model:
        vectors = (item.features.crs for item in job.labels if isinstance(item, VectorLabels))
        projected = (crs for crs in vectors if crs and not spatial_reference(crs).IsGeographic())
        ranges = measure_ranges(imagery, job.check_scale, progress) if imagery else []
        proposed = proposed.reduced_to(PLAIN) if isinstance(job.method, Run) else proposed
        return replace(
            proposed,
            resolution=job.resolution or None,
            crs=job.crs or next(projected, ""),
            ranges=ranges,
        )
    info, name = job.model.info, job.model.path.name
    if not info.recipe:  # from a Train tool, whose bands are found by name if they can be
        return replace(proposed, resolution=job.resolution or None)
    try:
        recipe = Recipe.restored(info.recipe)
    except (AttributeError, LandfuseError, LookupError, TypeError, ValueError, OverflowError):
        raise damaged(name, "its recipe is damaged") from None
    for what, needed, given in (
        ("imagery", recipe.image, imagery),
        ("LiDAR", recipe.lidar, job.clouds),
    ):
        if needed and not given:
            problems.append(f'"{name}" was trained with {what}, so it needs that here too.')
        elif given and not needed:
            progress.warn(f'"{name}" was trained without {what}, so that is not used.')
    size = info.pixel_size and min(info.pixel_size)
    if job.resolution and size and abs(job.resolution / size - 1) > _SAME_PIXEL:
        problems.append(
            f'"{name}" was trained on cells of {size:.3g} m, and works only on those. Leave the cell '
            "size unset, or train again."
        )
    if (
        imagery
        and _has_series([b for b in recipe.bands if b.derived])
        and not _has_series(imagery.first.bands)
    ):
        problems.append(
            f'"{name}" was trained on a dated series. Give images of at least {FEWEST_DATES} dates, '
            "with the date in the name of each file or band."
        )
    elif imagery and recipe.image:
        with problems.noted():
            recipe.matched(imagery.first, progress)
            if job.check_scale:
                refuse_other_scales(imagery, recipe, progress)
            recipe = for_these_images(recipe, imagery, progress)
        grid = imagery.finest.grid
        if size and grid.georeferenced and abs(min(grid.pixel_size) / size - 1) > _SAME_PIXEL:
            return replace(recipe, resolution=recipe.resolution or size)
    return recipe


def _has_series(bands: Sequence[Band]) -> bool:
    return any(band.name.endswith("_amplitude") for band in bands)


def _check_places(job: Job, grid: Grid, problems: Problems) -> None:
    where = f"the data to map ({crs_name(grid.crs)})"
    remedy = "Check that both cover the same place, and that each has the right coordinate system."
    for layer in (*job.labels, *filter(None, [job.reference])):
        if not layer.reach(grid).size:
            problems.append(f'No label of "{layer.name}" lies on {where}. {remedy}')
    for layer in job.labels:
        if isinstance(layer, VectorLabels) and len(layer.legend.classes) < 2:
            problems.append(
                f'"{layer.name}" has only one class: "{layer.legend.classes[0].label}". A model needs '
                "at least two. Label the other cover types too."
            )
    wanted, names = wanted_window(job, grid), " and ".join(f'"{s.name}"' for s in job.limits)
    if not wanted.size:
        problems.append(f"Nothing of {where} lies inside {names}. {remedy}")
    elif job.reference and job.limits and not job.reference.reach(grid.crop(wanted)).size:
        problems.append(f'No label of "{job.reference.name}" lies inside {names}. Leave one unset.')


def wanted_window(job: Job, grid: Grid) -> Window:
    window = grid.window
    for shapes in job.limits:
        window = window.clip(shapes.on(grid).window)
    return window
