"""Each exported graph, in plain ONNX Runtime, against its scikit-learn estimator."""

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.ensemble import RandomForestClassifier

from landfuse.core.progress import SILENT
from landfuse.models.blend import BLENDS
from landfuse.models.forest import FittedForest, Forest
from landfuse.models.forest_kernel import read_trees
from landfuse.models.graph import Graph
from landfuse.models.linear_discriminant import LinearDiscriminant
from landfuse.models.maximum_likelihood import MaximumLikelihood
from landfuse.models.scoring import scorer
from landfuse.models.svm import Svm

BANDS = 6


def blobs(rows, classes, gaps, seed=0):
    rng = np.random.default_rng(seed)
    label = np.arange(rows) % classes
    values = np.random.default_rng(9).normal(0, 1, (classes, BANDS))[label] + rng.normal(
        0, 1, (rows, BANDS)
    )
    values[:, 0] = np.round(values[:, 0])  # many ties
    values *= [1, 1e-3, 1e4, 1, 1, 1]
    values[:, :4][rng.random((rows, 4)) < gaps] = np.nan
    return values.astype(np.float32), label


def exported(learner, classes, gaps=0.1, seed=0):
    fitted = learner.fit(*blobs(600, classes, gaps, seed), seed, SILENT)
    return fitted, *as_onnx(fitted, classes)


def as_onnx(fitted, classes):
    graph = Graph()
    fitted.export(graph)
    proto = graph.model(BANDS, classes)
    onnx.checker.check_model(proto, full_check=True)
    runtime = onnxruntime.InferenceSession(proto.SerializeToString())
    return proto, lambda rows: runtime.run(None, {"bands": rows})[0]


def unseen(classes, rows=3000):
    """With gaps in every band, also those that were never empty in training."""
    values, _ = blobs(rows, classes, 0.2, seed=77)
    values[::9, 4:] = np.nan
    return values


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("classes", [2, 5])
class TestAgreement:
    @pytest.mark.parametrize("blend", BLENDS)
    def test_blend(self, classes, gaps, blend):
        forest, rows = Forest(9), unseen(classes)
        _, proto, run = exported(blend(forest, (0.7, 0.2)), classes, gaps)
        votes, normal = (exported(one, classes, gaps)[0] for one in (forest, blend.partner))
        product = (votes.probabilities(rows) + 0.01) ** 0.7 * (
            normal.probabilities(rows) + 1e-20
        ) ** 0.2
        expected = product / product.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(run(rows), expected, atol=1e-3)
        np.testing.assert_allclose(scorer(proto, "", BANDS, classes)(rows.T).T, expected, atol=1e-3)

    def test_forest(self, classes, gaps):
        fitted, proto, run = exported(Forest(23, min_leaf=2), classes, gaps)
        rows = unseen(classes)
        np.testing.assert_allclose(run(rows), fitted.probabilities(rows), atol=1e-6)
        assert (proto.ir_version, proto.opset_import[0].version) == (8, 17)

    def test_a_forest_that_scikit_learn_grew(self, classes, gaps):
        forest = RandomForestClassifier(23, random_state=0).fit(*blobs(600, classes, gaps))
        _, run = as_onnx(FittedForest(forest.estimators_), classes)
        rows = unseen(classes)
        np.testing.assert_allclose(run(rows), forest.predict_proba(rows), atol=1e-6)

    def test_svm(self, classes, gaps):
        fitted, _, run = exported(Svm(100, 0.2), classes, gaps)
        rows = unseen(classes)
        found = run(rows)
        np.testing.assert_allclose(found, fitted.probabilities(rows), atol=2e-3)
        # They may differ only where no class wins all its duels, and the vote is a tie.
        votes = fitted.estimator.predict(fitted.scaling(rows))
        assert (found.argmax(axis=1) == votes).mean() > (0.999 if classes == 2 else 0.96)
        fitted.estimator.decision_function_shape = "ovr"
        wins = fitted.estimator.decision_function(fitted.scaling(rows)).reshape(len(rows), -1)
        clear = np.abs(wins[:, 0]) > 0.01 if classes == 2 else wins.max(axis=1) > classes - 1.5
        np.testing.assert_array_equal(found.argmax(axis=1)[clear], votes[clear])

    @pytest.mark.parametrize("learner", [MaximumLikelihood(), LinearDiscriminant()])
    def test_discriminants(self, classes, gaps, learner):
        fitted, _, run = exported(learner, classes, gaps)
        rows = unseen(classes)
        np.testing.assert_allclose(
            run(rows), fitted.estimator.predict_proba(fitted.scaling(rows)), atol=1e-4
        )


