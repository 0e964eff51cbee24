"""From a map to a random sample, and from its labels to areas with intervals."""

import csv
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsVectorLayer
from scipy import ndimage

from landfuse.core import engine
from landfuse.tests import make
from landfuse.tests.make import box, point

# Table 8 of Olofsson et al. (2014). Rows are the map.
OLOFSSON = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])


def report(run, class_map, reference=None, **more):
    result = run(
        "accuracyreport", INPUT=class_map, REFERENCE=reference, OUTPUT_JSON="r.json", **more
    )
    return make.figures("r.json"), Path(result["OUTPUT"]).read_text(encoding="utf-8")


def column(figures, key):
    return [item[key] for item in figures["classes"]]


@pytest.fixture
def landscape(run):
    """A map of three classes, and the truth, from which it differs at a tenth of the pixels."""
    rng = np.random.default_rng(0)
    truth = np.digitize(ndimage.gaussian_filter(rng.normal(size=(200, 300)), 6), (0, 0.06)) + 1
    mapped = np.where(rng.random(truth.shape) < 0.15, rng.integers(1, 4, truth.shape), truth)
    return make.raster("map.tif", mapped.astype(np.uint8)), mapped, truth


def test_the_worked_example_of_olofsson(run):
    rows = np.array([80, 60, 1280, 2580])  # of 2,500 pixels each
    values = np.repeat(np.arange(1, 5, dtype=np.uint8), rows)[:, None].repeat(2500, 1)
    equal_area = {"transform": (4e6, 30, 0, 3e6, 0, -30), "crs": "EPSG:3035"}
    class_map = make.raster("map.tif", values, **equal_area)
    points = [
        (f"POINT ({4e6 + 30 * at + 15} {3e6 - 30 * top - 15})", int(true))
        for top, counts in zip(rows.cumsum() - 1, OLOFSSON, strict=True)
        for at, true in enumerate(np.repeat(np.arange(1, 5), counts))
    ]
    reference = make.vector("points.gpkg", points, "EPSG:3035")
    figures, page = report(run, class_map, reference, CLASS_FIELD="class", DESIGN=2)
    assert column(figures, "estimated_area") == pytest.approx([21158, 11686, 285770, 581386], abs=1)
    assert column(figures, "area_margin") == pytest.approx([6158, 3756, 15510, 16282], abs=1)
    assert column(figures, "users_accuracy") == pytest.approx(
        [0.880, 0.733, 0.927, 0.963], abs=5e-4
    )
    assert column(figures, "producers_accuracy") == pytest.approx(
        [0.749, 0.847, 0.935, 0.962], abs=5e-4
    )
    assert (figures["overall_accuracy"], figures["overall_margin"]) == pytest.approx(
        (0.9465, 0.0185), abs=5e-5
    )
    assert "<b>21,158</b> ± 6,158" in page
    plain, page = report(run, class_map, reference, CLASS_FIELD="class")
    assert plain["overall_accuracy"] == pytest.approx(587 / 640) and plain["overall_margin"] is None
    assert plain["area_weighted_accuracy"] == pytest.approx(0.9465, abs=5e-5)
    assert "not known to be a random sample" in page and "±" not in page


def test_a_simple_random_sample_has_the_binomial_margin(run):
    class_map = make.raster("map.tif", np.ones((10, 100), np.uint8))
    points = make.vector("p.gpkg", [(point(at, 3), 1 + (at < 20)) for at in range(100)])
    figures, _ = report(run, class_map, points, CLASS_FIELD="class", DESIGN=3)
    assert figures["overall_margin"] == pytest.approx(1.96 * np.sqrt(0.8 * 0.2 / 99), rel=1e-4)
    # A plot counts once, however many pixels it has.
    plots = make.vector("q.gpkg", [(box(at, 0, 1, 10), 1 + (at < 20)) for at in range(100)])
    again, _ = report(run, class_map, plots, CLASS_FIELD="class", DESIGN=3)
    assert again["overall_margin"] == pytest.approx(figures["overall_margin"])


