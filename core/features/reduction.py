"""Principal components and the minimum noise fraction, fitted in one pass over any number of scenes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..bands import Band, computed_from
from ..engine import probe, run_tiles
from ..errors import LandfuseError, listed
from ..grid import Window
from ..labels.shapes import Runs, Shapes
from ..progress import Progress
from ..raster import Raster

FORMAT_VERSION = 1
_MOST_BY_SHARE = 30
_RIDGE = 1e-9


@dataclass(frozen=True)
class Transform:
    method: str  # "pca" or "mnf"
    bands: list[str]
    nameless: list[bool]
    mean: list[float]
    variances: list[float]  # of every component, largest first
    numbers: list[int]  # of the components that are kept, from 1
    weights: list[list[float]]  # (kept component, band)

    @property
    def wanted(self) -> list[Band]:
        return [
            Band(n, "position" if unnamed else "file")
            for n, unnamed in zip(self.bands, self.nameless, strict=True)
        ]

    def text(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Transform":
        transform = cls(**stored)
        shape = np.array([*transform.weights, transform.mean], float).shape
        if shape != (len(transform.numbers) + 1, len(transform.wanted)):
            raise ValueError("the weights do not fit the bands")
        return transform

    @classmethod
    def load(cls, path: Path) -> "Transform":
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format_version") != FORMAT_VERSION:
                raise ValueError
            return cls.restored(stored)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise LandfuseError(
                f'"{path.name}" is not a transform that this version of "Reduce dimensions" saved. '
                "Choose one that is, or none."
            ) from None


@dataclass(frozen=True)
class Keep:
    """So many components; or else those with this share each; or else those that add up to a share."""

    count: int | None = None
    each: float | None = None
    together: float = 0.99
    without: Sequence[int] = ()

    def numbers(self, variances: np.ndarray) -> list[int]:
        shares = variances / variances.sum()
        if self.each:
            count = max(int((shares > self.each).sum()), 1)
        else:
            count = min(int((shares.cumsum() < self.together - 1e-12).sum()) + 1, _MOST_BY_SHARE)
        numbers = [
            n for n in range(1, min(self.count or count, len(shares)) + 1) if n not in self.without
        ]
        if not numbers:
            raise LandfuseError(
                "Every component that would be kept is left out. Keep more of them."
            )
        return numbers


def fit(
    scenes: Sequence[Raster],
    wanted: Sequence[int],
    method: str,
    keep: Keep,
    standardise: bool,
    even: Shapes | None,
    progress: Progress,
) -> Transform:
    """Use the `wanted` bands. `even` is ground of one cover, whose variation is MNF's noise."""
    names = listed((f'"{scene.name}"' for scene in scenes), 3)
    seen = np.hstack([probe(scene, progress)[:, ::5] for scene in scenes[:: -(-len(scenes) // 8)]])
    used = np.flatnonzero(
        np.fmax.reduce(seen, 1, initial=-np.inf) > np.fmin.reduce(seen, 1, initial=np.inf)
    )
    used = used[np.isin(used, wanted)]
    if len(used) < 2:
        raise LandfuseError(f"Fewer than two bands of {names} vary, so there is nothing to reduce.")
    if flat := [
        band.name for at, band in enumerate(scenes[0].bands) if at in wanted and at not in used
    ]:
        progress.warn(f"These bands are empty or constant, and are left out: {listed(flat)}.")
    shift, sums = np.nanmean(seen[used], axis=1), np.zeros((2, len(used) + 1, len(used) + 1))
    for number, scene in enumerate(scene.select(used.tolist()) for scene in scenes):
        runs = even.on(scene.grid) if even else None
        step = progress.part(number / len(scenes), (number + 1) / len(scenes))
        for _, found in run_tiles(lambda w: _moments(scene, w, shift, method, runs), scene, step):  # noqa: B023
            sums += found
    mean, covariance = _covariance(
        sums[0], f"{names} have too few pixels with every band. Drop the emptiest bands."
    )
    scale = np.sqrt(covariance.diagonal()) if standardise or method == "mnf" else np.ones(len(used))
    scale[scale == 0] = 1
    whiten = np.diag(1 / scale)
    if method == "mnf":
        source = f'"{even.name}"' if even else names
        _, noise = _covariance(
            sums[1], f"{source} gives too few pixels to measure noise. Use more, or PCA.", len(used)
        )
        values, vectors = np.linalg.eigh(whiten @ noise @ whiten / (1 if even else 2))
        whiten = whiten @ vectors / np.sqrt(np.maximum(values, 0) + _RIDGE)
    values, vectors = np.linalg.eigh(whiten.T @ covariance @ whiten)
    variances, weights = np.maximum(values[::-1], 0), (whiten @ vectors).T[::-1]
    # A component's sign is arbitrary. Its largest weight is made positive, so that it is repeatable.
    weights = weights * np.sign(np.take_along_axis(weights, np.abs(weights).argmax(1)[:, None], 1))
    numbers, bands = keep.numbers(variances), scenes[0].bands
    kept = np.array(numbers) - 1
    progress.info(
        f"{len(numbers)} components hold {variances[kept].sum() / variances.sum():.1%} of the variance."
    )
    # Bands that are not used keep their place, with no weight, as they may be known only by it.
    means, table = np.zeros(len(bands)), np.zeros((len(kept), len(bands)))
    means[used], table[:, used] = mean + shift, weights[kept]
    return Transform(
        method,
        [band.name for band in bands],
        [band.nameless for band in bands],
        means.tolist(),
        variances.tolist(),
        numbers,
        table.tolist(),
    )


def _moments(
    scene: Raster, window: Window, shift: np.ndarray, method: str, even: Runs | None
) -> np.ndarray:
    """Return the count, sums and products of the signal, and of the noise."""
    bands = len(shift)
    values = scene.read(window._replace(height=window.height + 1, width=window.width + 1))
    values -= shift[:, None, None]
    parts = [values[:, :-1, :-1]]
    if method == "mnf":
        parts.append(
            parts[0][:, even.mask(window)][:, None] if even else parts[0] - values[:, 1:, 1:]
        )
    sums = np.zeros((2, bands + 1, bands + 1))
    for total, part in zip(sums, parts, strict=False):
        # A few rows at a time, in double precision: noise can be a millionth of the signal.
        for first in range(0, part.shape[1], 16):
            rows = part[:, first : first + 16].astype(np.float64).reshape(bands, -1)
            complete = ~np.isnan(rows.sum(axis=0))
            rows = rows if complete.all() else rows.compress(complete, axis=1)
            total[0] += np.r_[rows.shape[1], rows.sum(axis=1)]
            total[1:, 1:] += rows @ rows.T
    return sums


def _covariance(sums: np.ndarray, problem: str, fewest: int = 2) -> tuple[np.ndarray, np.ndarray]:
    count = sums[0, 0]
    if count <= fewest:
        raise LandfuseError(problem)
    mean = sums[0, 1:] / count
    return mean, (sums[1:, 1:] - count * np.outer(mean, mean)) / (count - 1)


class Components(Raster):
    """An empty band counts as its mean. A pixel with every band empty stays empty."""

    def __init__(self, source: Raster, transform: Transform) -> None:
        used = np.flatnonzero(np.any(transform.weights, axis=0))
        self.name, self.grid, self.sources = (
            source.name,
            source.grid,
            [source.select(used.tolist())],
        )
        stem = "pc" if transform.method == "pca" else "mnf"
        self.bands = tuple(
            Band(f"{stem}{number}", role=computed_from(source.bands))
            for number in transform.numbers
        )
        self._mean, self._weights = (
            np.array(transform.mean, "f4")[used],
            np.array(transform.weights, "f4")[:, used],
        )

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window).reshape(-1, window.size)
        values -= self._mean[:, None]
        result = self._weights @ values
        if (gaps := np.isnan(result[0])).any():
            some = values[:, gaps]
            result[:, gaps] = np.where(
                np.isnan(some).all(axis=0), np.nan, self._weights @ np.nan_to_num(some)
            )
        return result.reshape(-1, *window.shape)


class Logarithms(Raster):
    """log(value + floor), with negative values taken as 0."""

    def __init__(self, source: Raster, floor: float) -> None:
        self.name, self.grid, self.bands = source.name, source.grid, source.bands
        self.sources, self._floor = [source], np.float32(floor)

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window)
        np.maximum(values, 0, out=values)
        values += self._floor
        return np.log(values, out=values)
