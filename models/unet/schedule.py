"""How far training has come, and the learning rate that follows from that."""

import math
from dataclasses import dataclass, field

from .job import Recipe

_WARM_UP = 0.06
_FLAT_EPOCHS = 5  # after which the plateau schedule cuts the rate


@dataclass
class Schedule:
    """`done` runs from 0 to 1 over the planned steps, or over as many as there is time for.

    While the planned steps fit the budget the clock has no say, and a seed gives one result.
    """

    done: float = 0.0
    step: int = 0
    seconds: float = 0.0
    epoch: int = 0
    last_step: int | None = None  # set when stopping early
    cuts: int = 0
    flat: int = 0  # epochs since the best one
    kept: int = 0  # the epoch whose weights are kept
    history: list[dict[str, float | None]] = field(default_factory=list)

    def advance(self, recipe: Recipe, seconds: float, budget: float) -> None:
        """Count one step, at the end of which `seconds` have been spent in all."""
        left: float = (self.last_step or recipe.epochs * recipe.epoch_steps) - self.step
        self.step, self.seconds = self.step + 1, seconds
        # The first steps are slow ones, and say little of the pace.
        if self.step > 5 or seconds >= budget:
            left = min(left, 1 + (budget - seconds) * self.step / seconds)
        self.done += (1 - self.done) / max(left, 1)

    def epoch_is_over(self, recipe: Recipe) -> bool:
        if self.last_step:
            return self.finished
        return self.done * recipe.epochs >= self.epoch + 1 - 1e-9

    @property
    def finished(self) -> bool:
        return self.done > 1 - 1e-9

    def end_epoch(self, recipe: Recipe, improved: bool) -> None:
        self.epoch, self.flat = self.epoch + 1, 0 if improved else self.flat + 1
        self.cuts += self.flat > 0 and self.flat % _FLAT_EPOCHS == 0
        if self.flat >= recipe.patience and not self.finished:
            if recipe.schedule == "cosine":
                # Most of its gain comes as the rate falls, so let it fall within one more epoch.
                self.last_step = self.step + max(self.step // self.epoch, 1)
            else:
                self.done = 1.0

    def rate(self, recipe: Recipe) -> float:
        """Return the share of the full learning rate to use now."""
        if recipe.schedule == "cosine":
            rising = min(max(self.done / _WARM_UP, self.step / 200, 0.02), 1)
            return rising * (1 + math.cos(math.pi * self.done)) / 2
        tenths = {"step": self.step // recipe.decay_steps, "plateau": self.cuts, "constant": 0}
        return 0.1 ** tenths[recipe.schedule]