def test_a_labelled_sample_gives_the_true_areas(run, landscape):
    class_map, mapped, truth = landscape
    sample = run("validationsample", INPUT=class_map, OUTPUT="sample.gpkg")
    assert "still empty" in run.refusal("accuracyreport", INPUT=class_map, REFERENCE="sample.gpkg")
    rows, cols = make.label_sample("sample.gpkg", truth)
    shares = np.bincount(mapped.ravel())[1:] / mapped.size
    wanted = np.maximum(np.ceil(1.96**2 * 0.16 / 0.04**2 * shares), 50)
    assert np.bincount(mapped[rows, cols])[1:].tolist() == wanted.tolist()
    assert sample["POINTS"] == len(set(zip(rows, cols, strict=True)))
    figures, page = report(run, class_map, "sample.gpkg")
    hectares = np.bincount(truth.ravel())[1:] / 10_000
    assert (
        np.abs(column(figures, "estimated_area") - hectares) < column(figures, "area_margin")
    ).all()
    assert (
        abs(figures["overall_accuracy"] - (mapped == truth).mean())
        < figures["overall_margin"]
        < 0.04
    )
    assert "drawn at random" in page
    stated, _ = report(run, class_map, "sample.gpkg", DESIGN=2)
    assert column(stated, "area_margin") == pytest.approx(column(figures, "area_margin"))

    # It also speaks for another map of that ground, and for a part of it, but for no more.
    cleaned = run("cleanmap", INPUT=class_map)["OUTPUT"]
    figures, _ = report(run, cleaned, "sample.gpkg")
    assert (
        abs(figures["overall_accuracy"] - (make.values(cleaned) == truth).mean())
        < figures["overall_margin"]
    )
    east = make.vector("east.gpkg", [(box(150, 0, 150, 200), 1)])
    figures, _ = report(run, class_map, "sample.gpkg", EXCLUDE=east)
    hectares = np.bincount(truth[:, :150].ravel())[1:] / 10_000
    assert sum(column(figures, "estimated_area")) == pytest.approx(3, rel=1e-3)
    assert (
        np.abs(column(figures, "estimated_area") - hectares) < column(figures, "area_margin")
    ).all()
    wider = make.raster("wider.tif", np.tile(mapped, 2).astype(np.uint8))
    figures, page = report(run, wider, "sample.gpkg")
    assert figures["overall_margin"] is None and "smaller area" in page


def test_a_sample_that_is_half_done_copied_or_doubled(run, landscape):
    class_map, _, truth = landscape
    run("validationsample", INPUT=class_map, OUTPUT="sample.gpkg")
    make.label_sample("sample.gpkg", truth, most=200)
    figures, page = report(run, class_map, "sample.gpkg")
    assert figures["sample"]["points"] == 200 and "Only 200 of the" in page
    with gdal.ExceptionMgr():
        gdal.VectorTranslate(
            "copy.shp", "sample.gpkg", layers=["sample"], dstSRS="EPSG:4326"
        ).Close()
        assert report(run, class_map, "copy.shp")[0]["overall_margin"] == pytest.approx(
            figures["overall_margin"]
        )
        gdal.VectorTranslate(
            "copy.shp",
            "sample.gpkg",
            layers=["sample"],
            dstSRS="EPSG:4326",
            layerName="copy",
            accessMode="append",
        ).Close()
    assert "a point twice" in run.refusal("accuracyreport", INPUT=class_map, REFERENCE="copy.shp")


def test_the_sample_opens_ready_to_label_and_keeps_away_from_training(run, monkeypatch):
    scene, labels = make.halves(), make.vector("labels.gpkg", make.halves_labels())
    model = run("trainrandomforest", INPUT=[scene], LABELS=labels, CLASS_FIELD="class")["OUTPUT"]
    class_map = run("classify", INPUT=scene, MODEL=model)["OUTPUT"]
    path = run("validationsample", INPUT=class_map, DISTANCE=3, MARGIN=8)["OUTPUT"]
    layer = QgsVectorLayer(path)
    setup = {f.name(): layer.editorWidgetSetup(at) for at, f in enumerate(layer.fields())}
    assert setup["class"].config()["map"] == [{name: name} for name in ("dry", "green", "Other")]
    assert [name for name in setup if setup[name].type() != "Hidden"] == ["class", "notes", "point"]
    shown = [c.name for c in layer.attributeTableConfig().columns() if c.name and not c.hidden]
    assert shown == ["class", "notes", "point"] and not any(f["class"] for f in layer.getFeatures())
    trained = np.zeros((40, 40), bool)
    for row in (2, 16, 32):
        trained[row : row + 4, 4:8] = trained[row : row + 4, 28:32] = True
    rows, cols = make.point_pixels(path)
    assert 3 < ndimage.distance_transform_edt(~trained)[rows, cols].min() <= 4
    monkeypatch.setattr(engine, "TILE", 16)
    again = run("validationsample", INPUT=class_map, DISTANCE=3, MARGIN=8)["OUTPUT"]
    assert np.array_equal(make.point_pixels(again), (rows, cols))
    assert "nothing is left" in run.refusal("validationsample", INPUT=class_map, DISTANCE=50)


