"""Writing a cloud again, with the points that lie on the ground classed as such."""

import copy
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import laspy
import lazrs
import numpy as np

from ..atomic import staged_outputs
from ..engine import run_tasks
from ..errors import LandfuseError
from ..grid import Window
from ..progress import Progress
from .cloud import CHUNK_POINTS, Field
from .decode import Extras, is_any, usable
from .ground_filter import cell_size, lowest_points
from .outliers import voxel_key
from .store import BUCKET, SLAB
from .survey import Request, Survey, surveyed

_UNCLASSIFIED, _GROUND, _NOISE = 1, 2, 7
_ABOVE, _ABOVE_PER_SLOPE = (
    0.35,
    0.6,
)  # metres over the terrain, plus a share of its rise between points
_ABOVE_LOWEST = 0.2  # or over the cell's own ground point, as at the edge of a cliff
_BELOW = 3.0  # further metres under the terrain
_TILE = 32  # buckets


def classify_ground(request: Request, path: Path, progress: Progress) -> None:
    """Only the classes 0, 1 and 2 change. Points, their order and their other fields do not."""
    if path.suffix.casefold() not in (".las", ".laz"):
        raise LandfuseError(f'End the name "{path.name}" with .las or .laz.')
    request = replace(request, use_classes=False, to_classify=True)
    with (
        tempfile.TemporaryFile(dir=request.scratch) as spool,  # so that LAZ is decoded only once
        surveyed(
            request,
            progress.part(0, 0.55),
            lambda _: Extras(decoded=Field.all(), tap=lambda p: spool.write(p.memoryview())),
        ) as survey,
        staged_outputs() as stage,
    ):
        if len(survey.clouds) > 1:
            raise LandfuseError("Classify ground takes one file. For many, run it as a batch.")
        cloud, total = survey.clouds[0].cloud, 0
        header = copy.deepcopy(cloud.header)
        oldest = laspy.point.dims.preferred_file_version_for_point_format(header.point_format.id)
        header.version = max(header.version, laspy.header.Version.from_str(oldest))
        # The index of a COPC file would not fit the new one.
        header.vlrs = [record for record in header.vlrs if record.user_id != "copc"]
        extended = [record for record in header.evlrs or () if record.user_id != "copc"]
        chunks, count = _spooled(spool, cloud.header), -(-cloud.count // CHUNK_POINTS)
        done = run_tasks(
            lambda points: _classed(survey, points),
            chunks,
            count,
            progress.part(0.55, 1),
            250 * CHUNK_POINTS,
        )
        try:
            with laspy.open(stage(path), "w", header=header, encoding_errors="replace") as writer:
                for points in done:
                    writer.write_points(points)
                    total += int((np.asarray(points.classification) == _GROUND).sum())
                if extended:
                    writer.write_evlrs(laspy.vlrs.vlrlist.VLRList(extended))
        except lazrs.LazrsError as error:
            raise OSError(error) from None
        if (packets := cloud.path.with_suffix(".wdp")).is_file() and packets != path.with_suffix(
            ".wdp"
        ):
            shutil.copyfile(packets, stage(path.with_suffix(".wdp")))
        elif cloud.header.global_encoding.waveform_data_packets_internal:
            progress.warn("The waveforms inside the file are not carried over. Keep the original.")
        progress.info(
            f"{total:,} of {cloud.count:,} points ({total / cloud.count:.1%}) are ground."
        )
        progress.check()


def _spooled(spool: IO[bytes], header: laspy.LasHeader) -> Iterator[laspy.ScaleAwarePointRecord]:
    spool.seek(0)
    while (points := np.fromfile(spool, header.point_format.dtype(), CHUNK_POINTS)).size:
        yield laspy.ScaleAwarePointRecord(
            points, header.point_format, header.scales, header.offsets
        )


def _classed(survey: Survey, points: laspy.ScaleAwarePointRecord) -> laspy.ScaleAwarePointRecord:
    x, y, z, keep = usable(survey.clouds[0], points)
    kind, store = np.array(points.classification), survey.store
    at = np.flatnonzero(keep & is_any(kind, (0, _UNCLASSIFIED, _GROUND)))
    kind[at] = _UNCLASSIFIED
    x, y, z = x[at], y[at], z[at].astype(np.float32)
    col, row = np.floor(x / BUCKET), np.floor(y / BUCKET)
    left_out, whole = survey.strays, store.buckets
    # A key tells voxels apart only among the store's buckets, beyond which every point is a stray.
    stray = (
        (row < whole.row)
        | (row >= whole.row + whole.height)
        | (col < whole.col)
        | (col >= whole.col + whole.width)
    )
    left_out = left_out[
        (left_out["col"] >= whole.col) & (left_out["col"] < whole.col + whole.width)
    ]
    if left_out.size:
        keys = voxel_key(left_out["row"], left_out["col"], left_out["slab"], whole)
        stray |= np.isin(voxel_key(row, col, np.floor(z / np.float32(SLAB)), whole), keys)
    kind[at[stray]] = _NOISE
    tile = np.floor(row / _TILE) * 2**26 + np.floor(col / _TILE)
    for key in np.unique(tile[np.flatnonzero(np.diff(tile, prepend=np.nan))]):
        some = np.flatnonzero((tile == key) & ~stray)
        if some.size:
            buckets = Window.around(col[some] + 0.5, row[some] + 0.5).grow(1).clip(store.buckets)
            kind[at[some[_on_ground(survey, buckets, x[some], y[some], z[some])]]] = _GROUND
    points.classification = kind
    return points


def _on_ground(
    survey: Survey, buckets: Window, x: np.ndarray, y: np.ndarray, z: np.ndarray
) -> np.ndarray:
    ground, cell = survey.ground_under(buckets), cell_size(survey.store)
    slope = replace(ground, nodes=np.hypot(*np.gradient(ground.nodes, ground.step))).at(x, y)
    above, allowed = (
        z - ground.at(x, y),
        _ABOVE + _ABOVE_PER_SLOPE * slope * max(survey.store.spacing, cell),
    )
    lowest = lowest_points(survey.store, buckets, cell, ground_only=True)[..., 2]
    own = lowest[((y - ground.top) / cell).astype(int), ((x - ground.left) / cell).astype(int)]
    return ((above <= allowed) & (above >= -allowed - _BELOW)) | (z - own <= _ABOVE_LOWEST)
