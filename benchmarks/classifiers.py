"""Classify beside scikit-learn and ONNX Runtime, with the very same model, from file to file."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier

from ..core.classes import Legend, make_classes
from ..core.engine import thread_count
from ..core.progress import SILENT
from ..core.raster_file import RasterFile
from ..core.sample.landscape import COVERS
from ..core.sources import RasterSource
from ..models.band_match import describe_bands
from ..models.forest import Forest
from ..models.graph import INPUT, IR_VERSION, ML_DOMAIN, Graph
from ..models.learner import Fitted
from ..models.model_file import save_model
from ..models.model_info import ModelInfo
from ..models.novelty import Familiar
from ..models.samples import Pixels, Samples
from ..models.svm import FittedSvm, Svm
from . import scenes
from .timing import Bench, limit, seconds, show, tool

Predict = Callable[[np.ndarray], np.ndarray]


def _training(stack: Path, per_class: int, wrong: float) -> tuple[np.ndarray, np.ndarray]:
    """Some labels are wrong, as real ones are, which is what makes a model large."""
    rng, cover = np.random.default_rng(0), scenes.true_cover().ravel()
    rows = np.hstack(
        [rng.choice(np.flatnonzero(cover == c), per_class) for c in range(len(COVERS))]
    )
    classes = np.where(rng.random(len(rows)) < wrong, rng.permutation(cover[rows]), cover[rows])
    return scenes.read(stack).reshape(9, -1).T[rows], classes


def _save(fitted: Fitted, stack: Path, values: np.ndarray, path: Path) -> Path:
    graph, bands = Graph(), RasterFile(RasterSource(str(stack), "stack")).bands
    fitted.export(graph)
    legend = Legend(make_classes(dict(enumerate(COVERS))))
    rows, classes = np.arange(len(values)), fitted.probabilities(values).argmax(axis=1)
    pixels = Pixels(values, classes, rows, values[:, :2], rows, values[:, None, :0])
    familiar = Familiar.fit(Samples(pixels, legend, np.bincount(classes), 1, []), rows % 5)
    info = ModelInfo(
        "benchmark", describe_bands(bands, values.T), legend, familiar=familiar.stored()
    )
    save_model(graph.model(9, len(COVERS)), info, path)
    return path


def _compare(
    bench: Bench, job: str, scene: Path, model: Path, peers: dict[str, Predict], target: float
) -> None:
    ours, theirs = bench.work / "ours.tif", bench.work / "theirs.tif"

    def file_to_file(predict: Predict) -> None:
        values = scenes.read(scene)
        rows = np.ascontiguousarray(values.reshape(9, -1).T)
        with ThreadPoolExecutor(thread_count()) as pool:
            classes = np.hstack(list(pool.map(predict, np.array_split(rows, len(rows) // 32_768))))
        picture = classes.astype(np.uint8).reshape(1, *values.shape[1:])
        scenes.write(theirs, picture, scene, scenes.MAP_OPTIONS)

    time = seconds(lambda: tool("classify", INPUT=scene, MODEL=model, OUTPUT=ours))
    times = {}
    for name, predict in peers.items():
        times[name] = seconds(lambda: file_to_file(predict))  # noqa: B023
        if (scenes.read(ours) == scenes.read(theirs)).mean() < 0.995:
            raise AssertionError(f"{name} made another map")
    show(job, time, times, {"fastest": target})


def _runtime(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # it gets its threads as scikit-learn does
    return onnxruntime.InferenceSession(model, options)


def _large(bench: Bench, stack: Path, repeats: tuple[int, int], shuffled: bool = False) -> Path:
    values = np.tile(scenes.read(stack), (1, *repeats))
    if shuffled:
        values = (
            np.random.default_rng(0).permutation(values.reshape(9, -1), 1).reshape(values.shape)
        )
    return scenes.write(bench.work / "large.tif", values, stack, scenes.FLOAT_OPTIONS)


def forest(bench: Bench) -> None:
    stack = scenes.nine_bands(bench)
    values, classes = _training(stack, 780, 0.1)
    fitted = Forest(100, min_leaf=1).fit(values, classes, 0, SILENT)
    model = _save(fitted, stack, values, bench.work / "forest.onnx")
    nodes = np.mean([tree.tree_.node_count for tree in fitted.members])
    estimator = RandomForestClassifier(100).fit(values, classes)
    estimator.estimators_ = fitted.members
    runtime = _runtime(str(model))
    peers: dict[str, Predict] = {
        "scikit-learn": estimator.predict,
        "ONNX Runtime": lambda rows: runtime.run(None, {INPUT: rows})[0].argmax(axis=1),
    }
    job = f"Forest, 100 trees of {nodes:,.0f} nodes, 9 bands, 4.1 Mpx"
    _compare(bench, job, _large(bench, stack, (3, 2)), model, peers, 4)
    _compare(
        bench, "The same, pixels shuffled", _large(bench, stack, (3, 2), True), model, peers, 4
    )


def svm(bench: Bench) -> None:
    stack = scenes.nine_bands(bench)
    values, classes = _training(stack, 340, 0.05)
    fitted = Svm(10, 1 / 9).fit(values, classes, 0, SILENT)
    model = _save(fitted, stack, values, bench.work / "svm.onnx")
    runtime = _runtime(_svm_operator(fitted))
    peers: dict[str, Predict] = {
        "scikit-learn": lambda rows: fitted.estimator.predict(fitted.scaling(rows)),
        "ONNX Runtime's SVM operator": lambda rows: runtime.run(
            ["label"], {"x": fitted.scaling(rows).astype(np.float32)}
        )[0],
    }
    job = f"SVM, {len(fitted.estimator.support_):,} vectors, 8 classes, 9 bands, 2.8 Mpx"
    _compare(bench, job, _large(bench, stack, (2, 2)), model, peers, 20)
    bare = _bare_products(len(fitted.estimator.support_), 4 * scenes.true_cover().size)
    limit("Only its two matrix products and exponentials, from the cache", bare)


def _bare_products(vectors: int, pixels: int) -> float:
    graph, rng, batch = Graph(), np.random.default_rng(0), 512
    kernel = graph("Exp", graph("MatMul", -rng.random((vectors, 11)), graph("Transpose", INPUT)))
    graph("Transpose", graph("MatMul", rng.random((7, vectors)), kernel))
    runtime, rows = (
        _runtime(graph.model(11, 7).SerializeToString()),
        rng.random((batch, 11), np.float32),
    )
    with ThreadPoolExecutor(thread_count()) as pool:
        runs = [{INPUT: rows}] * (pixels // batch)
        return seconds(lambda: sum(1 for _ in pool.map(runtime.run, [None] * len(runs), runs)))


def _svm_operator(fitted: FittedSvm) -> bytes:
    svm = fitted.estimator
    node = helper.make_node(
        "SVMClassifier",
        ["x"],
        ["label", "scores"],
        domain=ML_DOMAIN,
        kernel_type="RBF",
        kernel_params=[svm.gamma, 0.0, 3.0],
        classlabels_ints=svm.classes_.tolist(),
        vectors_per_class=svm.n_support_.tolist(),
        support_vectors=svm.support_vectors_.ravel().tolist(),
        coefficients=svm.dual_coef_.ravel().tolist(),
        rho=svm.intercept_.tolist(),
    )
    graph = helper.make_graph(
        [node],
        "svm",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, svm.n_features_in_])],
        [helper.make_tensor_value_info("label", TensorProto.INT64, [None])],
    )
    opsets = [helper.make_opsetid(ML_DOMAIN, 1)]
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString()
