"""The one pass over the files, which fills the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from ..engine import run_tasks
from ..errors import listed
from ..progress import Progress
from .cloud import CHUNK_POINTS, Field
from .placement import MARGIN, Placed
from .store import POINT, PointStore, bucket_key, in_order, sort_into_runs

NOISE = (7, 18)
_GROUND, _WATER = (2, 8), 9  # 8 is the ground's key points
_FEWEST_GROUND, _FEWEST_BUCKETS = 0.001, 0.2  # shares of the points, and of the buckets
_HIGHEST = 200_000  # metres
COLOURS = ("red", "green", "blue", "nir")


@dataclass(frozen=True)
class Extras:
    """Further fields to keep for each point."""

    record: list[tuple[str, str]] = field(default_factory=list)
    read: Callable[[Placed, laspy.ScaleAwarePointRecord], dict[str, Any]] = lambda *_: {}
    decoded: Field = field(default_factory=Field.base)
    tap: Callable[[laspy.ScaleAwarePointRecord], object] = len  # is shown every chunk, in order


def colours_in(clouds: Sequence[Placed], progress: Progress) -> Extras:
    """Keep, in 16 bits, the colours that every file has a field for."""
    formats = {
        placed.cloud.name: set(placed.cloud.header.point_format.dimension_names)
        for placed in clouds
    }
    names = [name for name in COLOURS if all(name in fields for fields in formats.values())]
    if not names:
        if len(plain := [name for name, fields in formats.items() if "red" not in fields]) < len(
            formats
        ):
            progress.warn(f"There are no colour bands, because {listed(plain, 3)} has no colour.")
        return Extras()

    def read(_: Placed, points: laspy.ScaleAwarePointRecord) -> dict[str, np.ndarray]:
        colours = np.array([points[name] for name in names])
        # Many programs write 0-255, which the format does not intend.
        return dict(
            zip(names, colours * np.uint16(257 if colours.max() <= 255 else 1), strict=True)
        )

    return Extras([(name, "u2") for name in COLOURS], read, Field.RGB | Field.NIR)


def is_any(kind: np.ndarray, classes: Sequence[int]) -> np.ndarray:
    return np.logical_or.reduce([kind == value for value in classes])


def usable(placed: Placed, points: laspy.ScaleAwarePointRecord) -> tuple[np.ndarray, ...]:
    """Return x, y and z in metres, and which points are not noise, withheld or far off the grid."""
    x, y, z = placed.metres(points)
    keep = ~is_any(np.asarray(points.classification), NOISE) & (np.asarray(points.withheld) == 0)
    if size := placed.frame.size:
        keep &= (x > -MARGIN) & (x < size[0] + MARGIN) & (y > -MARGIN) & (y < size[1] + MARGIN)
    else:
        keep &= (np.abs(x) < 1e9) & (np.abs(y) < 1e9)
    return x, y, z, keep & (np.abs(z) < _HIGHEST)


def _has_token_ground(runs: np.ndarray) -> bool:
    """Tell whether so little of a file is classed as ground that no terrain could be drawn from it."""
    buckets, ground = bucket_key(runs["row"], runs["col"]), runs["ground"]
    rare = runs["count"][ground].sum() < _FEWEST_GROUND * runs["count"].sum()
    return bool(rare or len(np.unique(buckets[ground])) < _FEWEST_BUCKETS * len(np.unique(buckets)))


def decode(
    clouds: Sequence[Placed], path: Path, extras: Extras, use_classes: bool, progress: Progress
) -> PointStore | None:
    """Decode every cloud into a store at `path`. Return None if no point is of use."""
    record = np.dtype(POINT + extras.record)

    def pack(item: tuple[Placed, laspy.ScaleAwarePointRecord]) -> tuple[Placed, bool, Any]:
        placed, points = item
        x, y, z, keep = usable(placed, points)
        kind = np.asarray(points.classification)
        ground = is_any(kind, _GROUND) & use_classes
        if not keep.any():
            return placed, ground.any(), None
        kept = slice(None) if keep.all() else np.flatnonzero(keep)
        columns = {
            "intensity": points.intensity,
            "of": np.maximum(np.asarray(points.number_of_returns), 1),
            **extras.read(placed, points),
        }
        x, y, columns = (
            x[kept],
            y[kept],
            {k: np.ascontiguousarray(v)[kept] for k, v in columns.items()},
        )
        fields = np.zeros(len(x), record)
        fields["z"], fields["number"] = (
            z[kept],
            np.maximum(np.asarray(points.return_number)[kept], 1),
        )
        for name, values in columns.items():
            fields[name] = values
        ranges = {name: (v.min(), v.max()) for name, v in {"x": x, "y": y, **columns}.items()}
        surface = ground | (kind == _WATER) & use_classes
        return placed, ground.any(), (*sort_into_runs(x, y, fields, surface[kept]), ranges)

    def chunks() -> Iterator[tuple[Placed, laspy.ScaleAwarePointRecord]]:
        for placed in clouds:
            for points in placed.cloud.chunks(extras.decoded):
                extras.tap(points)
                yield placed, points

    count = sum(-(-placed.cloud.count // CHUNK_POINTS) for placed in clouds)
    tables, ranges, classed, written = [], [], set(), 0
    with path.open("wb") as file:
        for placed, has_ground, packed in run_tasks(
            pack, chunks(), count, progress, 250 * CHUNK_POINTS
        ):
            if has_ground:
                classed.add(placed.cloud)
            if packed:
                fields, runs, extremes = packed
                file.write(fields.view(np.uint8).data)
                runs["start"] += written
                written += len(fields)
                tables.append((placed.cloud, runs))
                ranges.append(extremes)
    if not tables:
        return None
    for cloud, group in groupby(tables, key=lambda table: table[0]):
        if _has_token_ground(np.concatenate([runs for _, runs in group])):
            classed.discard(cloud)
    for cloud, runs in tables:
        runs["unclassed"] = cloud not in classed
    low = {name: float(min(found[name][0] for found in ranges)) for name in ranges[0]}
    high = {name: float(max(found[name][1] for found in ranges)) for name in ranges[0]}
    return PointStore(
        path, record, in_order(np.concatenate([runs for _, runs in tables])), low, high
    )
