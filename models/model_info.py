"""What a model says of itself."""

from dataclasses import dataclass, field
from typing import Any

from ..core.classes import Legend


@dataclass(frozen=True)
class TrainedBand:
    """A band that the model needs, and its values in training: None if it was always empty."""

    name: str
    nameless: bool = False  # the name was made up, and says nothing of the content
    minimum: float | None = None
    low: float | None = None  # the first percentile
    median: float | None = None
    maximum: float | None = None

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "TrainedBand":
        ends = (stored.get(key) for key in ("minimum", "low", "median", "maximum"))
        numbers = (None if end is None else float(end) for end in ends)
        return cls(str(stored["name"]), bool(stored.get("nameless")), *numbers)


@dataclass(frozen=True)
class ModelInfo:
    method: str
    bands: tuple[TrainedBand, ...]
    legend: Legend
    pixel_size: tuple[float, float] | None = None  # metres, where the scenes had a CRS
    halo: int = 0  # how many pixels round a pixel its answer depends on
    settings: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    footprints: list[dict[str, Any]] = field(default_factory=list)
    stride: int = 1  # an image's sides must be multiples of this
    rescale: float = 1.0  # how many times the scenes' pixel size `pixel_size` is
    network: dict[str, Any] = field(default_factory=dict)  # what training it further needs
    familiar: dict[str, Any] = field(default_factory=dict)  # see `novelty.Familiar`
    smoothing: int = 1  # the side of the window over which probabilities are averaged
    recipe: dict[str, Any] = field(default_factory=dict)  # how its bands are made from raw inputs
