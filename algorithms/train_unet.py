from typing import Any

from ..core.progress import Progress
from ..models.unet.job import AUGMENTATIONS, Recipe
from . import parameters as p
from .inputs import Inputs
from .tool import TRAIN, Tool
from .trainer import labelled_scenes, training_parameters

_DEFAULT = Recipe()
_DEVICES = {
    "auto": "Automatic",
    "cpu": "CPU",
    "cuda": "NVIDIA GPU (CUDA)",
    "mps": "Apple GPU (MPS)",
}
# The recipe's choices: their label, their help, and their options.
_CHOICES = {
    "network": (
        "Network",
        "ResNet-50 is for a GPU and many labels.",
        {
            "resnet18": "U-Net on ResNet-18, from ImageNet",
            "resnet50": "U-Net on ResNet-50, from ImageNet",
            "compact": "Compact U-Net, from scratch",
            "plain": "Plain U-Net, from scratch",
        },
    ),
    "optimiser": (
        "Optimiser",
        "Automatic takes Muon for a network that starts from scratch, and otherwise AdamW.",
        {
            "adamw": "AdamW",
            "adam": "Adam",
            "sgd": "SGD with momentum 0.9",
            "rmsprop": "RMSProp",
            "muon": "Muon",
            "auto": "Automatic",
        },
    ),
    "schedule": (
        "Learning-rate schedule",
        "The first fits itself to the time allowed.",
        {
            "cosine": "Warm up, then fall to 0",
            "step": "A tenth after every so many steps",
            "plateau": "A tenth after 5 epochs with no gain",
            "constant": "Constant",
        },
    ),
    "loss": (
        "Loss",
        "For one class against the rest, cross-entropy is the binary one.",
        {"both": "Cross-entropy + Dice", "cross-entropy": "Cross-entropy", "dice": "Dice"},
    ),
}
_AUGMENTATIONS = (
    *("Flip", "Quarter turns", "Rotate", "Scale", "Brightness", "Colour and contrast"),
    *("Shear", "Skew", "Elastic distortion", "Collage"),
)


def _choice(name: str) -> p.Parameter:
    label, about, options = _CHOICES[name]
    return p.choice(
        name.upper(), label, about, [*options.values()], [*options].index(getattr(_DEFAULT, name))
    )


def _recipe_parameters() -> list[p.Parameter]:
    """Each is named after a field of `Recipe`."""
    d, plain, unset = _DEFAULT, "For the plain U-Net.", "If not set, what suits the optimiser."
    chosen = [AUGMENTATIONS.index(name) for name in d.augment]
    return [
        _choice("network"),
        p.whole("FILTERS", "Filters in the first layer", plain, 4, 128, d.filters),
        p.whole("DEPTH", "Poolings", plain, 1, 5, d.depth),
        p.switch("BATCH_NORM", "Batch normalisation", plain, d.batch_norm),
        p.number(
            "DROPOUT", "Dropout", "The share of features hidden in training.", 0, 0.9, d.dropout
        ),
        _choice("optimiser"),
        p.number("LEARNING_RATE", "Learning rate", unset, 0, 1e6),
        p.number("WEIGHT_DECAY", "Weight decay (L2)", unset, 0, 1),
        _choice("schedule"),
        p.whole(
            "DECAY_STEPS", "Steps between cuts", "For the second schedule.", 1, 10**8, d.decay_steps
        ),
        _choice("loss"),
        p.whole(
            "CHIP",
            "Chip size in pixels",
            "If not set, what suits the labels and the device.",
            32,
            1024,
        ),
        p.number("RESCALE", "Rescale", "At 2, a chip covers twice the width.", 0.25, 16, d.rescale),
        p.whole(
            "BATCH",
            "Chips in a batch",
            "If not set, what suits the chip size and the device.",
            2,
            1024,
        ),
        p.switch(
            "MIXED_PRECISION",
            "Mixed precision",
            "Trains in 16-bit numbers where the device is quicker with them.",
            d.mixed_precision,
        ),
        p.switch(
            "BALANCE", "Show rare classes more often", "Else chips follow the area.", d.balance
        ),
        p.choice(
            "AUGMENT",
            "Augmentation",
            "Random changes.",
            ["None", *_AUGMENTATIONS],
            [at + 1 for at in chosen],
            True,
        ),
        p.number("MAX_ROTATION", "Greatest rotation", "In degrees.", 0, 180, d.max_rotation),
        p.number(
            "MAX_SCALE", "Greatest change of scale", "0.2 gives 0.8 to 1.2.", 0, 0.8, d.max_scale
        ),
        p.whole("EPOCHS", "Epochs", "The network is scored after each.", 1, 1000, d.epochs),
        p.whole(
            "EPOCH_STEPS", "Steps in an epoch", "Fewer if time is short.", 1, 10**6, d.epoch_steps
        ),
        p.whole(
            "PATIENCE", "Stop after epochs with no gain", "The best is kept.", 1, 1000, d.patience
        ),
    ]


