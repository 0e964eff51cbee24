"""Decoded points on scratch disk, in square buckets, so that a cloud is decoded only once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..grid import Window
from ..jit import kernel

BUCKET = 16.0  # metres across
SLAB = 8.0  # metres high
_BATCH = 1_000_000

# x and y are from the bucket's corner, which keeps float32 good to a micrometre.
POINT = [("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "u2"), ("number", "u1"), ("of", "u1")]
# A run is the ground points, or the others, that one chunk has in one slab of one bucket.
RUN = np.dtype(
    [
        *[("row", "i4"), ("col", "i4"), ("slab", "i2"), ("start", "i8"), ("count", "i4")],
        *[("pulses", "i4"), ("x", "f4"), ("y", "f4"), ("z", "f4")],  # first returns; mean position
        ("ground", "?"),
        ("unclassed", "?"),  # from a file that has no ground class
        ("added", "?"),  # copies of points, which the ground filter added as ground
    ]
)


@dataclass(frozen=True)
class Points:
    x: np.ndarray  # metres in the frame
    y: np.ndarray
    fields: np.ndarray  # z, intensity, return `number` out `of`, and any extra ones

    def __getitem__(self, name: str) -> np.ndarray:
        return np.ascontiguousarray(self.fields[name])


@dataclass(frozen=True)
class PointStore:
    path: Path
    record: np.dtype
    runs: np.ndarray  # in order of bucket row and column
    low: dict[str, float]  # of x, y, intensity, `of` and any colours
    high: dict[str, float]

    def batches(self, buckets: Window, ground_only: bool = False) -> Iterator[Points]:
        """Yield the points in a window of buckets, about a million at a time."""
        rows = np.arange(buckets.row, buckets.row + buckets.height)
        first = np.searchsorted(self._keys, bucket_key(rows, buckets.col))
        last = np.searchsorted(self._keys, bucket_key(rows, buckets.col + buckets.width))
        runs = np.concatenate([self.runs[:0], *map(self.runs.__getitem__, map(slice, first, last))])
        runs = runs[runs["ground"] if ground_only else ~runs["added"]]
        if not runs.size:
            return
        runs = runs[np.argsort(runs["start"])]
        cuts = np.flatnonzero(np.diff(runs["count"].cumsum() // _BATCH)) + 1
        with self.path.open("rb") as file:
            for batch in np.split(runs, cuts):
                count, start = batch["count"], batch["start"]
                fields = np.empty(count.sum(), self.record)
                apart = np.flatnonzero(np.r_[True, start[1:] != (start + count)[:-1]])
                targets = np.split(fields, (count.cumsum() - count)[apart[1:]])
                for offset, target in zip(start[apart], targets, strict=True):
                    file.seek(offset * self.record.itemsize)
                    file.readinto(target.view(np.uint8).data)
                x, y = (np.repeat(batch[index] * BUCKET, count) for index in ("col", "row"))
                x += fields["x"]
                y += fields["y"]
                yield Points(x, y, fields)

    def only(self, kept: np.ndarray) -> "PointStore":
        """Return the store with just these runs, and its bounds drawn in to their buckets."""
        some = replace(self, runs=self.runs[kept])
        row, col, height, width = (BUCKET * n for n in some.buckets)
        low = self.low | {"x": max(self.low["x"], col), "y": max(self.low["y"], row)}
        high = self.high | {
            "x": min(self.high["x"], col + width),
            "y": min(self.high["y"], row + height),
        }
        return replace(some, low=low, high=high)

    @cached_property
    def _keys(self) -> np.ndarray:
        return bucket_key(self.runs["row"], self.runs["col"])

    @cached_property
    def buckets(self) -> Window:
        """The smallest window that holds every bucket."""
        row, col = self.runs["row"], self.runs["col"]
        return Window.around(np.r_[col, col + 1], np.r_[row, row + 1])

    @cached_property
    def spacing(self) -> float:
        """The usual distance between pulses, where there are any."""
        runs = self.runs[~self.runs["added"]]
        return self._density(runs, "pulses" if runs["pulses"].any() else "count", 0.5) ** -0.5

    @cached_property
    def ground_spacing(self) -> float:
        return self._density(self.runs[self.runs["ground"]], "count", 0.5) ** -0.5

    @cached_property
    def crowding(self) -> float:
        """The points on a square metre where they lie thickly."""
        return self._density(self.runs, "count", 0.95)

    def _density(self, runs: np.ndarray, field: str, quantile: float) -> float:
        first = np.unique(bucket_key(runs["row"], runs["col"]), return_index=True)[1]
        count, area = np.add.reduceat(runs[field], first), np.ones(len(first))
        for axis, index in (("x", "col"), ("y", "row")):
            corner = runs[index][first] * BUCKET
            side = np.minimum(corner + BUCKET, self.high[axis]) - np.maximum(corner, self.low[axis])
            area *= np.maximum(side, 0.1)
        # Buckets are weighted by the root of their count, or those that an edge cuts would rule.
        order = np.argsort(count / area)
        weight = np.sqrt(count[order]).cumsum()
        return float((count / area)[order[np.searchsorted(weight, weight[-1] * quantile)]])


def bucket_key(row: np.ndarray, col: np.ndarray | int) -> np.ndarray:
    return (row.astype(np.int64) << 32) + col


def in_order(runs: np.ndarray) -> np.ndarray:
    return runs[np.argsort(bucket_key(runs["row"], runs["col"]), kind="stable")]


def sort_into_runs(
    x: np.ndarray, y: np.ndarray, fields: np.ndarray, ground: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the records' x and y. Return them sorted, and their runs, which start from 0."""
    voxel, key = _voxels(x, y, fields, ground)
    key = key.astype(np.int64) if key.max() < 4 * _BATCH else np.unique(key, return_inverse=True)[1]
    order, start = _counting_sort(key)
    fields, runs = fields.take(order), np.zeros(len(start), RUN)
    runs["row"], runs["col"], runs["slab"] = voxel[:, order[start]]
    runs["ground"] = ground[order[start]]
    runs["start"], runs["count"] = start, np.diff(start, append=len(key))
    runs["pulses"] = np.add.reduceat(fields["number"] == 1, start, dtype=np.int32)
    for axis in "xyz":
        runs[axis] = np.add.reduceat(fields[axis], start, dtype=np.float64) / runs["count"]
    return fields, runs


@kernel
def _voxels(
    x: np.ndarray, y: np.ndarray, fields: np.ndarray, ground: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's row, column and slab, and one number that sorts by ground and by those."""
    voxel, key = np.empty((3, len(x)), np.int32), np.empty(len(x))
    for n in range(len(x)):
        row, col = np.floor(y[n] / BUCKET), np.floor(x[n] / BUCKET)
        fields[n].x, fields[n].y = x[n] - col * BUCKET, y[n] - row * BUCKET
        voxel[0, n], voxel[1, n], voxel[2, n] = row, col, np.floor(fields[n].z / np.float32(SLAB))
        key[n] = ground[n]
    for index in voxel:
        low = index.min()
        span = float(index.max() - low + 1)
        for n in range(len(x)):
            key[n] = key[n] * span + (index[n] - low)
    return voxel, key


@kernel
def _counting_sort(key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order that sorts the keys, and where in it each key that occurs starts."""
    counts = np.bincount(key)
    following = np.cumsum(counts) - counts
    starts, order = following[counts > 0], np.empty(len(key), np.int64)
    for n in range(len(key)):
        order[following[key[n]]] = n
        following[key[n]] += 1
    return order, starts
