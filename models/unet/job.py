"""What QGIS asks of the training process, and how that answers.

The job's folder holds:

- `job.json`: a `Job`.
- `values.bin`, `labels.bin`: the chips' pixels one after another, row by row, as float16
  (pixel, channel) and as int16. A label is -1 for none, a class, or for a pixel that is held out,
  the class plus the number of classes.
- `index.npz`: `chips`, with each chip's first pixel, height and width; `anchors`, with the chip, row,
  column and label of some labelled pixels; and `weights`, with how many pixels each stands for.
- `check.npy`: an image on which the exported network is compared with torch.

The process adds `network.onnx` and `checked.npy`. It prints one JSON object on each line, whose
`event` is info, warning, progress, epoch, error or done. It ends when its standard input closes.
"""

import json
from dataclasses import dataclass, field
from typing import Any

AUGMENTATIONS = (
    "flip",
    "turn",
    "rotate",
    "scale",
    "brightness",
    "colour",
    "shear",
    "skew",
    "elastic",
    "collage",
)
SPARSE = 0.25  # with less than this share of the ground labelled, labels do not show edges
ARCHITECTURE = ("network", "filters", "depth", "batch_norm")


@dataclass(frozen=True)
class Recipe:
    network: str = "resnet18"  # or "resnet50"; or, from scratch, "compact" or "plain"
    filters: int = 16  # these three shape only the plain network
    depth: int = 4
    batch_norm: bool = True
    dropout: float = 0.0
    optimiser: str = "auto"  # or "muon", "adamw", "adam", "sgd", "rmsprop"
    learning_rate: float | None = None
    weight_decay: float | None = None
    schedule: str = "cosine"  # or "step", "plateau", "constant"
    decay_steps: int = 5000
    loss: str = "both"  # or "cross-entropy", "dice"
    chip: int = 0  # QGIS replaces 0 with a size that suits the labels
    rescale: float = 1.0
    batch: int | None = None
    mixed_precision: bool = True
    balance: bool = True
    augment: tuple[str, ...] = (
        "flip",
        "turn",
        "rotate",
        "scale",
        "brightness",
        "colour",
        "collage",
    )
    max_rotation: float = 45.0  # degrees
    max_scale: float = 0.3
    epochs: int = 10
    epoch_steps: int = 1000
    patience: int = 4
    seed: int = 0


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    classes: int
    channels: int
    colours: list[int]  # the red, green and blue channels, where there are all three
    black: list[float | None]  # each channel's value for no light, or None if it is not a colour
    minutes: float
    device: str = "auto"  # or "cpu", "cuda", "mps"
    threads: int = 1
    weights: str = ""  # a folder with the encoder's weights
    start: str = ""  # an earlier model to continue from
    start_classes: list[int] = field(default_factory=list)  # each class's place in it, or -1
    checkpoint: str = ""
    cpu_chip: int = 0  # if set, replaces the recipe's chip for a ResNet on a CPU


class Refusal(Exception):
    """A message for the user."""


def tell(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)
