from typing import Any

from ..core.progress import Progress
from . import parameters as p
from .inputs import Inputs
from .tool import MAP, Tool

_DEVICES = {"auto": "Automatic", "cpu": "CPU", "cuda": "NVIDIA GPU (CUDA)"}


def novelty_output() -> p.Parameter:
    about = "Over 1 where the input is unlike anything in training."
    return p.raster_output("NOVELTY", "Unfamiliar ground", about, True)


def scale_check() -> p.Parameter:
    return p.switch(
        "CHECK_SCALE",
        "Refuse bands that are on another scale than in training",
        "Such as values from 0 to 10000 for a model trained on 0 to 1.",
        True,
    )


class Classify(Tool):
    ID, TITLE, GROUP, PAGE = "classify", "Classify", MAP, "training"
    TAGS = ("predict", "apply", "onnx", "probability", "entropy")
    HELP = """Applies a trained model to a raster, and gives a land-cover map with its legend.

    The raster needs the bands that the model was trained on, on the same scale. They are found by
    name, so their order and any extra bands do not matter.

    Segmentation models made for the Deepness plugin work too.

    A pixel with some bands empty is still classified. One with every band empty is no data.

    <b>Uncertainty</b> is 0 where the model is sure, and 1 where it finds all classes equally likely.
    A model can be sure and wrong on ground that is unlike all its training, as in another season. The
    log says how much of the scene that is, and <b>Unfamiliar ground</b> shows where."""

    def define(self) -> list[Any]:
        return [
            p.raster("INPUT", "Raster to classify", "Usually the output of Stack bands."),
            p.model("MODEL", "Model", "The ONNX file that a Train tool saved."),
            *p.advanced(
                p.choice(
                    "DEVICE",
                    "Device for a U-Net",
                    "Automatic takes a GPU if it can.",
                    [*_DEVICES.values()],
                    0,
                ),
                p.switch(
                    "FLIPS",
                    "Average a U-Net over mirror images",
                    "A little better, and four times slower.",
                ),
                p.number(
                    "THRESHOLD",
                    "Threshold for a model of one class",
                    "The probability above which a pixel is that class. If not set, 0.5.",
                    0,
                    1,
                ),
                scale_check(),
            ),
            p.raster_output("OUTPUT", "Land-cover map", "Class codes, with names and colours."),
            p.raster_output("PROBABILITIES", "Probabilities", "One band for each class.", True),
            p.raster_output("UNCERTAINTY", "Uncertainty", "Entropy, scaled from 0 to 1.", True),
            novelty_output(),
            p.score_output("UNFAMILIAR_SHARE", "Share of the scene that is unlike training"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..models.classify import MapFiles, classify
        from ..models.model_file import load_model
        from ..models.predict import Options

        files = MapFiles(
            *(inputs[n] for n in ("OUTPUT", "PROBABILITIES", "UNCERTAINTY", "NOVELTY"))
        )
        options = Options(
            inputs["CHECK_SCALE"],
            [*_DEVICES][inputs["DEVICE"]],
            inputs["FLIPS"],
            inputs["THRESHOLD"],
        )
        share = classify(
            inputs.raster("INPUT"), load_model(inputs["MODEL"]), files, options, progress
        )
        return {"UNFAMILIAR_SHARE": share}
