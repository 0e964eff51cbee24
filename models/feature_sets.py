"""Comparing sets of bands on the same spatial folds."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..core.assessment.mcnemar import blocks, mcnemar_by_blocks
from ..core.bands import Band, choose_bands, tidy
from ..core.errors import LandfuseError, listed
from ..core.progress import Progress
from .cross_validation import held_out_matrix, held_out_scores
from .folds import spatial_folds
from .learner import Learner
from .samples import Samples

IMAGE, LIDAR, FUSED = "Image only", "LiDAR only", "Image and LiDAR"
_MOST_SETS = 20


def read_sets(text: str, bands: Sequence[Band], owner: str) -> dict[str, list[int]]:
    """Read lines of "name = bands". With none, tell the image's bands from the LiDAR's."""
    lines = [line for line in text.splitlines() if tidy(line)]
    if not lines:
        return _by_origin(bands, owner)
    sets = {}
    for line in lines:
        name, chosen = (
            re.split("[=:]", line, maxsplit=1) if re.search("[=:]", line) else (line, line)
        )
        if not tidy(chosen) or tidy(name) in sets:
            raise LandfuseError(f'The set "{tidy(name)}" has no bands, or its name is used twice.')
        everything = tidy(chosen).casefold() in ("all", "*")
        sets[tidy(name)] = choose_bands(bands, "" if everything else chosen, owner)
    if len(sets) == 1:
        sets.setdefault("All bands", list(range(len(bands))))
    if not 2 <= len(sets) <= _MOST_SETS:
        raise LandfuseError(f"Give from 2 to {_MOST_SETS} sets of bands, each on its own line.")
    return sets


def _by_origin(bands: Sequence[Band], owner: str) -> dict[str, list[int]]:
    lidar = [at for at, band in enumerate(bands) if band.role == "lidar"]
    image = [at for at in range(len(bands)) if at not in lidar]
    if not (lidar and image):
        raise LandfuseError(
            f'{owner} does not hold both image bands and bands from "LiDAR to raster". Stack them, or '
            f'type the sets to compare, each on a line such as "Mine = {bands[0].name}". Its bands '
            f"are {listed(band.name for band in bands)}."
        )
    return {IMAGE: image, LIDAR: lidar, FUSED: list(range(len(bands)))}


def compare_sets(
    samples: Samples,
    bands: Sequence[Band],
    sets: Mapping[str, list[int]],
    learner: Learner,
    repeats: int,
    seed: int,
    progress: Progress,
) -> dict[str, Any]:
    """Each repeat deals the places into folds anew. Return the report's JSON."""
    splits = [spatial_folds(samples, seed + repeat + 1).fold for repeat in range(repeats)]
    scored = require_folds(splits[0])
    right, results, step = {}, [], 1 / (len(sets) * repeats)
    for number, (name, chosen) in enumerate(sets.items()):
        some, answers = samples.of_bands(chosen), []
        for repeat, fold in enumerate(splits):
            done = (number * repeats + repeat) * step
            _, learners = learner.choose(some, fold, progress.aside().quiet())
            part = progress.part(done, done + step)
            answers.append(
                held_out_scores(some, fold, learners, seed + repeat, part).argmax(axis=1)
            )
        matrices = [held_out_matrix(samples, answer, scored) for answer in answers]
        right[name] = np.mean([answer == samples.classes for answer in answers], axis=0) * scored
        results.append(
            {
                "name": name,
                "bands": [bands[at].name for at in chosen],
                "overall_accuracy": _spread([m.overall for m in matrices]),
                "kappa": _spread([m.kappa for m in matrices]),
                "macro_f1": _spread([m.macro_f1 for m in matrices]),
                "f1": [_spread(scores) for scores in np.transpose([m.f1 for m in matrices])],
            }
        )
    block, tests = _blocks(samples), []
    for first, second in combinations(sets, 2):
        lead = (right[first] - right[second]) * samples.weights
        statistic, p_value = mcnemar_by_blocks(block, lead)
        gain = float(lead.sum() / samples.weights[scored].sum())
        tests.append(
            {"first": first, "second": second, "difference": gain}
            | {"chi_squared": statistic, "p_value": p_value}
        )
    return {
        "method": learner.title,
        "repeats": repeats,
        "blocks": len(np.unique(block)),
        "commonest_class_accuracy": matrices[0].baseline,
        "classes": [{"name": item.label, "colour": item.colour} for item in samples.legend.classes],
        "sets": results,
        "tests": tests,
    }


def require_folds(fold: np.ndarray) -> np.ndarray:
    """Return which pixels are held out, refusing labels of which none can be."""
    if fold.max() < 0:
        raise LandfuseError(
            "There are too few labels to hold any out. Draw several polygons for each class."
        )
    return fold >= 0


def _spread(scores: Any) -> dict[str, float] | None:
    known = np.array(scores)[np.isfinite(scores)]
    if not known.size:
        return None
    return {"mean": float(known.mean()), "sd": float(known.std(ddof=min(len(known) - 1, 1)))}


def _blocks(samples: Samples) -> np.ndarray:
    patch, middles = samples.pixels.patches()
    return blocks(middles, np.bincount(patch, samples.weights))[patch]
