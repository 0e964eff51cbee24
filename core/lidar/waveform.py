"""The mean waveform of each cell, as one band for each bin."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..errors import LandfuseError
from ..grid import Window
from ..jit import kernel
from ..progress import Progress
from ..raster import Raster
from .gaps import donors
from .packets import PacketKind, Packets
from .point_raster import GAP_SPACINGS, PointRaster, cells_of
from .survey import Lattice, Request, Survey, surveyed

_SAMPLES_AT_ONCE = 4_000_000
_NOISE_PERCENT = 25  # most of a packet is empty air, so this percentile is its noise floor


@dataclass(frozen=True)
class Bins:
    count: int = 64
    by_time: bool = False  # from the start of each packet, and not by height above the ground
    lowest: float = -3.0  # metres
    highest: float = 45.0


@contextmanager
def waveform_bands(request: Request, bins: Bins, progress: Progress) -> Iterator[Raster]:
    if not bins.lowest < bins.highest:
        raise LandfuseError("The lowest height must be under the highest. Change one of them.")
    packets = Packets()
    with surveyed(request, progress, packets.extras) as survey:
        if survey.store.high["kind"] < 0:
            raise LandfuseError(f'No point in {survey.name} has a waveform. Use "LiDAR to raster".')
        if not bins.by_time and survey.store.low["fall"] == survey.store.high["fall"] == 0:
            raise LandfuseError(
                f"{survey.name} does not say which way its pulses went. Choose bins by time."
            )
        yield _Waveforms(survey, packets.kinds, bins)


class _Waveforms(PointRaster):
    """A packet counts in the cell of its last return. The mean is over the cell's pulses."""

    def __init__(self, survey: Survey, kinds: list[PacketKind], bins: Bins) -> None:
        longest = max(kind.samples * kind.picoseconds for kind in kinds) / 1000
        ends, unit = ((0, longest), "ns") if bins.by_time else ((bins.lowest, bins.highest), "m")
        self._first, self._width = ends[0], (ends[1] - ends[0]) / bins.count
        middles = self._first + (np.arange(bins.count) + 0.5) * self._width
        super().__init__(survey, (f"wave_{round(middle, 4):g}{unit}" for middle in middles))
        self._kinds, self._by_time, self._gap = kinds, bins.by_time, GAP_SPACINGS * self.spacing
        self.reach = 2 * int(self._gap) * self.pixel.max()

    def scratch_bytes(self, pixels: int) -> float:
        return super().scratch_bytes(pixels) + 8 * (len(self.bands) * pixels + _SAMPLES_AT_ONCE)

    def measure(self, window: Window, buckets: Window, ground: Lattice, values: np.ndarray) -> None:
        padded = window.grow(2 * int(self._gap))
        sums = np.zeros((padded.size, len(self.bands)), np.float32)
        packets, pulses = np.zeros((2, padded.size))
        for points in self.survey.store.batches(buckets):
            cell = cells_of(points.x, points.y, self.layout(padded))
            kinds = np.where(cell >= 0, points["kind"], -1)
            top = points["z"] - ground.at(points.x, points.y) + points["top"]
            for number in np.unique(kinds[kinds >= 0]):
                kind, members = self._kinds[number], np.flatnonzero(kinds == number)
                for some in np.array_split(
                    members, -(-len(members) * kind.samples // _SAMPLES_AT_ONCE)
                ):
                    fields, samples = points.fields[some], kind.read(points.fields["packet"][some])
                    if self._by_time:
                        step = np.full(len(some), kind.picoseconds / 1000)
                        start = step / 2
                    else:
                        start, step = top[some], -fields["fall"].astype(float)
                        # What was not recorded counts as no echo, so what was must lose its floor.
                        rank = kind.samples * _NOISE_PERCENT // 100
                        samples = np.maximum(
                            samples - np.partition(samples, rank)[:, rank, None], 0
                        )
                    _spread(
                        sums,
                        cell[some],
                        samples,
                        (start - self._first) / self._width,
                        step / self._width,
                    )
                    packets += np.bincount(cell[some], minlength=padded.size)
                    pulses += np.bincount(cell[some], fields["ends_pulse"], padded.size)
        donor = donors(packets.reshape(padded.shape) > 0, self._gap, self.surveyed(padded))[
            window.within(padded)
        ]
        taken = donor[donor >= 0]
        values[:, donor >= 0] = (sums[taken] / np.maximum(pulses[taken], 1)[:, None]).T


@kernel
def _spread(
    sums: np.ndarray, cells: np.ndarray, samples: np.ndarray, start: np.ndarray, step: np.ndarray
) -> None:
    """Share each sample out among the bins that it overlaps. Positions are in bins."""
    bins = sums.shape[1]
    for n in range(len(cells)):
        half = abs(step[n]) / 2
        for i in range(samples.shape[1]):
            middle = start[n] + i * step[n]
            low, high = max(middle - half, 0.0), min(middle + half, bins)
            if low < high and samples[n, i]:
                for at in range(int(low), math.ceil(high)):
                    sums[cells[n], at] += samples[n, i] * (min(high, at + 1) - max(low, at))
