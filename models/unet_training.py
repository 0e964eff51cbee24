"""Training a U-Net: chips out to the training process, and one ONNX file back."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..core.assessment.matrix import ErrorMatrix
from ..core.atomic import staged_outputs
from ..core.bands import name_key
from ..core.classes import Legend
from ..core.engine import thread_count
from ..core.errors import LandfuseError, listed
from ..core.features.roles import find_roles
from ..core.labels.layers import Labels
from ..core.labels.one_class import OneClass
from ..core.progress import SILENT, Progress
from ..core.raster import Raster
from ..runtime.folders import data_folder
from ..runtime.parts import LEARNING
from .band_match import match_bands, refuse_other_scale
from .chips import Chips, Scene, write_chips
from .folds import BY_BLOCK, NOT_VALIDATED, spatial_folds
from .graph import Graph
from .hold_out import hold_out_blocks
from .image_scores import at_pixel_size
from .model_file import Model, damaged, load_model, save_model
from .model_info import ModelInfo
from .novelty import Familiar
from .runtime import Network
from .samples import Samples, draw_samples, locate
from .scaling import Scaling
from .training import announce, trained_bands, training_page
from .unet.job import ARCHITECTURE, SPARSE, Job, Recipe
from .unet_process import Trainer
from .unet_report import report_extras

_SAMPLE = 5000  # pixels of each class, from which bands are scaled and blocks are chosen
_KEPT_CHECKPOINTS = 3
_TOLERANCE = 0.005  # of a probability
_DESIGN = (
    "About 15% of the labels, in whole blocks of ground, were kept out of training. They also chose "
    "the best epoch, which flatters the score a little."
)


@dataclass(frozen=True)
class Run:
    """How to train, apart from the recipe."""

    minutes: float = 5.0
    device: str = "auto"
    python: Path | None = None
    weights: Path | None = None  # a folder with the encoder's weights
    start: Model | None = None  # an earlier U-Net to train further
    target: str = ""  # one class to tell from all the others
    resume: bool = True
    scratch: Path | None = None
    proxy: Mapping[str, str] = field(default_factory=dict)  # variables for downloading weights


def train_unet(
    scenes: Sequence[Raster],
    labels: Sequence[Labels],
    recipe: Recipe,
    run: Run,
    path: Path,
    report: Path | None = None,
    progress: Progress = SILENT,
) -> ModelInfo:
    """Write the model, and its report where a path is given. `labels` pairs with `scenes`."""
    trainer = Trainer(run.python, run.proxy, progress)
    earlier, size = None, None
    if run.start:
        scenes, recipe, earlier = _continued(run.start, scenes, recipe, progress)
        size = run.start.info.pixel_size
    elif scenes[0].grid.crs:
        across, down = scenes[0].grid.pixel_size
        size = across * recipe.rescale, down * recipe.rescale
    _check_chip(recipe)
    if run.target:
        wrapped = {layer: OneClass(layer, run.target) for layer in labels}
        labels = [wrapped[layer] for layer in labels]
    samples = draw_samples(scenes, labels, _SAMPLE, recipe.seed, progress.part(0, 0.02))
    cpu_chip = 0 if recipe.chip else 64
    recipe = replace(recipe, chip=recipe.chip or _chip_for(samples, scenes[0]))
    scaling = Scaling.fit(samples.pixels.values, samples.classes).continuing(earlier)
    hold_out = hold_out_blocks(samples, labels[0].has_shapes, recipe.seed)
    resampled = [at_pixel_size(scene, size, recipe.rescale, progress) for scene in scenes]
    placed = [
        Scene(raster, layer.on(raster), partial(locate, scenes, number))
        for number, (raster, layer) in enumerate(zip(resampled, labels, strict=True))
    ]
    with (
        staged_outputs() as stage,
        tempfile.TemporaryDirectory(
            prefix="landfuse-", dir=run.scratch, ignore_cleanup_errors=True
        ) as name,
    ):
        folder, draft, page = Path(name), stage(path), report and stage(report)
        step = progress.part(0.02, 0.05)
        chips = write_chips(
            placed, samples.legend.codes, scaling, hold_out, recipe.chip, folder, step
        )
        _require_every_class(samples.legend, chips)
        scene, window = chips.examples[0]
        image = scene.raster.read(window._replace(height=recipe.chip, width=recipe.chip))
        features = scaling(image.reshape(len(image), -1).T).T.reshape(1, -1, *image.shape[1:])
        np.save(folder / "check.npy", np.ascontiguousarray(features, np.float32))
        job = _job(scenes[0], samples.legend, scaling, recipe, run, chips)
        result = trainer.train(replace(job, cpu_chip=cpu_chip), folder, progress.part(0.05, 0.98))
        recipe = replace(recipe, network=result["used"]["network"])

        info = ModelInfo(
            "U-Net",
            trained_bands(scenes, samples, progress),
            samples.legend,
            size,
            result["halo"],
            _settings(recipe, result["used"]),
            _validation(samples, chips, result),
            samples.footprints + (run.start.info.footprints if run.start else []),
            result["stride"],
            recipe.rescale,
            {key: getattr(recipe, key) for key in ARCHITECTURE} | {"scaling": scaling.stored()},
            Familiar.fit(samples, spatial_folds(samples).fold).stored(),
        )
        graph = Graph()
        graph.include(
            onnx.GraphProto.FromString((folder / "network.onnx").read_bytes()),
            scaling.export_images(graph),
        )
        graph("Softmax", graph.last, axis=1)
        proto = graph.model(len(info.bands), job.classes, images=True)
        save_model(proto, info, draft)
        error = np.abs(
            Network(proto, path.name, job.classes).run(image[None])
            - np.load(folder / "checked.npy")
        ).max()
        if not error <= _TOLERANCE:
            raise LandfuseError(
                f"The saved model would differ from the trained one by {error:.3g} in probability, "
                "so it was not saved. Train again with a lower learning rate."
            )
        cautions = announce(info, progress)
        if page:
            extras = report_extras(load_model(draft), chips.examples, result["history"])
            html = training_page("unet.html", info, scenes, labels, cautions=cautions, **extras)
            page.write_text(html, encoding="utf-8")
        progress.check()
    Path(job.checkpoint).unlink(missing_ok=True)
    return info


def _require_every_class(legend: Legend, chips: Chips) -> None:
    if lost := [
        item.label for item, count in zip(legend.classes, chips.counts, strict=False) if not count
    ]:
        raise LandfuseError(
            f"At the network's pixel size, no pixel is left to learn {listed(lost)} from: labels are "
            'too small, or share pixels with other classes. Draw larger ones, or lower "Rescale".'
        )


def _chip_for(samples: Samples, scene: Raster) -> int:
    """A large chip round a small polygon is nearly all unlabelled, and so mostly wasted work."""
    _, a, b, _, c, d = scene.grid.transform
    return 64 if samples.labelled.sum() * abs(a * d - b * c) < SPARSE * samples.area else 128


def _check_chip(recipe: Recipe) -> None:
    stride = 2**recipe.depth if recipe.network == "plain" else 16
    if recipe.chip % stride or 0 < recipe.chip < 2 * stride:
        raise LandfuseError(
            f"This network needs a chip size that is a multiple of {stride}, and at least "
            f"{2 * stride}. Change it from {recipe.chip}."
        )


def _continued(
    start: Model, scenes: Sequence[Raster], recipe: Recipe, progress: Progress
) -> tuple[list[Raster], Recipe, Scaling]:
    """Return the scenes' bands, the recipe and the scaling as the earlier model has them."""
    info = start.info
    if not info.network:
        raise LandfuseError(
            f'"{start.path.name}" is not a U-Net from Landfuse, so it cannot be trained further. '
            "Choose one that is, or none."
        )
    try:
        shape = {key: type(getattr(recipe, key))(info.network[key]) for key in ARCHITECTURE}
        scaling = Scaling.restored(info.network["scaling"], len(info.bands))
    except (KeyError, TypeError, ValueError):
        raise damaged(start.path.name, "its description is damaged") from None
    matched = [match_bands(info.bands, scene, "The earlier model", progress) for scene in scenes]
    for scene in matched:
        refuse_other_scale(info.bands, scene, "train a new model on this one", progress)
    return matched, replace(recipe, **shape, rescale=info.rescale), scaling


