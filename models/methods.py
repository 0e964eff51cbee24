"""The pixel classifiers at their defaults, in the order of the tools' options."""

from .forest import Forest
from .learner import Learner
from .linear_discriminant import LinearDiscriminant
from .maximum_likelihood import MaximumLikelihood
from .svm import Svm

LEARNERS: tuple[Learner, ...] = (Forest(), Svm(), MaximumLikelihood(), LinearDiscriminant())
