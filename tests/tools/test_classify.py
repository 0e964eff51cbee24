"""Models as users bring them, and the maps that come out."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from qgis.core import QgsRasterLayer
from scipy import ndimage, special, stats

from landfuse.core import engine
from landfuse.core.classes import Legend, make_classes
from landfuse.models.model_file import save_model
from landfuse.models.model_info import ModelInfo, TrainedBand
from landfuse.tests import make
from landfuse.tests.make import X, Y

TRAINERS = ["trainrandomforest", "trainsvm", "trainmaximumlikelihood"]


def trained(run, scene=None, trainer="trainrandomforest", **more):
    labels = run.folder / "labels.gpkg"
    if not labels.exists():
        make.vector(labels, make.halves_labels("Dry grass", "Forêt"))
    scene = scene or make.halves()
    return run(trainer, INPUT=[scene], LABELS=labels, CLASS_FIELD="class", **more)["OUTPUT"]


def mapped(run, scene, model, **more):
    return make.values(run("classify", INPUT=scene, MODEL=model, **more)["OUTPUT"])[0]


def blurred(path="blurred.tif", shape=(45, 70)):
    """Values between and round the two classes."""
    values = np.random.default_rng(1).uniform(0.05, 0.65, (2, *shape)).astype(np.float32)
    return make.raster(path, values, ["red", "nir"])


def test_bands_are_found_by_name(run):
    model, scene = trained(run), blurred()
    red, nir = make.values(scene).astype(np.float32)
    shuffled = make.raster("shuffled.tif", [nir, red * 900, red], ["NIR", "extra", "red"])
    np.testing.assert_array_equal(mapped(run, shuffled, model), mapped(run, scene, model))


def test_bands_are_taken_by_position_only_without_names_and_with_an_equal_count(run):
    model, scene = trained(run), blurred()
    values = make.values(scene).astype(np.float32)
    plain, three = make.raster("plain.tif", values), make.raster("three.tif", values[[0, 1, 0]])
    np.testing.assert_array_equal(mapped(run, plain, model), mapped(run, scene, model))
    assert "needs bands called" in run.refusal("classify", INPUT=three, MODEL=model)
    nameless = trained(run, make.halves("nameless.tif", names=()))
    assert "needs 2 bands" in run.refusal("classify", INPUT=three, MODEL=nameless)


def test_a_missing_band_is_named(run):
    model = trained(run, make.halves(names=("red", "height")))
    message = run.refusal("classify", INPUT=blurred("Stack 2024.tif"), MODEL=model)
    assert 'needs a band called "height", but "Stack 2024" has only red and nir' in message


@pytest.mark.parametrize(
    ("learnt", "applied"), [(1, 10000), (10000, 1), (1, 255), (10000, 255), (255, 10000)]
)
def test_another_scale_is_refused_with_both_ranges(run, learnt, applied):
    model, scene = trained(run, make.halves(scale=learnt)), make.halves("other.tif", scale=applied)
    message = run.refusal("classify", INPUT=scene, MODEL=model)
    assert f'"red" runs from {make.values(scene)[0].min():,.5g}' in message
    assert f"to {make.values('scene.tif')[0].max():,.5g}" in message
    assert mapped(run, scene, model, CHECK_SCALE=False).shape == (40, 40)


def test_a_scene_of_one_cover_is_not_mistaken_for_another_scale(run):
    dark = make.pixel("dark.tif", red=0.04, nir=0.3)
    assert not np.isnan(mapped(run, dark, trained(run))).any()


def with_metadata(path, **changes):
    proto = onnx.load(path)
    proto.metadata_props[0].value = json.dumps(make.model_info(path) | changes)
    return proto.SerializeToString()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: b"class,red\n", "not an ONNX file"),
        (lambda path: b"", "not an ONNX file"),
        (lambda path: Path(path).read_bytes()[:2000], "cut short"),
        (lambda path: with_metadata(path, format_version=3), "newer Landfuse"),
        (lambda path: with_metadata(path, classes=[]), "damaged"),
        (lambda path: with_metadata(path, bands=[{"name": "red"}]), "cannot be used"),
        (lambda path: with_metadata(path, footprints=[{"grid": 3}]), "damaged"),
    ],
)
def test_a_spoilt_model_is_refused(run, spoil, reason):
    Path("spoilt.onnx").write_bytes(spoil(trained(run)))
    message = run.refusal("classify", INPUT=blurred(), MODEL=run.folder / "spoilt.onnx")
    assert reason in message and "spoilt.onnx" in message


def neighbourhood_model(path):
    """Its first class is where the 3 × 3 mean of the band is above a half."""
    weights = np.array([1, -1], np.float32).reshape(2, 1, 1, 1) * np.full((3, 3), 1 / 9, np.float32)
    shapes = {"x": ["n", 1, "h", "w"], "p": ["n", 2, "h", "w"]}
    graph = helper.make_graph(
        [
            helper.make_node("IsNaN", ["x"], ["empty"]),
            helper.make_node("Where", ["empty", "zero", "x"], ["filled"]),
            helper.make_node("Conv", ["filled", "w", "b"], ["s"], pads=[1] * 4),
            helper.make_node("Softmax", ["s"], ["p"], axis=1),
        ],
        "mean",
        *([helper.make_tensor_value_info(name, 1, shape)] for name, shape in shapes.items()),
        [
            numpy_helper.from_array(np.array(value, np.float32), name)
            for name, value in (("w", weights), ("b", [-0.5, 0.5]), ("zero", 0))
        ],
    )
    proto = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    legend = Legend(make_classes({1: "high", 2: "low"}))
    save_model(proto, ModelInfo("mean", (TrainedBand("red"),), legend, (2.0, 2.0), halo=1), path)
    return path


def test_a_model_that_uses_neighbours_gets_its_own_pixel_size(run, monkeypatch):
    monkeypatch.setattr(engine, "TILE", 16)
    scene, model = blurred(shape=(46, 70)), neighbourhood_model(run.folder / "mean.onnx")
    result = run("classify", INPUT=scene, MODEL=model, PROBABILITIES="p.tif")
    assert make.opened(result["OUTPUT"]).GetGeoTransform() == (X, 2, 0, Y, 0, -2)
    coarse = make.values(scene)[0].reshape(23, 2, 35, 2).mean(axis=(1, 3))
    expected = special.expit(2 * (ndimage.uniform_filter(coarse, 3, mode="constant") - 0.5))
    np.testing.assert_allclose(make.values("p.tif")[0], expected, atol=1e-5)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_tiles_and_threads_do_not_change_the_result(run, monkeypatch, trainer):
    model, scene = trained(run, trainer=trainer), blurred()
    whole = mapped(run, scene, model, PROBABILITIES="whole.tif")
    monkeypatch.setattr(engine, "TILE", 32)
    monkeypatch.setenv("LANDFUSE_THREADS", "5")
    np.testing.assert_array_equal(mapped(run, scene, model), whole)
    mapped(run, scene, model, PROBABILITIES="tiled.tif")
    np.testing.assert_allclose(make.values("tiled.tif"), make.values("whole.tif"), atol=1e-5)
    assert len(np.unique(whole)) == 2


@pytest.mark.parametrize("trainer", TRAINERS)
def test_one_seed_gives_one_model_whatever_the_tiles_and_threads(run, monkeypatch, trainer):
    graphs = []
    for tile, threads in ((512, "1"), (16, "3")):
        monkeypatch.setattr(engine, "TILE", tile)
        monkeypatch.setenv("LANDFUSE_THREADS", threads)
        graphs.append(onnx.load(trained(run, trainer=trainer, MAX_SAMPLES=30)).graph)
    assert graphs[0] == graphs[1]
    assert onnx.load(trained(run, trainer=trainer, MAX_SAMPLES=30, SEED=1)).graph != graphs[0]


def test_probabilities_and_entropy(run):
    winners = mapped(run, blurred(), trained(run), PROBABILITIES="p.tif", UNCERTAINTY="u.tif")
    probabilities = make.values("p.tif")
    assert make.names("p.tif") == ["Dry grass", "Forêt"]
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_array_equal(probabilities.argmax(axis=0) + 1, winners)
    np.testing.assert_allclose(
        make.values("u.tif")[0], stats.entropy(probabilities, base=2), atol=1e-5
    )


def test_qgis_styles_the_map_by_itself(run):
    model = trained(run)
    layer = QgsRasterLayer(run("classify", INPUT=blurred(), MODEL=model)["OUTPUT"], "map")
    legend = [(c.value, c.label, c.color.name()) for c in layer.renderer().classes()]
    assert legend == [
        (c["code"], c["name"], c["colour"]) for c in make.model_info(model)["classes"]
    ]


def test_given_svm_settings_are_not_tuned(run):
    settings = make.model_info(trained(run, trainer="trainsvm", C=1600, GAMMA=0.5))["settings"]
    assert (settings["c"], settings["gamma"]) == (1600, 0.5)


def test_a_model_accepts_its_own_scene_however_little_of_it_is_labelled(run):
    values = make.values(make.halves()).astype(np.float32)
    values[0, 7:15], values[0, 21:31] = 30, 40
    scene = make.raster("own.tif", values, ["canopy", "nir"])
    assert not np.isnan(mapped(run, scene, trained(run, scene))).any()


def test_layers_with_the_same_band_names_may_be_stacked_in_any_order(run):
    spring, summer = make.halves("spring.tif"), blurred("summer.tif", (40, 40))
    first, second = (
        run("stack", INPUT=order)["OUTPUT"] for order in ([spring, summer], [summer, spring])
    )
    assert make.names(first) == ["spring_red", "spring_nir", "summer_red", "summer_nir"]
    model = trained(run, first)
    np.testing.assert_array_equal(mapped(run, second, model), mapped(run, first, model))


def test_a_clipped_map_keeps_its_legend(run):
    whole = run("classify", INPUT=make.halves(), MODEL=trained(run))["OUTPUT"]
    boundary = make.vector("park.gpkg", [(make.box(10, 10, 20, 5), 1)])
    layer = QgsRasterLayer(run("stack", INPUT=[whole], BOUNDARY=boundary)["OUTPUT"], "map")
    assert [c.label for c in layer.renderer().classes()] == ["Dry grass", "Forêt"]
