"""What a less plain candidate must gain to be chosen."""

import numpy as np
import pytest

from landfuse.core.classes import LandClass, Legend
from landfuse.models.auto.selection import choose
from landfuse.models.auto.trials import Trial
from landfuse.models.forest import Forest
from landfuse.models.samples import Pixels, Samples

TRUE = np.arange(2000) // 1000
PLAIN = ("random forest", "plain")


def trial(score):
    """As many errors in each of two classes, so that macro F1 is the share that is right."""
    answers = np.where(np.arange(2000) % 1000 < 1000 * score, TRUE, 1 - TRUE)
    return Trial(Forest(), np.array([np.eye(2)[answers]] * 3))


@pytest.mark.parametrize(
    ("rival", "gain"),
    [
        (("random forest", "more"), 0.005),
        (("random forest with linear discriminant", "plain"), 0.005),
        (("random forest", "windows"), 0.025),
        (("linear discriminant", "plain"), 0.035),
    ],
)
def test_the_gain_that_the_manual_states(rival, gain):
    pixels = Pixels(TRUE, TRUE + 1, TRUE, TRUE, TRUE, TRUE)
    legend = Legend((LandClass(1, "a", "#000000"), LandClass(2, "b", "#ffffff")))
    samples, fold = Samples(pixels, legend, np.array([1000, 1000]), 1, []), np.arange(2000) % 5
    for more, winner in ((-0.002, PLAIN), (0.002, rival)):
        trials = {PLAIN: trial(0.8), rival: trial(0.8 + gain + more)}
        assert choose(samples, fold, trials).best[:2] == winner