class TrainUnet(Tool):
    ID, TITLE, GROUP, PAGE = "trainunet", "Train U-Net", TRAIN, "unet"
    TAGS = ("deep learning", "cnn", "segmentation", "gpu", "torch")
    HELP = """Trains a U-Net, a neural network that learns shape and texture as well as colour.

    It pays off on fine imagery with many labels that reach to the edges of things. With a few small
    polygons, try a random forest first. Pixels without a label do not count.

    Say how many minutes it may take, and training fits itself to that. It runs apart from QGIS, on a
    GPU if there is one. If it is interrupted, run it again with the same settings, and it resumes.

    It needs the deep-learning part of <b>Set Up</b>. If that has not fetched the network's starting
    weights (47 MB), they are downloaded from huggingface.co. None of your data is sent."""

    def define(self) -> list[Any]:
        return training_parameters(
            [
                p.number(
                    "MAX_MINUTES",
                    "Most minutes to train",
                    "Preparing takes a little more.",
                    0.01,
                    10_000,
                    5,
                ),
                p.choice(
                    "DEVICE",
                    "Device",
                    "Automatic takes a GPU if there is one.",
                    [*_DEVICES.values()],
                    0,
                ),
                p.text(
                    "TARGET_CLASS",
                    "Map only this class",
                    "Its name or number. All other labels are the rest.",
                ),
                p.model(
                    "START_MODEL",
                    "Earlier U-Net to train further",
                    "It keeps its network and bands.",
                    True,
                ),
                *p.advanced(
                    *_recipe_parameters(),
                    p.folder(
                        "WEIGHTS",
                        "Folder of encoder weights",
                        "It holds model.safetensors, for use offline.",
                    ),
                    p.switch(
                        "RESUME",
                        "Resume an interrupted run",
                        "One with the same data and settings.",
                        True,
                    ),
                    p.file(
                        "PYTHON",
                        "Python for training",
                        "Another Python, which has torch, timm and onnx.",
                    ),
                ),
            ]
        )

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..models.model_file import load_model
        from ..models.unet_training import Run, train_unet
        from .proxy import proxy_variables

        settings = {name: inputs[name.upper()] for name in vars(_DEFAULT)}
        settings |= {name: [*options][settings[name]] for name, (_, _, options) in _CHOICES.items()}
        settings["chip"] = settings["chip"] or 0
        settings["augment"] = tuple(
            AUGMENTATIONS[at - 1] for at in sorted(set(settings["augment"]) - {0})
        )
        run = Run(
            inputs["MAX_MINUTES"],
            [*_DEVICES][inputs["DEVICE"]],
            inputs["PYTHON"],
            inputs["WEIGHTS"],
            inputs["START_MODEL"] and load_model(inputs["START_MODEL"]),
            inputs["TARGET_CLASS"] or "",
            inputs["RESUME"],
            inputs.scratch,
            proxy_variables(),
        )
        scenes, labels = labelled_scenes(inputs, progress, inputs["BANDS"])
        info = train_unet(
            scenes, labels, Recipe(**settings), run, inputs["OUTPUT"], inputs["REPORT"], progress
        )
        return {"OVERALL_ACCURACY": info.validation["overall_accuracy"]}