def test_an_svm_whose_sums_cancel_is_exported_in_double_precision():
    rng = np.random.default_rng(0)
    values, classes = rng.normal(size=(500, BANDS)).astype(np.float32), rng.integers(0, 2, 500)
    values[:, 2:] = 0
    fitted, graph = Svm(100_000, 0.01).fit(values, classes, 0, SILENT), Graph()
    fitted.export(graph)
    runtime = onnxruntime.InferenceSession(graph.model(BANDS, 2).SerializeToString())
    found = runtime.run(None, {"bands": values})[0]
    np.testing.assert_allclose(found, fitted.probabilities(values), atol=1e-4)


def test_with_many_pixels_maximum_likelihood_is_the_textbook_method():
    values, classes = blobs(30_000, 3, 0)
    values[classes == 1, 3] *= 2
    values[:, 1:3] /= np.float32([1e-3, 1e4])
    members = [values[classes == c] for c in range(3)]
    likelihoods = [
        stats.multivariate_normal(m.mean(axis=0), np.cov(m.T)).logpdf(values) for m in members
    ]
    found = MaximumLikelihood().fit(values, classes, 0, SILENT).probabilities(values)
    np.testing.assert_allclose(found, special.softmax(likelihoods, axis=0).T, atol=0.01)


@settings(max_examples=12)
@given(st.integers(1, 30), st.integers(1, 8), st.integers(2, 6), st.integers(1, 20_000))
def test_the_forest_kernel_gives_what_onnx_runtime_gives(trees, leaf, classes, rows):
    _, proto, run = exported(Forest(trees, min_leaf=leaf), classes, seed=trees)
    values = unseen(classes, rows)
    kernel = read_trees(proto.graph, BANDS, classes)
    probabilities = kernel.probabilities(values.T)
    np.testing.assert_allclose(probabilities.T, run(values), atol=1e-6)
    winner = kernel.ranking(values.T).argmax(axis=0)
    np.testing.assert_array_equal(probabilities[winner, np.arange(rows)], probabilities.max(axis=0))


def test_a_value_on_a_threshold_falls_on_the_same_side():
    fitted, proto, _ = exported(Forest(5), 3)
    kernel = read_trees(proto.graph, BANDS, 3)
    rows = np.tile(unseen(3, 1), (len(kernel.feature), 1))
    for towards in (-np.inf, np.inf):
        rows[np.arange(len(rows)), kernel.feature] = np.nextafter(
            kernel.threshold, np.float32(towards)
        )
        rows[np.abs(rows) > 1e30] = np.nan
        np.testing.assert_allclose(
            kernel.probabilities(rows.T).T, fitted.probabilities(rows), atol=1e-6
        )


@pytest.mark.parametrize(
    "name", ["nodes_truenodeids", "nodes_featureids", "nodes_treeids", "target_ids"]
)
@pytest.mark.parametrize("value", [-3, 10**7])
def test_the_kernel_never_gets_an_index_out_of_bounds(name, value):
    _, proto, _ = exported(Forest(2), 2)
    next(a for a in proto.graph.node[0].attribute if a.name == name).ints[0] = value
    assert read_trees(proto.graph, BANDS, 2) is None
