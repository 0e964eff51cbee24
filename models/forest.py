"""The random forest, and its export as a standard ONNX tree ensemble."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..core.engine import run_all
from ..core.progress import Progress
from .folds import FOLDS
from .graph import INPUT, ML_DOMAIN, Graph
from .learner import Learner, balancing_weights
from .samples import Samples

_FEWEST_TO_SCORE = 30
_PLENTY = 100  # pixels in a typical class, from which leaves of three generalise better


@dataclass(frozen=True)
class Forest(Learner):
    title: ClassVar[str] = "random forest"
    floor: ClassVar[float] = 0.01
    trees: int = 100
    max_depth: int | None = None
    min_leaf: int | None = None
    split_bands: int | None = None  # tried at each split; by default the root of their number

    def choose(
        self, samples: Samples, fold: np.ndarray, progress: Progress
    ) -> tuple[Learner, list[Learner]]:
        # Smaller forests score a little lower, never higher, and cost a fraction of the time.
        trees = min(self.trees, max(self.trees // FOLDS, _FEWEST_TO_SCORE))
        plenty = np.median(np.bincount(samples.classes)) >= _PLENTY
        chosen = replace(self, min_leaf=self.min_leaf or (3 if plenty else 1))
        return chosen, [replace(chosen, trees=trees)] * FOLDS

    def fit(
        self, values: np.ndarray, classes: np.ndarray, seed: int, progress: Progress
    ) -> "FittedForest":
        values = np.asfortranarray(values, np.float32)
        chances = balancing_weights(classes) / len(classes)
        tried = min(self.split_bands, values.shape[1]) if self.split_bands else "sqrt"

        # Tree by tree, as scikit-learn's own forest cannot be cancelled, starts its threads through
        # `multiprocessing`, and changes the whole program's warning filters while it runs.
        def grow(number: int) -> DecisionTreeClassifier:
            rng = np.random.default_rng([seed, number])
            tree = DecisionTreeClassifier(
                max_depth=self.max_depth,
                min_samples_leaf=self.min_leaf or 1,
                max_features=tried,
                random_state=int(rng.integers(2**31)),
            )
            return tree.fit(values, classes, rng.multinomial(len(classes), chances))

        return FittedForest(run_all(grow, range(self.trees), progress))


@dataclass(frozen=True)
class FittedForest:
    members: list[DecisionTreeClassifier]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values, np.float32)
        shares = (member.predict_proba(values, check_input=False) for member in self.members)
        return reduce(np.add, shares) / len(self.members)

    @property
    def gini(self) -> np.ndarray:
        """Each band's share of the fall in impurity."""
        return np.mean([member.feature_importances_ for member in self.members], axis=0)

    def export(self, graph: Graph) -> None:
        trees = [member.tree_ for member in self.members]
        sizes = [tree.node_count for tree in trees]
        left, right, feature, threshold, missing_left, shares = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in (
                *("children_left", "children_right", "feature", "threshold"),
                *("missing_go_to_left", "value"),
            )
        )
        tree = np.repeat(np.arange(len(trees)), sizes)
        node = np.concatenate([np.arange(size) for size in sizes])
        is_leaf = left < 0
        # Rounded down, so that every float32 value falls on the same side as before.
        single = threshold.astype(np.float32)
        single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
        leaf, target = np.nonzero(shares[:, 0] * is_leaf[:, None])
        columns = {
            "nodes_treeids": tree,
            "nodes_nodeids": node,
            "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": np.maximum(feature, 0),
            "nodes_values": np.where(is_leaf, 0, single),
            "nodes_truenodeids": np.maximum(left, 0),
            "nodes_falsenodeids": np.maximum(right, 0),
            "nodes_missing_value_tracks_true": missing_left * ~is_leaf,
            "target_treeids": tree[leaf],
            "target_nodeids": node[leaf],
            "target_ids": target,
            "target_weights": shares[leaf, 0, target],
        }
        graph(
            "TreeEnsembleRegressor",
            INPUT,
            domain=ML_DOMAIN,
            aggregate_function="AVERAGE",
            n_targets=shares.shape[2],
            **columns,
        )
