"""The from–to map, with its report and its table."""

from pathlib import Path
from typing import Any

import numpy as np

from ..assessment.areas import area_unit
from ..assessment.change import Change, Transitions, transitions
from ..atomic import staged_outputs
from ..errors import listed
from ..geotiff import GeoTiff, write_geotiffs
from ..progress import Progress
from ..raster_file import RasterFile
from ..sources import RasterSource
from .page import render
from .picture import figure_of
from .tables import write_table

_LISTED = 12


def write_change(
    before: RasterFile,
    after: RasterFile,
    path: Path,
    page: Path | None,
    table: Path | None,
    progress: Progress,
) -> float:
    """Return the share of the common ground whose class changed."""
    pairs = transitions(before, after, progress.part(0, 0.6))
    change, areas = Change(pairs), _areas(pairs)
    share = float(1 - areas.trace() / areas.sum())
    progress.info(f"The class changed on {share:.1%} of the ground that both maps cover.")
    lone = [
        c.label
        for c, a, b in zip(pairs.classes, areas.sum(1), areas.sum(0), strict=True)
        if bool(a) != bool(b)
    ]
    if lone:
        progress.warn(
            f"Only one of the maps has {listed(lone)}. Check that both name their classes alike."
        )
    notes = change.notes | {"method": "change between two maps"}
    if all("training" in side.notes for side in (before, after)):
        notes["training"] = before.notes["training"] + after.notes["training"]
    with staged_outputs() as stage:
        output = GeoTiff(stage(path), legend=change.legend, notes=notes)
        write_geotiffs(change, [output], progress.part(0.6, 0.9))
        if table:
            names = [item.label for item in pairs.classes]
            rows = [(names[a], names[b], areas[a, b]) for a, b in np.argwhere(areas)]
            write_table(stage(table), [("from", "to", area_unit(pairs.grid)[0].lower()), *rows])
        if page:
            written = RasterFile(RasterSource(str(output.path), path.stem))
            html = render(
                "change.html",
                before=before.name,
                after=after.name,
                classes=[{"name": item.label, "colour": item.colour} for item in pairs.classes],
                areas=areas.tolist(),
                share=share,
                lone=listed(lone),
                changes=largest_changes(pairs),
                figure=figure_of(written, change.legend, progress.part(0.9, 1)),
                unit=area_unit(pairs.grid)[0],
                by_number=pairs.matched.by == "code",
            )
            stage(page).write_text(html, encoding="utf-8")
    return share


def largest_changes(pairs: Transitions) -> list[dict[str, Any]]:
    areas = _areas(pairs)
    changed = areas - np.diag(areas.diagonal())
    order = np.argsort(-changed, axis=None, kind="stable")[:_LISTED]
    names = [{"name": item.label, "colour": item.colour} for item in pairs.classes]
    return [
        {"before": names[a], "after": names[b], "area": areas[a, b], "whole": areas.sum()}
        for a, b in zip(*np.unravel_index(order, areas.shape), strict=True)
        if changed[a, b]
    ]


def _areas(pairs: Transitions) -> np.ndarray:
    return pairs.areas / area_unit(pairs.grid)[1]
