"""The curves and sample predictions in a U-Net's training report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.features.roles import find_roles
from ..core.grid import Window
from ..core.report.curve import curve
from ..core.report.picture import class_picture, image_picture
from .chips import Scene
from .image_scores import ImageScores
from .model_file import Model
from .runtime import Network


def report_extras(
    model: Model, examples: Sequence[tuple[Scene, Window]], history: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    legend = model.info.legend
    network, pictures = Network(model.proto, model.path.name, len(legend.classes)), []
    for scene, window in examples:
        roles = find_roles(scene.raster)
        shown = [
            roles.get(name, at % len(scene.raster.bands))
            for at, name in enumerate(("red", "green", "blue"))
        ]
        labelled, labels = scene.labels(window), np.full(window.size, -1)
        known = np.isin(labelled.code, legend.codes)
        labels[labelled.at[known]] = np.searchsorted(legend.codes, labelled.code[known])
        scores = ImageScores(scene.raster, model.info, network).read(window)
        answers = np.where(np.isnan(scores[0]), -1, scores.argmax(axis=0))
        pictures.append(
            (
                image_picture(scene.raster.read(window)[shown]),
                class_picture(labels.reshape(window.shape), legend.classes),
                class_picture(answers, legend.classes),
            )
        )
    titles = {"loss": "Training loss", "score": "Held-out mean IoU"}
    curves = {
        title: curve([entry[key] for entry in history])
        for key, title in titles.items()
        if history[0][key] is not None
    }
    return {"pictures": pictures, "curves": curves}
