"""Which bands and labels help, and how far a model's confidence can be trusted."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from sklearn.calibration import calibration_curve

from landfuse.models.calibration import Calibration, calibrate, calibration_error, softmax
from landfuse.tests import make
from landfuse.tests.make import box

SQUARES = [(col, row) for col in range(2, 90, 10) for row in range(2, 60, 10)]


@pytest.fixture
def thirds(run):
    """Red tells the west from the rest, and height the east. The other two bands are noise."""
    kind, rng = np.tile(np.arange(90) // 30, (60, 1)), np.random.default_rng(0)
    values = rng.normal(0, 0.1, (4, 60, 90)) + np.array([0 * kind, kind == 0, 0 * kind, kind == 2])

    def tag(band):
        band.SetMetadata({"role": "lidar"} if band.GetBand() == 4 else {})

    scene = make.raster(
        "scene.tif", values.astype("f4"), ["a, b", "red", "noise", "height"], edit=tag
    )
    rows = [(box(col, row, 4, 4), "wme"[col // 30]) for col, row in SQUARES]
    return {"INPUT": [scene], "LABELS": make.vector("labels.gpkg", rows), "CLASS_FIELD": "class"}


def test_the_lidar_is_shown_to_help_and_noise_is_not(run, thirds):
    result = run("comparefeatures", **thirds, REPEATS=3, OUTPUT_JSON="c.json")
    figures = make.figures("c.json")
    # Either alone tells one class, and guesses between the other two.
    means = [item["overall_accuracy"]["mean"] for item in figures["sets"]]
    assert means == pytest.approx([2 / 3, 2 / 3, 1], abs=0.06)
    assert figures["sets"][0]["overall_accuracy"]["sd"] > 0
    assert [test["p_value"] < 0.05 for test in figures["tests"]] == [False, True, True]
    assert "The LiDAR helps." in Path(result["OUTPUT"]).read_text(encoding="utf-8")
    run(
        "comparefeatures",
        **thirds,
        SETS="Two = Red, 4\n\nEvery: all",
        METHOD=3,
        OUTPUT_JSON="c.json",
    )
    figures = make.figures("c.json")
    assert [len(item["bands"]) for item in figures["sets"]] == [2, 4]
    assert figures["tests"][0]["p_value"] > 0.5
    assert 'no band "nir"' in run.refusal("comparefeatures", **thirds, SETS="A = nir")


@pytest.mark.parametrize("method", range(4))
def test_importance_finds_the_bands_and_the_trainers_take_its_list(run, thirds, method):
    result = run("featureimportance", **thirds, METHOD=method, OUTPUT_JSON="i.json")
    bands = {band["name"]: band for band in make.figures("i.json")["bands"]}
    assert sorted(result["BANDS"].split(", ")) == ["height", "red"]
    # Classes are e, m and w. A random height is high a third of the time.
    assert bands["height"]["permutation_by_class"][:2] == pytest.approx([2 / 3, 1 / 3], abs=0.08)
    assert bands["height"]["accuracy_without"] == pytest.approx(2 / 3, abs=0.06)
    assert abs(bands["noise"]["permutation"]) < 0.01 and bands["noise"]["accuracy_without"] > 0.99
    if method == 0:
        assert sum(band["gini"] for band in bands.values()) == pytest.approx(1)
        everything = run("featureimportance", **thirds, TOP=4, LEAVE_OUT=0)["BANDS"]
        for typed, count in ((result["BANDS"], 2), (everything, 4)):
            model = run("trainmaximumlikelihood", **thirds, BANDS=typed)["OUTPUT"]
            assert len(make.model_info(model)["bands"]) == count


def test_planted_labels_are_found_and_unlabelled_cover_is_suggested(run, thirds):
    wrong = {(12, 22): "e", (42, 32): "w", (72, 2): "m"}
    rows = [(box(*at, 4, 4), wrong.get(at, "wme"[at[0] // 30])) for at in SQUARES if at[1] < 40]
    values = make.values(thirds["INPUT"][0])
    values[2, 45:, 60:] += 3  # a cover that has no label
    scene = make.raster("other.tif", values.astype("f4"))
    planted = make.vector("planted.gpkg", rows)
    result = run("suggestlabels", INPUT=[scene], LABELS=planted, CLASS_FIELD="class", COUNT=4)
    found = {
        (col // 10 * 10 + 2, row // 10 * 10 + 2)
        for row, col in make.point_pixels(result["SUSPECTS"]).T
    }
    assert found == set(wrong)
    rows, cols = make.point_pixels(result["OUTPUT"])
    assert len(rows) == 4 and rows[0] >= 45 and cols[0] >= 60
    assert run("suggestlabels", **thirds)["SUSPECT_COUNT"] == 0


def test_classify_says_where_the_scene_is_unlike_training(run, thirds):
    model, values = run("trainrandomforest", **thirds)["OUTPUT"], make.values(thirds["INPUT"][0])
    assert run("classify", INPUT=thirds["INPUT"][0], MODEL=model)["UNFAMILIAR_SHARE"] < 0.01
    values[1, :15] = values[3, :15] = 1  # each is familiar, but not the two together
    other = make.raster("other.tif", values.astype("f4"), make.names(thirds["INPUT"][0]))
    result = run("classify", INPUT=other, MODEL=model, NOVELTY="novelty.tif")
    assert result["UNFAMILIAR_SHARE"] == pytest.approx(0.25, abs=0.01)
    assert "unlike anything in training" in run.warnings
    assert (make.values("novelty.tif")[0, :15] > 1).all()


def test_calibration_recovers_a_known_power():
    rng = np.random.default_rng(0)
    honest = softmax(rng.normal(0, 1.5, (20_000, 4)))
    true = (rng.random((20_000, 1)) > honest.cumsum(axis=1)).sum(axis=1).clip(0, 3)
    raw, boastful = Calibration(1e-20, np.zeros(4)), softmax(4 * np.log(honest))
    fitted, errors = calibrate(
        raw, raw.logs(boastful), true, np.ones(20_000), np.arange(20_000) % 5
    )
    assert fitted.power == pytest.approx(0.25, rel=0.1)
    assert errors["error_after"] < 0.015 and errors["error_before"] > 0.2
    sure = boastful.max(axis=1)
    right, claimed = calibration_curve(
        boastful.argmax(axis=1) == true, sure, n_bins=15, strategy="uniform"
    )
    sizes = np.histogram(sure, 15, (0, 1))[0]
    expected = np.average(np.abs(right - claimed), weights=sizes[sizes > 0])
    assert calibration_error(boastful, true) == pytest.approx(expected)


def test_calibration_is_in_the_graph_and_stops_a_model_from_boasting(run):
    # Each square has its own values, which a forest learns by heart, and a class at random.
    rng = np.random.default_rng(1)
    values = rng.random((3, 6, 9)).repeat(10, 1).repeat(10, 2).astype("f4")
    scene = make.raster("scene.tif", values, ["a", "b", "c"])
    labels = make.vector("labels.gpkg", [(box(*at, 4, 4), int(rng.integers(2))) for at in SQUARES])
    model = run("trainrandomforest", INPUT=[scene], LABELS=labels, CLASS_FIELD="class")["OUTPUT"]
    run("classify", INPUT=scene, MODEL=model, PROBABILITIES="p.tif")
    (plain,) = onnxruntime.InferenceSession(model).run(
        None, {"bands": values.reshape(3, -1).T.copy()}
    )
    assert pytest.approx(plain, abs=1e-5) == make.values("p.tif").reshape(2, -1).T
    assert plain.max() < 0.85
