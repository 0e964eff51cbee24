"""One LAS or LAZ file: its header first, then its points in chunks."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeAlias

import laspy
import lazrs  # noqa: F401  (without it, laspy would call every LAZ file unreadable)
import numpy as np

from ..crs import height_unit, horizontal
from ..errors import LandfuseError
from ..sources import CloudSource
from .georeference import declared_georeference

CHUNK_POINTS = 1_000_000
Field: TypeAlias = laspy.DecompressionSelection
# LAZ 1.4 can skip the rest. Skipped fields hold stale values, and must not be used.
_NEEDED = Field.base() | Field.Z | Field.CLASSIFICATION | Field.FLAGS | Field.INTENSITY
_FARTHEST = 1e10  # in any unit
_VARYING = 2**32 - 1  # in place of the points in a chunk
_CHUNKED = (2, 3)  # the kinds of LAZ that have a chunk table


class Cloud:
    """A point-cloud file whose header has been read and checked."""

    def __init__(self, source: CloudSource) -> None:
        path = self.path = source.path
        self.name, self.source = path.name, source
        self._backend: laspy.LazBackend | None = None
        if not path.is_file():
            raise LandfuseError(f'There is no file "{path}". Choose a LAS or LAZ file.')
        with self._reading(), path.open("rb") as file:
            _check_counts(file.read(375), path.stat().st_size)
            file.seek(0)
            header = laspy.LasHeader.read_from(file, read_evlrs=True)
            _check_coordinates(header)
            self._check_length(header)
        self.header, self.count = header, header.point_count
        self.crs, self.z_unit = declared_georeference(header)
        if source.crs:
            self.crs, self.z_unit = horizontal(source.crs), height_unit(source.crs) or self.z_unit

    def chunks(
        self, also: Field = _NEEDED, size: int = CHUNK_POINTS
    ) -> Iterator[laspy.ScaleAwarePointRecord]:
        with (
            self._reading(),
            laspy.open(
                self.path, decompression_selection=_NEEDED | also, laz_backend=self._backend
            ) as reader,
        ):
            yield from reader.chunk_iterator(size)

    @cached_property
    def first_bounds(self) -> np.ndarray:
        """((x, y) lowest, (x, y) highest) of the first few points."""
        first = next(self.chunks(size=100))
        xy = np.array([first.x, first.y]).clip(-_FARTHEST, _FARTHEST)
        return np.array([xy.min(axis=1), xy.max(axis=1)])

    def bounds(self) -> tuple[np.ndarray, bool]:
        """Return the header's bounds and True, or where the first points contradict those, theirs."""
        seen, stated = self.first_bounds, np.array([self.header.mins[:2], self.header.maxs[:2]])
        if not (np.abs(stated) < _FARTHEST).all():
            return seen, False
        slack = 0.01 * (stated[1] - stated[0]) + 2 * self.header.scales[:2]
        fits = bool((seen[0] >= stated[0] - slack).all() and (seen[1] <= stated[1] + slack).all())
        return stated if fits else seen, fits

    def _check_length(self, header: laspy.LasHeader) -> None:
        """Catch what laspy would read short in silence, and what would make lazrs abort QGIS."""
        size, start = self.path.stat().st_size, header.offset_to_point_data
        if not header.are_points_compressed:
            if start + header.point_count * header.point_format.size > size:
                raise ValueError("it holds fewer points than its header says")
            return
        compression = header.vlrs[header.vlrs.index("LasZipVlr")].record_data
        if not header.point_count or struct.unpack_from("<H", compression)[0] not in _CHUNKED:
            return
        with self.path.open("rb") as file:

            def unpack(layout: str, offset: int) -> tuple[int, ...]:
                file.seek(offset)
                return struct.unpack(layout, file.read(8))

            (table,) = unpack("<q", start)
            if table == -1:  # a writer that could not seek back puts the offset at the end
                (table,) = unpack("<q", size - 8)
            if not start + 8 <= table <= size - 8:
                raise ValueError("its chunk table is missing")
            version, chunks = unpack("<II", table)
        if version != 0 or not 0 < chunks <= min(header.point_count + 1, table - start):
            raise ValueError("its chunk table is damaged")
        (each,) = struct.unpack_from("<I", compression, 12)
        if each != _VARYING and not (chunks - 2) * each < header.point_count <= chunks * each:
            raise ValueError("its chunks do not add up to its points")
        # The parallel decoder sets memory aside for a whole chunk, however few points there are.
        self._backend = laspy.LazBackend.Lazrs if each != _VARYING and each > CHUNK_POINTS else None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (GeneratorExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in lazrs is not an Exception
            raise LandfuseError(
                f'"{self.name}" cannot be read as a LAS or LAZ file ({str(error)[:120]}). It may '
                "be damaged or cut short. Copy or download it again."
            ) from None


def _check_counts(start: bytes, size: int) -> None:
    """laspy would go on reading as many records as the header claims, however short the file."""
    if start[:4] != b"LASF":
        raise ValueError("it does not start as one")
    points, records = struct.unpack_from("<II", start, 96)
    first, extended = struct.unpack_from("<QI", start, 235) if start[25] >= 4 else (0, 0)
    if (
        start[24] != 1
        or start[25] > 5
        or not 54 * records <= points <= size
        or (extended and first + 60 * extended > size)
    ):
        raise ValueError("its header is damaged")


def _check_coordinates(header: laspy.LasHeader) -> None:
    scales, offsets = np.abs(header.scales), np.abs(header.offsets)
    if not ((scales > 1e-20) & (scales < 1e4) & (offsets < _FARTHEST)).all():
        raise ValueError("the scale or offset of its coordinates is damaged")
