"""Training a pixel classifier: sample, score on unseen places, fit, export and check."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..core.atomic import staged_outputs
from ..core.bands import choose_bands
from ..core.engine import probe, run_all
from ..core.errors import LandfuseError, listed
from ..core.labels.layers import Labels
from ..core.progress import SILENT, Progress
from ..core.raster import Raster
from ..core.report.page import render
from .band_match import describe_bands, match_bands, off_scale
from .calibration import Calibration, calibrate
from .cross_validation import held_out_matrix, held_out_scores
from .folds import FOLDS, NOT_VALIDATED, WITHIN_PLACE, Folds, spatial_folds
from .graph import Graph
from .learner import Fitted, Learner
from .model_file import save_model
from .model_info import ModelInfo, TrainedBand
from .novelty import Familiar
from .runtime import Network
from .samples import Samples, draw_samples

_CHECKED_PIXELS = 500
_TOLERANCE = 0.02  # of a probability: the graph computes in single precision
_DESIGN = (
    f"The labels were split by place into {FOLDS} groups, and each group was predicted by a model "
    "trained on the others."
)


@dataclass(frozen=True)
class Trained:
    """A fitted model, with the held-out answers from which it is scored and calibrated."""

    learner: Learner
    fitted: Fitted
    samples: Samples  # that it was fitted to
    raw: Calibration
    scored: Samples  # that were held out in turn
    folds: Folds
    logs: np.ndarray  # (pixel, class), held out, as `raw.logs` gives them
    answers: np.ndarray  # the held-out class of each pixel


def train(
    scenes: Sequence[Raster],
    labels: Sequence[Labels],
    learner: Learner,
    path: Path,
    report: Path | None = None,
    cap: int = 5000,
    seed: int = 0,
    progress: Progress = SILENT,
) -> ModelInfo:
    """Write the model, and its report where a path is given. `labels` pairs with `scenes`."""
    samples = draw_samples(scenes, labels, cap, seed, progress.part(0, 0.2))
    folds = spatial_folds(samples)
    learner, for_folds = learner.choose(samples, folds.fold, progress.part(0.2, 0.4))

    def job(final: bool) -> Any:
        if final:
            return learner.fit(samples.pixels.values, samples.classes, seed, progress.aside())
        return held_out_scores(samples, folds.fold, for_folds, seed, progress.part(0.4, 0.95))

    fitted, scores = run_all(job, [True, False], progress.aside())
    raw = Calibration(learner.floor, np.zeros(len(samples.legend.classes)))
    trained = Trained(
        learner, fitted, samples, raw, samples, folds, raw.logs(scores), scores.argmax(axis=1)
    )
    proto, info = export(trained, scenes, {"pixels_per_class": cap, "seed": seed}, progress)
    with staged_outputs() as stage:
        save_model(proto, info, stage(path))
        cautions = announce(info, progress)
        if report:
            page = training_page("training.html", info, scenes, labels, cautions=cautions)
            stage(report).write_text(page, encoding="utf-8")
        progress.check()
    return info


def export(
    trained: Trained, scenes: Sequence[Raster], more: dict[str, Any], progress: Progress
) -> tuple[onnx.ModelProto, ModelInfo]:
    """Return the calibrated graph, checked against the estimator, and its description."""
    samples, scored, fold, grid = (
        trained.samples,
        trained.scored,
        trained.folds.fold,
        scenes[0].grid,
    )
    calibration, errors = calibrate(trained.raw, trained.logs, scored.classes, scored.weights, fold)
    settings = trained.learner.settings | more
    info = ModelInfo(
        trained.learner.title,
        trained_bands(scenes, samples, progress),
        samples.legend,
        grid.pixel_size if grid.crs else None,
        settings={name: value for name, value in settings.items() if value is not None},
        validation=_validation(trained) | {"calibration": errors},
        footprints=samples.footprints,
        familiar=Familiar.fit(scored, fold).stored(),
    )
    graph = Graph()
    trained.fitted.export(graph)
    calibration.export(graph)
    proto = graph.model(len(info.bands), len(info.legend.classes))
    _check_export(proto, trained.fitted, calibration, samples.pixels.values)
    return proto, info


def align_scenes(scenes: Sequence[Raster], progress: Progress, bands: str = "") -> list[Raster]:
    """Return every scene with the first one's bands, or those typed, and warn of mixed scales."""
    first, *others = scenes
    chosen = choose_bands(first.bands, bands, f'"{first.name}"')
    if (
        others
        and all(len(s.bands) == 1 and s.bands[0].nameless for s in scenes)
        and first.grid.georeferenced
        and all(first.grid.overlap(s.grid) == first.grid.window for s in others)
    ):
        raise LandfuseError(
            f"{listed((s.name for s in scenes), 4)} each have one band and cover the same place, so "
            'they look like the bands of one scene. Join them with "Stack bands", and train on that.'
        )
    if fuller := [scene for scene in others if len(scene.bands) > len(first.bands)]:
        progress.warn(
            f"Only the bands of the first scene are used ({listed(b.name for b in first.bands)}), "
            f'although "{fuller[0].name}" has more. To join layers of one place, use "Stack bands".'
        )
    others = [
        match_bands(first.bands, s, f'Like "{first.name}", each scene', progress) for s in others
    ]
    if others:
        values = [probe(scene, progress)[:, ::7] for scene in (first, *others)]
        for at, scene in enumerate(others, start=1):
            earlier = describe_bands(first.bands, np.hstack(values[max(at - 8, 0) : at]))
            if finding := off_scale(earlier, values[at]):
                progress.warn(
                    f'Check that "{scene.name}" is scaled like the scenes before it: its band '
                    f"{finding.replace('in training', 'in them')}."
                )
    return [scene.select(chosen) for scene in (first, *others)]


