"""Evaluating an ONNX forest several times faster than ONNX Runtime, with the same result.

A block of pixels goes down each tree together. Each node splits a list of pixel numbers in two
without branching, so the processor never waits on a wrong guess.
"""

from typing import NamedTuple

import numpy as np
import onnx

from ..core.jit import kernel

_BLOCK = 8192
_CHECK_EVERY = 4  # trees


class Trees(NamedTuple):
    """All nodes in one numbering. A leaf has no children: `left` is 0."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    first_vote: np.ndarray  # a node's votes are those from its entry up to the next node's
    vote_class: np.ndarray
    vote_weight: np.ndarray
    classes: int

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Return (class, pixel) probabilities for (band, pixel) values."""
        return _votes(self, np.ascontiguousarray(values), False) / np.float32(len(self.roots))

    def ranking(self, values: np.ndarray) -> np.ndarray:
        """Return scores with the same winner. A pixel leaves once its winner cannot be caught."""
        return _votes(self, np.ascontiguousarray(values), True)


def read_trees(graph: onnx.GraphProto, bands: int, classes: int) -> Trees | None:
    """Return the trees of a graph that starts with a forest as Landfuse writes it, and else None.

    The kernel does not check bounds, so every index is checked here.
    """
    if graph.node[0].op_type != "TreeEnsembleRegressor":
        return None
    stored = {item.name: item for item in graph.node[0].attribute}
    try:
        tree, node, feature, true, false, missing_left, vote_tree, vote_node, vote_class = (
            np.array(stored.pop(name).ints, np.int64)
            for name in (
                *("nodes_treeids", "nodes_nodeids", "nodes_featureids", "nodes_truenodeids"),
                *("nodes_falsenodeids", "nodes_missing_value_tracks_true", "target_treeids"),
                *("target_nodeids", "target_ids"),
            )
        )
        threshold = np.array(stored.pop("nodes_values").floats, np.float32)
        weight = np.array(stored.pop("target_weights").floats, np.float32)
        modes = np.array(stored.pop("nodes_modes").strings[:], "S10")
        averaged = stored.pop("aggregate_function").s == b"AVERAGE"
        branch, roots, at = modes == b"BRANCH_LEQ", np.flatnonzero(node == 0), np.arange(len(node))
        left, right = (np.where(branch, roots[tree] + child, 0) for child in (true, false))
        voter = roots[vote_tree] + vote_node
        children = np.r_[roots, left[branch], right[branch]]
        sound = (
            averaged
            and stored.pop("n_targets").i == classes
            and not stored
            and len({len(v) for v in (at, feature, threshold, missing_left, modes)}) == 1
            and len(voter) == len(weight) == len(vote_class) > 0
            and np.array_equal(roots[tree] + node, at)
            and np.array_equal(np.sort(children), at)
            and (np.minimum(left, right) > at)[branch].all()
            and (branch | (modes == b"LEAF")).all()
            and ((feature >= 0) & (feature < bands)).all()
            and ((vote_class >= 0) & (vote_class < classes) & (weight >= 0)).all()
            and (np.diff(voter) >= 0).all()
            and np.bincount(voter, weight).max() <= 1.0001
        )
    except (KeyError, IndexError, ValueError):
        return None
    if not sound:
        return None
    first_vote = np.searchsorted(voter, np.arange(len(node) + 1))
    return Trees(
        roots.astype(np.uint32),
        feature.astype(np.uint32),
        threshold,
        missing_left != 0,
        left.astype(np.uint32),
        right.astype(np.uint32),
        first_vote.astype(np.uint32),
        vote_class.astype(np.uint32),
        weight,
        classes,
    )


@kernel
def _votes(trees: Trees, values: np.ndarray, winner_only: bool) -> np.ndarray:
    pixels, count = values.shape[1], len(trees.roots)
    votes = np.zeros((trees.classes, pixels), np.float32)
    # Three lists of pixels: those still undecided, then two that the levels write to in turn.
    lists = np.empty(3 * _BLOCK, np.uint32)
    waiting = np.empty((_BLOCK + 1, 3), np.uint64)
    for first in range(0, pixels, _BLOCK):
        remaining = min(_BLOCK, pixels - first)
        lists[:remaining] = np.arange(first, first + remaining)
        for tree in range(count):
            _descend(trees, trees.roots[tree], values, votes, remaining, lists, waiting)
            later = count - 1 - tree
            if winner_only and later < count / 2 and (count // 2 - tree) % _CHECK_EVERY == 0:
                remaining = _keep_undecided(votes, lists, remaining, later)
                if not remaining:
                    break
    return votes


@kernel
def _descend(
    trees: Trees,
    root: int,
    values: np.ndarray,
    votes: np.ndarray,
    count: int,
    lists: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Send the first `count` pixels of `lists` down one tree.

    Every index is unsigned, which spares a test for a negative one at each step.
    """
    _, feature, threshold, missing_left, left, right, first_vote, vote_class, vote_weight, _ = trees
    one, block = np.uint64(1), np.uint64(_BLOCK)
    node, start, stop = np.uint64(root), np.uint64(0), np.uint64(count)
    depth = 0
    while True:
        if left[node]:
            band, limit = feature[node], threshold[node]
            first = start + block if start < block + block else start - block
            last = first + stop - start
            # Each pixel is written to both ends of the free space, and one end moves in.
            low, high = first, last - one
            if missing_left[node]:
                for at in range(start, stop):
                    pixel = lists[at]
                    lists[low] = lists[high] = pixel
                    goes_right = np.uint64(values[band, pixel] > limit)
                    low, high = low + one - goes_right, high - goes_right
            else:
                for at in range(start, stop):
                    pixel = lists[at]
                    lists[low] = lists[high] = pixel
                    goes_left = np.uint64(values[band, pixel] <= limit)
                    low, high = low + goes_left, high - one + goes_left
            if low == first:
                node = np.uint64(right[node])
                continue
            if low < last:
                waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = right[node], low, last
                depth += 1
            node, start, stop = np.uint64(left[node]), first, low
            continue
        for vote in range(first_vote[node], first_vote[node + one]):
            target, weight = vote_class[vote], vote_weight[vote]
            for at in range(start, stop):
                votes[target, lists[at]] += weight
        if not depth:
            return
        depth -= 1
        node, start, stop = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]


@kernel
def _keep_undecided(votes: np.ndarray, pixels: np.ndarray, count: int, later: int) -> int:
    """Keep the pixels whose runner-up could still draw level with `later` more votes."""
    kept = 0
    for at in range(count):
        pixel = pixels[at]
        best = second = np.float32(0)
        for candidate in range(votes.shape[0]):
            tally = votes[candidate, pixel]
            second, best = max(second, min(best, tally)), max(best, tally)
        pixels[kept] = pixel
        kept += int(best - second <= later * 1.001)
    return kept
