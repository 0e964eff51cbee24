import csv
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsVectorLayer

from landfuse.core import engine
from landfuse.tests import make


def compare(run, first, second, **more):
    maps = [
        make.raster(f"{at}.tif", side.astype(np.uint8)) for at, side in enumerate((first, second))
    ]
    result = run("comparemaps", INPUT=maps[0], OTHER=maps[1], OUTPUT_JSON="c.json", **more)
    return result, make.figures("c.json")


@pytest.fixture
def truth(run):
    values = np.tile(np.arange(96) // 48 + 1, (96, 1)).astype(np.uint8)
    return values, make.raster("truth.tif", values)


def test_one_patch_of_errors_is_not_evidence(run, truth, monkeypatch):
    monkeypatch.setattr(engine, "TILE", 40)
    values, reference = truth
    first, second = values.copy(), values.copy()
    first[:4, 50:55], second[60:70, 10:20] = 1, 2
    result, figures = compare(run, first, second, REFERENCE_RASTER=reference, DISAGREEMENT="d.tif")
    assert [item["right_alone"] for item in figures["maps"]] == [100, 20]
    assert result["P_VALUE"] > 0.2 and figures["units"] == 16
    assert (make.values("d.tif")[0] == (first != second)).all()
    result, _ = compare(run, first, second, REFERENCE_RASTER=reference, UNIT=1)
    assert result["CHI_SQUARED"] == pytest.approx((80 - 1) ** 2 / 120)


def test_errors_all_over_are_evidence_also_on_a_validation_sample(run, truth):
    values, reference = truth
    worse = np.where(np.random.default_rng(0).random(values.shape) < 0.1, 3 - values, values)
    result, _ = compare(run, worse, values, REFERENCE_RASTER=reference)
    assert result["P_VALUE"] < 1e-3
    assert "more than chance" in Path(result["OUTPUT"]).read_text(encoding="utf-8")
    run("validationsample", INPUT=reference, OUTPUT="sample.gpkg")
    rows, cols = make.label_sample("sample.gpkg", values)
    result, figures = compare(run, worse, values, REFERENCE="sample.gpkg")
    wrong = (worse != values)[rows, cols].sum()
    assert figures["unit"] == "sample points"
    assert result["CHI_SQUARED"] == pytest.approx((wrong - 1) ** 2 / wrong, rel=1e-3)
    assert compare(run, values, values, REFERENCE="sample.gpkg")[0]["P_VALUE"] == 1


def test_change_matches_by_name_and_can_be_assessed(run):
    before = np.tile(np.arange(40) // 20 + 1, (30, 1))
    after = np.where(before == 1, 7, 5)
    after[:10, :5], after[25:, 30:], after[15, 0] = 5, 9, 255
    maps = {
        "BEFORE": make.class_map("before.tif", before, {1: "Forest", 2: "=Grass"}),
        "AFTER": make.class_map("after.tif", after, {5: "=grass", 7: "forest", 9: "Burnt"}),
    }
    result = run("landcoverchange", **maps, OUTPUT_TABLE="change.csv")
    assert result["SHARE_CHANGED"] == pytest.approx(100 / 1199)
    with Path("change.csv").open(encoding="utf-8-sig") as file:
        table = {(a, b): float(ha) * 1e4 * 0.9996**2 for a, b, ha in list(csv.reader(file))[1:]}
    grass = "'=Grass"
    assert table == pytest.approx(
        {
            ("Forest", "Forest"): 549,
            ("Forest", grass): 50,
            (grass, grass): 550,
            (grass, "Burnt"): 50,
        }
    )
    names = {item.code: item.name for item in make.source(result["OUTPUT"]).legend.classes}
    change = make.values(result["OUTPUT"])[0]
    assert [names[change[at]] for at in ((0, 0), (29, 39), (20, 3))] == [
        "Forest → =Grass",
        "=Grass → Burnt",
        "Forest (no change)",
    ]
    assert np.isnan(change[15, 0])

    sample = run("validationsample", INPUT=result["OUTPUT"], MIN_PER_CLASS=20, OUTPUT="s.gpkg")
    layer = QgsVectorLayer(sample["OUTPUT"])
    assert {"Forest → Burnt": "Forest → Burnt"} in layer.editorWidgetSetup(1).config()["map"]
    del layer
    make.label_sample("s.gpkg", np.vectorize(names.get, [object])(change))
    run("accuracyreport", INPUT=result["OUTPUT"], REFERENCE="s.gpkg", OUTPUT_JSON="r.json")
    figures = make.figures("r.json")
    assert figures["overall_accuracy"] == pytest.approx(1) and figures["overall_margin"] > 0


def test_maps_that_cannot_be_compared_are_refused(run):
    ones = np.ones((4, 4))
    forest, foret = (make.class_map(f"{name}.tif", ones, {1: name}) for name in ("Forest", "Forêt"))
    assert "no class in common" in run.refusal("landcoverchange", BEFORE=forest, AFTER=foret)
    empty = make.class_map("empty.tif", ones * 255, {1: "Forest"})
    assert "no place where both" in run.refusal("landcoverchange", BEFORE=forest, AFTER=empty)
    assert "has 2 bands" in run.refusal("landcoverchange", BEFORE=forest, AFTER=make.halves())


def test_more_changes_than_a_map_can_hold_are_pooled(run):
    before, after = np.meshgrid(np.arange(20, dtype=np.uint8), np.arange(20, dtype=np.uint8))
    result = run(
        "landcoverchange", BEFORE=make.raster("a.tif", before), AFTER=make.raster("b.tif", after)
    )
    classes = make.source(result["OUTPUT"]).legend.classes
    assert (len(classes), classes[-1].name) == (254, "Other change")
    assert (make.values(result["OUTPUT"]) == 254).sum() == 400 - 253
