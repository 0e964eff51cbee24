"""Measuring how far each image lies off the labels.

A satellite scene is often half a pixel off a land register, which is enough to lose every track and
hedge. Where labels run up to the edges of things, they fit best at the true offset.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ...core.errors import listed
from ...core.labels.layers import Labels
from ...core.progress import SILENT, Progress
from ...core.tickets import lowest_tickets
from ..learner import balancing_weights
from ..linear_discriminant import LinearDiscriminant
from ..samples import Samples, draw_samples
from ..scoring import scorer_of
from .imagery import joined
from .recipe import Recipe
from .sites import Site

REACH = 3  # pixels that are searched each way. The best must lie inside them
STEPS = list(product(range(-REACH, REACH + 1), range(-REACH, REACH + 1)))
_PIXELS, _MOST_BANDS = 600, 13  # of each class; of each image
_ALL_PIXELS = 6000  # each takes memory for every step and class
_BLOCKS, _FEWEST_BLOCKS, _DRAWS = 100, 12, 200
_SURE = 0.98  # the share of the draws that must agree on the direction
_SHARP = 0.03  # how much worse the fit must be at both ends of the search


def measure_shifts(
    labelled: Sequence[tuple[Site, Labels]], seed: int, progress: Progress
) -> list[list[float]]:
    """Return the (rows down, columns right) at which each raw band fits the labels, or nothing."""
    sites, labels = zip(*labelled, strict=True)
    layers = sites[0].layers
    # Files of one band each are the bands of one image, and a series' layers share its name.
    images = np.array(
        [layer.name * (len(layer.bands) > 1) for layer in layers for _ in layer.bands]
    )
    members = [np.flatnonzero(images == name) for name in dict.fromkeys(images)]
    used = [bands[:: math.ceil(len(bands) / _MOST_BANDS)] for bands in members]
    every = np.concatenate(used).tolist()
    scenes = [joined(site.layers).select(every) for site in sites]
    samples = draw_samples(scenes, labels, _PIXELS, seed, progress, STEPS)
    each = _ALL_PIXELS // len(samples.legend.classes)
    samples = samples.of_rows(lowest_tickets(samples.classes, samples.pixels.ticket, each))
    shifts = np.zeros((len(images), 2))
    for bands, some in zip(members, used, strict=True):
        shifts[bands] = offset(samples.of_bands([every.index(at) for at in some]))
    return shifts.tolist() if shifts.any() else []


def described(recipe: Recipe) -> list[str]:
    """Return a sentence for each way in which bands are moved."""
    moved: dict[str, list[str]] = {}
    for band, shift in zip(recipe.bands, recipe.shifts, strict=False):
        ways = zip(shift, (("down", "up"), ("right", "left")), strict=True)
        if how := " and ".join(f"{abs(step):g} {words[step > 0]}" for step, words in ways if step):
            moved.setdefault(how, []).append(band.name)
    return [
        f"The bands {listed(names, 4)} lay off the training labels, and were moved to fit them: "
        f"{how}, in pixels of the map."
        for how, names in moved.items()
    ]


def offset(samples: Samples) -> np.ndarray:
    """Return the offset to a quarter of a pixel, with 0 for a direction in which it is not clear.

    `samples` must hold `STEPS`.
    """
    pixels, side = samples.pixels, math.sqrt(samples.area / _BLOCKS) or 1.0
    block = np.unique(pixels.place // side, axis=0, return_inverse=True)[1].ravel()
    blocks = block.max() + 1
    if blocks < _FEWEST_BLOCKS:
        return np.zeros(2)
    misfits = np.zeros((blocks, len(STEPS)))
    np.add.at(misfits, block, _misfits(samples))
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), _DRAWS)
    found = np.array([_lowest(surface) for surface in draws @ misfits])
    agreed = np.maximum((found > 0).mean(axis=0), (found < 0).mean(axis=0)) >= _SURE
    return agreed * np.round(4 * _lowest(misfits.sum(axis=0))) / 4 + 0.0


def _misfits(samples: Samples) -> np.ndarray:
    """Return (pixel, step) squared errors of a classifier that is too stiff to learn any by heart."""
    pixels, classes, count = samples.pixels, samples.classes, len(samples.legend.classes)
    empty = np.isnan(pixels.around).all(axis=2, keepdims=True)
    near = np.where(empty, pixels.values[:, None], pixels.around).reshape(
        -1, pixels.values.shape[1]
    )
    fitted = LinearDiscriminant().fit(pixels.values, classes, 0, SILENT)
    shares = scorer_of(fitted, near.shape[1], count)(near.T).reshape(count, len(classes), -1)
    errors = (shares**2).sum(axis=0) - 2 * shares[classes, np.arange(len(classes))] + 1
    return errors * balancing_weights(classes)[:, None]


def _lowest(misfits: np.ndarray) -> np.ndarray:
    """Return where a surface over `STEPS` has the tip of its V, or 0 if it has none."""
    surface = misfits.reshape(2 * REACH + 1, -1)
    row, col = np.unravel_index(surface.argmin(), surface.shape)
    tip = np.zeros(2)
    for axis, (line, at) in enumerate(((surface[:, col], row), (surface[row], col))):
        if min(line[0], line[-1]) > (1 + _SHARP) * line[at] + 1e-3 * surface.max() + 1:
            before, after = line[at - 1] - line[at], line[at + 1] - line[at]
            tip[axis] = at - REACH + (before - after) / (2 * max(before, after))
    return tip.clip(1 - REACH, REACH - 1)
