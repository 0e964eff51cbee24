"""The geometry of a small line chart, which a template draws as SVG."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 410, 12, 170


def curve(values: Sequence[float], names: Sequence[int] = ()) -> dict[str, Any]:
    """Return the points of values numbered from 1 or by `names`, and the ticks of both axes."""
    span = max(max(values) - min(values), 0.01)
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = next(k * power for k in (1, 2, 5, 10) if k * power >= span / 4)
    low = math.floor(min(values) / step)
    levels = np.arange(low, max(math.ceil(max(values) / step), low + 1) + 1) * step
    numbers = np.arange(1, len(values) + 1)
    x = np.interp(numbers, (1, max(len(values), 2)), (_LEFT, _RIGHT)).round(1)
    y = np.interp(np.array(values), levels[[0, -1]], (_BOTTOM, _TOP)).round(1)
    heights = np.linspace(_BOTTOM, _TOP, len(levels)).round(1)
    every = math.ceil(len(values) / (16 if names else 10))
    return {
        "points": list(zip(x, y, strict=True)),
        "across": list(zip(x, names or numbers, strict=True))[every - 1 :: every],
        "up": [(height, f"{level:.4g}") for height, level in zip(heights, levels, strict=True)],
    }
