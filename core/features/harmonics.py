"""The yearly wave of a series: b0 + b1 t + b2 cos 2πt + b3 sin 2πt, with t in years."""

import calendar

import numpy as np

from ..bands import Band
from ..engine import probe
from ..errors import LandfuseError
from ..grid import Window
from ..jit import kernel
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
        self._terms = np.array([t - t.mean(), np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)])

    def compute(self, window: Window) -> np.ndarray:
        values = self.sources[0].read(window).reshape(-1, window.size)
        result = np.hstack(
            [self._fit(values[:, at : at + 8192]) for at in range(0, window.size, 8192)]
        )
        if self._brightest:
            result = np.vstack([result, _picture(result[4], result[3], result[0], self._brightest)])
        return result.astype(np.float32).reshape(-1, *window.shape)

    def _fit(self, values: np.ndarray) -> np.ndarray:
        by_pixel = np.ascontiguousarray(values.T)
        return _summarise(by_pixel, np.sort(by_pixel), np.ascontiguousarray(self._terms.T))


@kernel
def _summarise(values: np.ndarray, ordered: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return `NAMES` for (pixel, date) values, which `ordered` holds sorted, with no data last."""
    result = np.full((7, len(values)), np.nan)
    for pixel in range(len(values)):
        # The normal equations in the trend t, the cosine c and the sine s.
        n = t = c = s = y = tt = tc = ts = cc = cs = ss = ty = cy = sy = yy = 0.0
        lowest = np.float64(ordered[pixel, 0])
        for date in range(len(terms)):
            value = values[pixel, date] - lowest
            if value == value:
                time, cos, sin = terms[date, 0], terms[date, 1], terms[date, 2]
                n, t, c, s, y = n + 1, t + time, c + cos, s + sin, y + value
                tt, tc, ts = tt + time * time, tc + time * cos, ts + time * sin
                cc, cs, ss = cc + cos * cos, cs + cos * sin, ss + sin * sin
                ty, cy, sy, yy = (
                    ty + time * value,
                    cy + cos * value,
                    sy + sin * value,
                    yy + value * value,
                )
        if not n:
            continue
        t, c, s, y, count = t / n, c / n, s / n, y / n, int(n)
        result[0, pixel], result[1, pixel] = lowest + y, ordered[pixel, count - 1]
        result[2, pixel] = np.sqrt(max(yy / n - y * y, 0.0))
        result[6, pixel] = (ordered[pixel, (count - 1) // 2] + ordered[pixel, count // 2]) / 2
        tt, tc, ts, ty = tt / n - t * t, tc / n - t * c, ts / n - t * s, ty / n - t * y
        cc, cs, ss = cc / n - c * c, cs / n - c * s, ss / n - s * s
        cy, sy = cy / n - c * y, sy / n - s * y
        # With the trend eliminated, two equations are left.
        cc, cs, ss = cc - tc * tc / tt, cs - tc * ts / tt, ss - ts * ts / tt
        cy, sy, determinant = cy - tc * ty / tt, sy - ts * ty / tt, cc * ss - cs * cs
        if count >= FEWEST_DATES and tt * determinant > _SINGULAR:
            cosine, sine = (cy * ss - sy * cs) / determinant, (sy * cc - cy * cs) / determinant
            result[3, pixel] = np.sqrt(cosine * cosine + sine * sine)
            result[4, pixel] = np.arctan2(sine, cosine) + 2 * np.pi * (sine < 0)
            result[5, pixel] = (ty - tc * cosine - ts * sine) / tt
    return result


def _picture(
    phase: np.ndarray, amplitude: np.ndarray, mean: np.ndarray, brightest: float
) -> np.ndarray:
    """Hue is the time of the peak, saturation the amplitude, and brightness the mean."""
    saturation, value = np.clip(2.5 * amplitude / brightest, 0, 1), np.clip(mean / brightest, 0, 1)
    turn = (np.array([[5], [3], [1]]) + phase * 3 / np.pi) % 6
    return 255 * value * (1 - saturation * np.clip(np.minimum(turn, 4 - turn), 0, 1))
