"""What the tools that train a model share."""

from typing import TYPE_CHECKING, Any, ClassVar

from ..core.progress import Progress
from . import parameters as p
from .features import bands_parameter
from .inputs import Inputs
from .labels import class_field, read_labels, unlabelled_value
from .tool import TRAIN, Tool

if TYPE_CHECKING:
    from ..core.labels.layers import Labels
    from ..core.raster import Raster
    from ..models.learner import Learner

SHARED_HELP = """

    Give a raster, usually from <b>Stack bands</b>, and polygons, points or lines with a class
    field. Several polygons for each class, in different places, work best.

    The accuracy that is reported is measured on labelled places that were held out of training.
    The model is one file, which <b>Classify</b> applies to any raster with the same bands."""


METHODS = ("Random forest", "SVM", "Maximum likelihood", "Linear discriminant")  # as `LEARNERS`


def scene_parameters() -> list[p.Parameter]:
    return [
        p.rasters("INPUT", "Scenes", "One raster, or several with the same bands."),
        p.features("LABELS", "Labels", "Polygons, points or lines of known cover."),
        class_field("LABELS"),
        p.rasters(
            "LABEL_RASTERS", "Or label rasters", "One for each scene, in the same order.", True
        ),
    ]


def sample_cap(default: int) -> p.Parameter:
    about = "A class with more labelled pixels is sampled at random."
    return p.whole("MAX_SAMPLES", "Most pixels per class", about, 10, 1_000_000, default)


def labelled_scenes(
    inputs: Inputs, progress: Progress, bands: str | None = None
) -> "tuple[list[Raster], list[Labels]]":
    from ..models.training import align_scenes

    scenes = inputs.rasters("INPUT")
    labels = read_labels(inputs, "LABELS", inputs.rasters("LABEL_RASTERS"), len(scenes), progress)
    return align_scenes(scenes, progress, bands or ""), labels


def training_parameters(settings: list[p.Parameter]) -> list[Any]:
    """Return the inputs and outputs of any trainer, round its own settings."""
    return [
        *scene_parameters(),
        *settings,
        *p.advanced(bands_parameter(), unlabelled_value(), p.seed()),
        p.file_output("OUTPUT", "Model", "The ONNX file that Classify applies.", "onnx"),
        p.file_output(
            "REPORT", "Training report", "Held-out scores by class.", "html", optional=True
        ),
        p.score_output("OVERALL_ACCURACY", "Held-out overall accuracy"),
    ]


class PixelTrainer(Tool):
    """Subclasses give their settings, and the learner that has them."""

    GROUP, PAGE = TRAIN, "training"
    PIXELS_PER_CLASS: ClassVar[int] = 5000

    def settings(self) -> list[p.Parameter]:
        return []

    def learner(self, inputs: Inputs) -> "Learner":
        raise NotImplementedError

    def define(self) -> list[Any]:
        return training_parameters(
            [*self.settings(), *p.advanced(sample_cap(self.PIXELS_PER_CLASS))]
        )

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..models.training import train

        info = train(
            *labelled_scenes(inputs, progress, inputs["BANDS"]),
            self.learner(inputs),
            inputs["OUTPUT"],
            inputs["REPORT"],
            inputs["MAX_SAMPLES"],
            inputs["SEED"],
            progress,
        )
        return {"OVERALL_ACCURACY": info.validation["overall_accuracy"]}
