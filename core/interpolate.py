"""Bilinear interpolation between evenly spaced nodes."""

import numpy as np

from .jit import kernel


@kernel
def bilinear(nodes: np.ndarray, x: float, y: float) -> float:
    """Return the value at (x, y), where `nodes[j, i]` lies at (i, j). Edges extend outwards."""
    i = min(max(int(x), 0), nodes.shape[1] - 2)
    j = min(max(int(y), 0), nodes.shape[0] - 2)
    top = nodes[j, i] + (x - i) * (nodes[j, i + 1] - nodes[j, i])
    bottom = nodes[j + 1, i] + (x - i) * (nodes[j + 1, i + 1] - nodes[j + 1, i])
    return top + (y - j) * (bottom - top)


@kernel
def at_points(
    nodes: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    left: float,
    top: float,
    across: float,
    down: float,
) -> np.ndarray:
    """Return the value at each (x, y), for nodes these steps apart from (`left`, `top`) on."""
    values = np.empty(len(x))
    for n in range(len(x)):
        values[n] = bilinear(nodes, (x[n] - left) / across, (y[n] - top) / down)
    return values


@kernel
def on_mesh(nodes: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return the values at every crossing of the columns `xs` and the rows `ys`."""
    values = np.empty((len(ys), len(xs)))
    for row in range(len(ys)):
        for col in range(len(xs)):
            values[row, col] = bilinear(nodes, xs[col], ys[row])
    return values