def trained_bands(
    scenes: Sequence[Raster], samples: Samples, progress: Progress
) -> tuple[TrainedBand, ...]:
    """Describe the values under the labels and beyond them, so that a model accepts its own scenes."""
    probes = [probe(scene, progress) for scene in scenes[:: -(-len(scenes) // 8)]]
    values = [found[:, :: max(found.size // 1_000_000, 1)] for found in probes]
    return describe_bands(scenes[0].bands, np.hstack([samples.pixels.values.T, *values]))


def _validation(trained: Trained) -> dict[str, Any]:
    samples, folds = trained.samples, trained.folds
    summary = held_out_matrix(trained.scored, trained.answers, folds.fold >= 0).summary(
        samples.legend.classes
    )
    summary["design"] = _DESIGN
    used = np.bincount(samples.classes)
    for at, item in enumerate(summary["classes"]):
        item["held_out"] = folds.held_out[at]
        item["labelled_pixels"], item["used_pixels"] = int(samples.labelled[at]), int(used[at])
    return summary


def announce(info: ModelInfo, progress: Progress) -> list[str]:
    """Log the held-out score, and return what the user should know before trusting it."""
    scores, cautions = info.validation, []
    for how, caution in (
        (NOT_VALIDATED, "Kept but not validated, with too few pixels to hold any out: {}."),
        (
            WITHIN_PLACE,
            "Nearly all the labels of {} lie in one polygon or cluster, so their scores come from "
            "within it and will be too high. Draw more polygons, in other places.",
        ),
    ):
        if names := [item["name"] for item in scores["classes"] if item["held_out"] == how]:
            cautions.append(caution.format(listed(f'"{name}"' for name in names)))
    if flat := [band.name for band in info.bands if band.minimum == band.maximum]:
        cautions.append(f"These bands are empty or constant: {listed(flat)}.")
    for caution in cautions:
        progress.warn(caution)
    if scores["overall_accuracy"] is not None:
        progress.info(
            f"Held-out accuracy: {scores['overall_accuracy']:.1%}, where always answering the "
            f"commonest class scores {scores['commonest_class_accuracy']:.1%}. "
            f"Macro F1: {scores['macro_f1']:.3f}."
        )
    return cautions


def training_page(
    template: str, info: ModelInfo, scenes: Sequence[Raster], labels: Sequence[Labels], **more: Any
) -> str:
    return render(
        template,
        model=info,
        scenes=listed((scene.name for scene in scenes), 4),
        labels=listed(dict.fromkeys(layer.name for layer in labels), 4),
        **more,
    )


def _check_export(
    proto: onnx.ModelProto, fitted: Fitted, calibration: Calibration, values: np.ndarray
) -> None:
    """Compare the graph with the estimator, on training pixels and on the same with gaps."""
    rows = values[:: -(-len(values) // _CHECKED_PIXELS)]
    gaps = np.random.default_rng(0).random(rows.shape) < 0.2
    rows = np.vstack([rows, np.where(gaps, np.float32(np.nan), rows)])
    expected = calibration(fitted.probabilities(rows))
    error = np.abs(Network(proto, "the trained model", expected.shape[1]).run(rows) - expected).max(
        axis=1
    )
    if not np.quantile(error, 0.99) <= _TOLERANCE:
        raise LandfuseError(
            f"The saved model would differ from the trained one by up to {error.max():.3g} in "
            "probability, so it was not saved. Use less extreme settings, or another method."
        )
