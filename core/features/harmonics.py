"""The yearly wave of a series: b0 + b1 t + b2 cos 2πt + b3 sin 2πt, with t in years."""

import calendar

import numpy as np

from ..bands import Band
from ..engine import probe
from ..errors import LandfuseError
from ..grid import Window
from ..progress import Progress
from ..raster import Raster
from .series import Series

NAMES = ("mean", "max", "sd", "amplitude", "phase", "trend", "median")
FEWEST_DATES = 5  # clear dates for a wave of four numbers
_SINGULAR = 1e-5  # under this, the clear dates bunch in one season and cannot tell wave from trend


def brightest(series: Series, progress: Progress) -> float:
    """Return the value that is white in the picture: 1 for an index, else the 98th percentile."""
    values = probe(series, progress)
    high = float(np.nanquantile(values, 0.98)) if values.size else 1
    return 1.0 if high <= 1 else high


class Harmonics(Raster):
    """`NAMES`, then with `brightest` the picture's red, green and blue from 0 to 255."""

    def __init__(self, series: Series, brightest: float | None = None) -> None:
        if len(set(series.dates)) < FEWEST_DATES:
            raise LandfuseError(
                f"A yearly wave needs at least {FEWEST_DATES} dates, and there are "
                f"{len(set(series.dates))}. Add images from round the year."
            )
        self.name, self.grid, self.sources = series.name, series.grid, [series]
        self._brightest = brightest
        self.bands = tuple(Band(f"{series.variable}_{name}", role="index") for name in NAMES)
        self.bands += tuple(map(Band, ("red", "green", "blue"))) if brightest else ()
        t = np.array(
            [
                d.year + (d.timetuple().tm_yday - 1) / (365 + calendar.isleap(d.year))
                for d in series.dates
            ]
        )
        self._terms = np.array(
            [np.ones_like(t), t - t.mean(), np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)]
        )

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window).reshape(-1, window.size)
        result = np.hstack(
            [self._fit(values[:, at : at + 8192]) for at in range(0, window.size, 8192)]
        )
        if self._brightest:
            result = np.vstack([result, _picture(result[4], result[3], result[0], self._brightest)])
        return result.astype(np.float32).reshape(-1, *window.shape)

    def _fit(self, values: np.ndarray) -> np.ndarray:
        clear = ~np.isnan(values)
        filled, count = np.where(clear, values, 0).astype(float), clear.sum(axis=0)
        products = (self._terms[:, None] * self._terms).reshape(16, -1)
        normal = (clear.T @ products.T).reshape(-1, 4, 4)
        sound = (count >= FEWEST_DATES) & (
            np.linalg.det(normal) > _SINGULAR * count.astype(float) ** 4
        )
        fitted = np.full((len(count), 4), np.nan)
        fitted[sound] = np.linalg.solve(normal[sound], (filled.T @ self._terms.T)[sound, :, None])[
            ..., 0
        ]
        _, trend, cosine, sine = fitted.T
        ordered, last = np.sort(np.ascontiguousarray(values.T)), np.maximum(count - 1, 0)
        highest, *middles = np.take_along_axis(ordered, np.c_[last, last // 2, count // 2], 1).T
        with np.errstate(invalid="ignore"):
            mean = filled.sum(axis=0) / count
            sd = np.sqrt((((filled - mean) * clear) ** 2).sum(axis=0) / count)
        phase = np.arctan2(sine, cosine) % (2 * np.pi)
        return np.array(
            [mean, highest, sd, np.hypot(cosine, sine), phase, trend, np.mean(middles, axis=0)]
        )


def _picture(
    phase: np.ndarray, amplitude: np.ndarray, mean: np.ndarray, brightest: float
) -> np.ndarray:
    """Hue is the time of the peak, saturation the amplitude, and brightness the mean."""
    saturation, value = np.clip(2.5 * amplitude / brightest, 0, 1), np.clip(mean / brightest, 0, 1)
    turn = (np.array([[5], [3], [1]]) + phase * 3 / np.pi) % 6
    return 255 * value * (1 - saturation * np.clip(np.minimum(turn, 4 - turn), 0, 1))