def _job(
    scene: Raster, legend: Legend, scaling: Scaling, recipe: Recipe, run: Run, chips: Chips
) -> Job:
    roles = find_roles(scene)
    # Only bands of reflected light change with the light. Heights and indices do not.
    optical = [at in roles.values() or bool(band.wavelength) for at, band in enumerate(scene.bands)]
    black = [
        float(-m / s) if lit else None
        for m, s, lit in zip(scaling.mean, scaling.spread, optical, strict=True)
    ]
    earlier = [name_key(item.label) for item in run.start.info.legend.classes] if run.start else []
    keys = [name_key(item.label) for item in legend.classes]
    return Job(
        recipe,
        len(legend.classes),
        len(black) + len(scaling.flagged),
        [roles[name] for name in ("red", "green", "blue")]
        if {"red", "green", "blue"} <= set(roles)
        else [],
        black + [None] * len(scaling.flagged),
        run.minutes,
        run.device,
        thread_count(),
        str(run.weights or _installed_weights(recipe)),
        str(run.start.path.resolve()) if run.start else "",
        [earlier.index(key) if key in earlier else -1 for key in keys],
        str(_checkpoint(recipe, run, chips)),
    )


def _installed_weights(recipe: Recipe) -> Path | str:
    folder = LEARNING.folder
    return (
        folder
        if folder and recipe.network == "resnet18" and (folder / "model.safetensors").is_file()
        else ""
    )


def _checkpoint(recipe: Recipe, run: Run, chips: Chips) -> Path:
    """Return the file named after these very pixels and settings, having pruned older ones."""
    start = run.start.path.read_bytes() if run.start else b""
    key = hashlib.sha256(f"{chips.digest}{recipe}{run.weights}".encode() + start).hexdigest()
    folder = data_folder() / "checkpoints"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{key[:24]}.npz"
    others = sorted(set(folder.glob("*.npz")) - {path}, key=lambda file: file.stat().st_mtime)
    for stale in [*others[:-_KEPT_CHECKPOINTS], *([] if run.resume else [path])]:
        stale.unlink(missing_ok=True)
    return path


def _settings(recipe: Recipe, used: dict[str, Any]) -> dict[str, Any]:
    settings = asdict(recipe) | {"augment": ", ".join(recipe.augment) or "none"} | used
    unused = () if recipe.network == "plain" else ("filters", "depth", "batch_norm")
    return {
        key: value for key, value in settings.items() if value is not None and key not in unused
    }


def _validation(samples: Samples, chips: Chips, result: dict[str, Any]) -> dict[str, Any]:
    """Scale the scored pixels of each class up to all that were held out."""
    used, held = chips.counts.reshape(2, -1)
    counts = np.array(result["counts"], float)
    summary = ErrorMatrix(counts * held / np.maximum(counts.sum(axis=0), 1)).summary(
        samples.legend.classes
    )
    summary["design"] = _DESIGN
    for at, item in enumerate(summary["classes"]):
        item["held_out"] = BY_BLOCK if counts[:, at].any() else NOT_VALIDATED
        item["labelled_pixels"], item["used_pixels"] = int(samples.labelled[at]), int(used[at])
    return summary
