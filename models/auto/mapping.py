"""The whole job: features where the labels lie, a model, then the map tile by tile, and its report."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.assessment.accuracy import assess
from ...core.assessment.areas import area_unit
from ...core.atomic import staged_outputs
from ...core.errors import LandfuseError, listed
from ...core.geotiff import GeoTiff
from ...core.grid import Window
from ...core.labels.layers import Labels
from ...core.masks import Masked
from ...core.mosaic import Mosaic
from ...core.progress import Progress
from ...core.raster import Raster
from ...core.raster_file import RasterFile
from ...core.report.page import render
from ...core.report.picture import figure_of
from ...core.sources import RasterSource
from ..classify import MapFiles, classify
from ..model_file import load_model
from ..predict import Options
from ..training import announce
from ..unet_training import Run
from .alignment import described, measure_shifts
from .job import Job, Problems, prepare, wanted_window
from .learning import learn
from .recipe import Recipe
from .sites import Ground, Site

_NOTICEABLE = 0.01
_MARGIN = 16  # pixels round a window, so that its surroundings are seen


@dataclass(frozen=True)
class Files:
    maps: MapFiles
    report: Path | None
    model: Path | None


def map_land_cover(
    job: Job, files: Files, problems: Problems, progress: Progress
) -> dict[str, Any]:
    """Write the files, and return the headline scores."""
    with ExitStack() as cleanup, staged_outputs() as stage:
        ground, recipe = prepare(job, problems, cleanup, progress.part(0, 0.1))
        maps = MapFiles(*(path and stage(path) for path in vars(files.maps).values()))
        folder = cleanup.enter_context(
            tempfile.TemporaryDirectory(
                prefix="landfuse-", dir=job.scratch, ignore_cleanup_errors=True
            )
        )
        wanted = wanted_window(job, ground.grid)
        pixels = sum(window.clip(wanted).size for window in ground.windows)
        for measured in filter(None, (files.maps.uncertainty, files.maps.novelty)):
            GeoTiff(measured).require_room(pixels)
        sites = _sites_to_map(ground, wanted, progress.part(0.1, 0.15))
        path = stage(files.model) if files.model else Path(folder, "model.onnx")
        if job.model:
            # Its held-out scores are of another place, and say nothing of this map.
            model, cautions = replace(job.model, info=replace(job.model.info, validation={})), []
            path.write_bytes(model.path.read_bytes())
        else:
            if not recipe.image:  # the cell size that followed the points is now part of the recipe
                recipe = replace(
                    recipe,
                    resolution=recipe.resolution or float(f"{ground.grid.pixel_size[0]:.2g}"),
                )
            labelled = _labelled_sites(job, ground, sites, progress.part(0.15, 0.2))
            if job.align and recipe.image:
                shifts = measure_shifts(labelled, job.seed, progress.aside().quiet())
                recipe = replace(recipe, shifts=shifts)
            recipe = learn(labelled, recipe, job.method, job.seed, path, progress.part(0.2, 0.7))
            model = load_model(path)
            cautions = announce(
                model.info, progress.quiet() if isinstance(job.method, Run) else progress
            )
        for move in (moves := described(recipe)):
            progress.info(move)
        features = _features(job, ground, sites, recipe, wanted, progress.quiet())
        step = progress.part(0.15 if job.model else 0.7, 0.97)
        unfamiliar = classify(features, model, maps, Options(job.check_scale), step)
        written = RasterFile(RasterSource(str(maps.classes), "the map"))
        figure = figure_of(written, model.info.legend, progress.aside())
        if not any(item["area"] for item in figure["classes"]):
            raise LandfuseError("No pixel to map has data in every input. Check that they overlap.")
        checked, doubts = _check(job, written, sites, progress.aside())
        for doubt in doubts:
            progress.warn(doubt)
        if files.report:
            page = render(
                "map.html",
                model=model.info,
                recipe=recipe,
                moves=moves,
                applied=job.model and job.model.path.name,
                inputs=listed(
                    [*(i.name for i in job.images), *(c.path.name for c in job.clouds)], 5
                ),
                labels=listed(dict.fromkeys(layer.name for layer in job.labels), 4),
                figure=figure,
                unit=area_unit(ground.grid)[0],
                cautions=doubts + cautions,
                unfamiliar=unfamiliar,
                checked=checked,
            )
            stage(files.report).write_text(page, encoding="utf-8")
        del written  # Windows cannot move a file that is held open
        progress.check()
    scores = checked or model.info.validation
    return {key: scores.get(key) for key in ("overall_accuracy", "macro_f1")} | {
        "unfamiliar_share": unfamiliar
    }


def _check(
    job: Job, written: RasterFile, sites: list[Site], progress: Progress
) -> tuple[dict[str, Any] | None, list[str]]:
    """Return the scores on the reference, and what the user should know of what is not in the map."""
    checked, doubts, mapped = None, [], written.legend.codes
    missed, pixels = sum(site.unsurveyed(progress) for site in sites) + np.zeros(2)
    if missed > _NOTICEABLE * pixels:
        doubts.append(
            f"About {missed / pixels:.0%} of the image lies beyond the LiDAR, and is not mapped."
        )
    stated = {c.code: c.name for layer in job.labels for c in layer.legend.classes if c.name}
    if lost := [name for code, name in stated.items() if code not in mapped]:
        doubts.append(
            f"The map lacks {listed(lost)}: no such label lies where every input has data."
        )
    # A finished map is not thrown away for a fault of its reference.
    with (problems := Problems()).noted():
        checked = (
            assess(written, job.reference, progress=progress).summary if job.reference else None
        )
    return checked, doubts + [f"The map could not be checked. {problem}" for problem in problems]


def _sites_to_map(ground: Ground, wanted: Window, progress: Progress) -> list[Site]:
    windows = [w.clip(wanted.grow(_MARGIN)) for w in ground.windows if w.clip(wanted).size]
    sites = _opened(ground, windows, progress)
    if not any(sites):
        raise LandfuseError(
            "No part of the area to map is covered by every input. Check their extents."
        )
    if missed := sites.count(None):
        progress.warn(
            f"{missed} of the {len(sites)} plots lack one of the inputs, and are not mapped."
        )
    return list(filter(None, sites))


def _opened(ground: Ground, windows: list[Window], progress: Progress) -> list[Site | None]:
    steps = (
        progress.part(at / len(windows), (at + 1) / len(windows)) for at in range(len(windows))
    )
    return [
        ground.open(window, step.quiet() if len(windows) > 1 else step)
        for window, step in zip(windows, steps, strict=True)
    ]


def _labelled_sites(
    job: Job, ground: Ground, mapped: list[Site], progress: Progress
) -> list[tuple[Site, Labels]]:
    """Labels count wherever they lie, also beyond the area that is mapped."""
    pairs = []
    for layer in job.labels:
        for plot in ground.windows:
            reach = layer.reach(ground.grid.crop(plot))
            if not reach.size:
                continue
            window = Window(reach.row + plot.row, reach.col + plot.col, *reach.shape)
            site = next((site for site in mapped if window.clip(site.window) == window), None)
            if site := site or ground.open(window.grow(_MARGIN).clip(plot), progress.quiet()):
                pairs.append((site, layer))
    if not pairs:
        raise LandfuseError("No label lies where every input has data. Draw labels there.")
    return pairs


def _features(
    job: Job, ground: Ground, sites: list[Site], recipe: Recipe, wanted: Window, progress: Progress
) -> Raster:
    grid = ground.grid.crop(wanted)
    parts = [site.features(recipe, progress) for site in sites]
    result: Raster = Mosaic(parts, grid, sparse=len(ground.windows) > 1)
    for shapes in job.limits:
        result = Masked(result, shapes.on(grid).mask)
    return result