def test_zones_masks_entropy_and_tables(run, monkeypatch):
    monkeypatch.setattr(engine, "TILE", 8)
    values = np.ones((10, 20), np.uint8)
    values[:, 12:] = 2
    class_map = make.raster("map.tif", values)
    truth = make.raster(
        "truth.tif", np.where(np.arange(20) < 10, 1, 2).astype(np.uint8) * np.ones_like(values)
    )
    entropy = make.raster(
        "entropy.tif", np.where((np.arange(20) // 2 == 5) & (values > 0), 0.85, 0.15).astype("f4")
    )
    zones = [
        (box(0, 0, 15, 4), "=North"),
        (box(5, 2, 5, 3), " =north"),
        (box(10, 0, 10, 10), "Été"),
    ]
    more = {
        "ZONES": make.vector("zones.gpkg", zones),
        "ZONE_FIELD": "class",
        "UNCERTAINTY": entropy,
    }
    clouds = make.raster("clouds.tif", (np.arange(10)[:, None] >= 8) * np.ones_like(values))
    figures, page = report(
        run,
        class_map,
        REFERENCE_RASTER=truth,
        EXCLUDE_RASTER=clouds,
        OUTPUT_TABLES=run.folder / "t",
        **more,
    )
    assert figures["matrix"] == [[80, 16], [0, 64]] and figures["unmapped_pixels"] == 40
    square_metres = [np.array(zone["areas"]) * 10_000 * 0.9996**2 for zone in figures["zones"]]
    assert np.ravel(square_metres) == pytest.approx([48 + 5, 12, 16, 64])
    assert [figures["entropy"][k]["median"] for k in ("right", "wrong")] == pytest.approx(
        [0.15, 0.85], abs=0.005
    )
    assert (figures["quantity_disagreement"], figures["allocation_disagreement"]) == pytest.approx(
        (0.1, 0)
    )
    assert figures["boundary_f1"] == 1 and "Été" in page
    tight, _ = report(run, class_map, REFERENCE_RASTER=truth, BOUNDARY_TOLERANCE=1.5)
    assert tight["boundary_f1"] == 0
    with Path("t/accuracy_zones.csv").open(encoding="utf-8-sig") as file:
        assert [row[0] for row in csv.reader(file)] == ["zone", "'=North", "Été"]
    assert "from 0 to 1" in run.refusal(
        "accuracyreport", INPUT=class_map, REFERENCE_RASTER=truth, UNCERTAINTY=truth
    )


def test_a_sample_on_shifted_and_on_coarser_maps(run, landscape):
    class_map, mapped, truth = landscape
    points = run("validationsample", INPUT=class_map, OUTPUT="sample.gpkg")["POINTS"]
    rows, cols = make.label_sample("sample.gpkg", truth)
    assert "may hold labels" in run.refusal(
        "validationsample", INPUT=class_map, OUTPUT="sample.gpkg"
    )
    shifted = make.raster(
        "east.tif", mapped.astype(np.uint8), transform=(make.X + 100, 1, 0, make.Y, 0, -1)
    )
    assert report(run, shifted, "sample.gpkg")[0]["overall_margin"] is None
    coarse = truth[10::20, 10::20].astype(np.uint8)
    figures, _ = report(
        run, make.raster("c.tif", coarse, transform=(make.X, 20, 0, make.Y, 0, -20)), "sample.gpkg"
    )
    assert figures["sample"]["points"] == points
    assert (
        np.trace(figures["matrix"]) == (coarse[rows // 20, cols // 20] == truth[rows, cols]).sum()
    )
    with gdal.ExceptionMgr():
        gdal.VectorTranslate(
            "less.gpkg", "sample.gpkg", layers=["sample"], selectFields=["class", "lf_stratum"]
        ).Close()
    assert "missing or damaged" in run.refusal(
        "accuracyreport", INPUT=class_map, REFERENCE="less.gpkg", CLASS_FIELD="class"
    )


def test_a_class_that_is_all_training_is_still_sampled(run):
    values = np.ones((40, 40), np.uint8)
    values[:8, :8] = 2
    pond, class_map = (
        make.vector("pond.gpkg", [(box(0, 0, 8, 8), 2)]),
        make.raster("map.tif", values),
    )
    run("validationsample", INPUT=class_map, LABELS=pond, OUTPUT="s.gpkg")
    assert "so its points do too" in run.warnings
    rows, cols = make.label_sample("s.gpkg", values)
    assert (values[rows, cols] == 2).sum() == 50 and report(run, class_map, "s.gpkg")[0][
        "overall_margin"
    ]
