"""The one dialog, and mapping again with the model that it saves."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer
from scipy import ndimage

from landfuse.core import engine
from landfuse.tests import make
from landfuse.tests.make import UTM, X, Y, box

LINEAR = 4  # the quickest method


def labelled(rows=None, name="labels.gpkg"):
    return {"LABELS": make.vector(name, rows or make.halves_labels()), "CLASS_FIELD": "class"}


def chosen(result):
    decisions = make.model_info(result["OUTPUT_MODEL"])["validation"]["choice"]["decisions"]
    return {
        name: next(o["option"] for o in options if o["chosen"])
        for name, options in decisions.items()
    }


def band_names(result):
    return [band["name"] for band in make.model_info(result["OUTPUT_MODEL"])["bands"]]


def page(result):
    return Path(result["REPORT"]).read_text(encoding="utf-8")


def test_the_sample_park_and_its_model_again(run, park, monkeypatch):
    raw = {"IMAGE": [park.image], "LIDAR": [park.lidar]}
    first = run(
        "maplandcover", **raw, LABELS=park.training, CLASS_FIELD="cover", REFERENCE=park.reference
    )
    assert first["OVERALL_ACCURACY"] > 0.92 and "What was chosen" in page(first)
    assert "None of the pixels checked was used" in page(first)
    assert {"ndvi", "height"} <= set(band_names(first))
    assert [path.suffix for path in run.files()].count(".tif") == 2  # no stack is left, or made
    monkeypatch.setattr(engine, "TILE", 256)
    again = run("maplandcover", **raw, MODEL=first["OUTPUT_MODEL"])
    for output in ("OUTPUT", "UNCERTAINTY"):
        np.testing.assert_array_equal(make.values(again[output]), make.values(first[output]))
    assert again["OVERALL_ACCURACY"] is None and "has not been measured" in page(again)
    message = run.refusal(
        "maplandcover", IMAGE=[park.image], MODEL=first["OUTPUT_MODEL"], RESOLUTION=2
    )
    assert "2 problems" in message and "with LiDAR" in message and "cells of 0.25 m" in message
    assert "Map land cover" in run.refusal(
        "classify", INPUT=park.image, MODEL=first["OUTPUT_MODEL"]
    )


def textured(name, seed, pixel=1):
    """Two classes with one mean and little to tell them apart in one pixel: one is rougher."""
    rng = np.random.default_rng(seed)
    truth = np.kron(rng.permutation(np.arange(16) % 2).reshape(4, 4), np.ones((24, 24), int)) + 1
    values = (
        (rng.normal(0, 1, truth.shape) * truth + 10)
        .astype("f4")
        .repeat(1 // pixel, 0)
        .repeat(1 // pixel, 1)
    )
    return make.raster(f"{name}.tif", values, ["grey"], (X, pixel, 0, Y, 0, -pixel)), truth


def test_surroundings_are_chosen_where_they_help_and_rebuilt_on_other_pixels(run):
    scene, truth = textured("scene", 0)
    labels = make.raster("labels.tif", truth.astype(np.uint8))
    first = run("maplandcover", IMAGE=[scene], LABEL_RASTERS=[labels], METHOD=LINEAR)
    assert chosen(first)["features"] == "windows" and "grey_sd5" in band_names(first)
    again = run("maplandcover", IMAGE=[scene], MODEL=first["OUTPUT_MODEL"])
    np.testing.assert_array_equal(make.values(again["OUTPUT"]), make.values(first["OUTPUT"]))
    finer, truth = textured("next year", 1, 0.5)
    mapped = make.values(run("maplandcover", IMAGE=[finer], MODEL=first["OUTPUT_MODEL"])["OUTPUT"])
    assert mapped.shape == (1, 96, 96) and (mapped == truth).mean() > 0.85


def test_surroundings_are_not_tried_with_one_polygon_for_each_class(run):
    scene, truth = textured("scene", 0)
    first = [np.argwhere(truth == code)[0] for code in (1, 2)]
    rows = [(box(col + 4, row + 4, 16, 16), at + 1) for at, (row, col) in enumerate(first)]
    result = run("maplandcover", IMAGE=[scene], **labelled(rows), METHOD=LINEAR)
    assert band_names(result) == ["grey"] and "surroundings were not tried" in page(result)


def test_a_blend_is_chosen_where_each_method_knows_half_and_is_applied_again(run):
    """One class differs by a faint slant across 24 bands, and two only by stripes in another."""
    rng = np.random.default_rng(0)
    truth = np.kron(rng.permutation(np.arange(64) % 3).reshape(8, 8), np.ones((5, 5), int))
    values = rng.normal(0, 1, (25, 40, 40)) + rng.normal(0, 30, (40, 40))
    values[:24] += 0.6 * (truth == 0) * np.resize([1, -1], 24)[:, None, None]
    values[24] = 2 * rng.integers(0, 4, truth.shape) + np.where(
        truth, truth - 1, rng.integers(0, 2, truth.shape)
    )
    scene = make.raster("scene.tif", values.astype("f4"))
    labels = make.raster("labels.tif", truth.astype(np.uint8) + 1)
    first = run("maplandcover", IMAGE=[scene], LABEL_RASTERS=[labels])
    assert chosen(first)["method"].startswith("random forest with")
    again = run("maplandcover", IMAGE=[scene], MODEL=first["OUTPUT_MODEL"])
    np.testing.assert_array_equal(
        make.values(again["UNCERTAINTY"]), make.values(first["UNCERTAINTY"])
    )


def test_the_plain_choice_wins_a_tie(run):
    result = run("maplandcover", IMAGE=[make.halves()], **labelled())
    assert [*chosen(result).values()] == ["random forest", "plain", 0.5, 1]
    assert band_names(result) == ["red", "nir", "ndvi"] and result["OVERALL_ACCURACY"] == 1


def test_choosing_does_not_inflate_the_score(run):
    """Each square has values of its own, and a class at random. The best of 72 tries is lucky."""
    reported, best = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        values = rng.random((3, 5, 6)).repeat(12, 1).repeat(12, 2) + rng.normal(
            0, 0.01, (3, 60, 72)
        )
        classes = rng.permutation(np.arange(30) % 2).tolist()
        rows = [
            (box(12 * (at % 6) + 4, 12 * (at // 6) + 4, 3, 3), c) for at, c in enumerate(classes)
        ]
        scene = make.raster(f"{seed}.tif", values.astype("f4"))
        result = run("maplandcover", IMAGE=[scene], **labelled(rows, f"{seed}.gpkg"))
        reported.append(result["MACRO_F1"])
        best.append(make.model_info(result["OUTPUT_MODEL"])["validation"]["choice"]["macro_f1"])
    assert np.mean(reported) < 0.56 and np.mean(best) > np.mean(reported) + 0.05


def test_tiles_layers_and_a_preview_give_the_map_of_the_whole(run):
    values, labels = make.values(make.halves()).astype("f4"), labelled() | {"METHOD": LINEAR}
    whole = run("maplandcover", IMAGE=[run.folder / "scene.tif"], **labels)
    east = make.raster("east.tif", values[::-1, :, 15:], ["nir", "red"], (X + 15, 1, 0, Y, 0, -1))
    west = make.raster("west.tif", values[:, :, :18], ["red", "nir"])
    apart = [
        make.raster(f"{name}.tif", band) for name, band in zip(("red", "nir"), values, strict=True)
    ]
    expected = make.values(whole["UNCERTAINTY"])
    for images in ([east, west], apart):
        result = run("maplandcover", IMAGE=images, **labels)
        assert sorted(band_names(result)) == ["ndvi", "nir", "red"]
        np.testing.assert_allclose(make.values(result["UNCERTAINTY"]), expected, atol=1e-4)
    preview = run(
        "maplandcover",
        IMAGE=[east, west],
        EXTENT=f"{X + 30},{X + 38},{Y - 30},{Y - 20} [{UTM}]",
        **labels,
    )
    np.testing.assert_allclose(
        make.values(preview["UNCERTAINTY"]), expected[:, 20:30, 30:38], atol=1e-4
    )
    corner = f"POLYGON (({X} {Y}, {X + 30.2} {Y}, {X} {Y - 30.2}, {X} {Y}))"
    clipped = run(
        "maplandcover", IMAGE=[west, east], BOUNDARY=make.vector("b.gpkg", [(corner, 1)]), **labels
    )
    assert np.isfinite(make.values(clipped["OUTPUT"])).sum() == 30 * 31 // 2


def ground(name, east, width=40, skip=lambda x, y: x < -1):
    x, y = (np.indices((2 * width, 80)).reshape(2, -1) + 0.5) / 2
    x, y = x[~skip(x, y)], y[~skip(x, y)]
    return make.cloud(name, X + east + x, Y - y, 0 * x + 100, intensity=(x % 7 * 100).astype(int))


def test_plots_far_apart_and_ground_that_the_lidar_missed(run):
    far = 40_000
    images = [make.halves(), make.halves("far.tif", transform=(X + far, 1, 0, Y - far, 0, -1))]
    result = run("maplandcover", IMAGE=images, **labelled(), METHOD=LINEAR)
    with make.opened(result["OUTPUT"]) as dataset:
        assert (dataset.ReadAsArray(far, far, 40, 40) == np.arange(40) // 20 + 1).all()
    assert Path(result["OUTPUT"]).stat().st_size < 1e6 and "largest of 2 plots" in page(result)
    sample = run("validationsample", INPUT=result["OUTPUT"], MARGIN=10)["OUTPUT"]
    assert set(make.point_pixels(sample)[0] // far) == {0, 1}
    result = run(
        "maplandcover",
        IMAGE=images,
        LIDAR=[ground("a.las", 0, 33)],
        **labelled(name="l.gpkg"),
        METHOD=LINEAR,
    )
    assert "1 of the 2 plots" in run.warnings and "beyond the LiDAR" in page(result)
    with make.opened(result["OUTPUT"]) as dataset:
        assert (dataset.ReadAsArray(30, 0, 10, 1) == [2] * 3 + [255] * 7).all()


def test_with_lidar_alone_water_is_mapped_and_the_labels_give_the_crs(run):
    x, y = (np.indices((160, 160)).reshape(2, -1) + 0.5) / 2
    dry = (np.abs(x - 40) > 10) | (np.abs(y - 40) > 25)
    cloud = make.cloud("a.las", X + x[dry], Y - y[dry], 0 * x[dry], crs=None)
    rows = [
        (box(col, row, 4, 4), name)
        for col, name in ((5, "land"), (38, "water"))
        for row in (20, 38, 55)
    ]
    first = run("maplandcover", LIDAR=[cloud], **labelled(rows))
    classes = make.values(first["OUTPUT"])[0]
    assert (
        classes.shape == (80, 80)
        and (classes[18:62, 33:47] == 2).all()
        and (classes[:, :28] == 1).all()
    )
    again = run("maplandcover", LIDAR=[cloud], MODEL=first["OUTPUT_MODEL"])["OUTPUT"]
    np.testing.assert_array_equal(make.values(again)[0], classes)
    assert (
        make.source(again).grid == make.source(first["OUTPUT"]).grid and make.source(again).grid.crs
    )


def test_a_dated_series_and_a_hyperspectral_image_are_summed_up(run):
    rng, east = np.random.default_rng(0), np.arange(40) >= 20
    dated = []
    for month in range(1, 13, 2):
        nir = 0.4 + 0.2 * np.sin(month * np.pi / 6) * east + rng.normal(0, 0.01, (40, 40))
        dated.append(
            make.raster(
                f"s_2024-{month:02d}-15.tif", np.array([0 * nir + 0.1, nir], "f4"), ["red", "nir"]
            )
        )
    cube = make.raster("cube.tif", rng.normal(1, 0.1, (35, 40, 40)).astype("f4"))
    first = run("maplandcover", IMAGE=[*dated, cube], **labelled(), METHOD=LINEAR)
    assert {"mnf1", "ndvi_amplitude", "nir_phase"} <= set(
        band_names(first)
    ) and "no cloud masks" in run.warnings
    assert (make.values(first["OUTPUT"]) == east + 1).mean() > 0.99
    again = run("maplandcover", IMAGE=[*dated, cube], MODEL=first["OUTPUT_MODEL"])
    np.testing.assert_array_equal(
        make.values(again["UNCERTAINTY"]), make.values(first["UNCERTAINTY"])
    )
    message = run.refusal("maplandcover", IMAGE=[*dated[:3], cube], MODEL=first["OUTPUT_MODEL"])
    assert "at least 5 dates" in message
    faint = make.raster("faint.tif", make.values(cube).astype("f4") / 1e4)
    assert "another scale" in run.refusal(
        "maplandcover", IMAGE=[*dated, faint], MODEL=first["OUTPUT_MODEL"]
    )


def test_images_that_could_be_misread(run):
    values, labels = make.values(make.halves()).astype("f4"), labelled() | {"METHOD": LINEAR}
    beside = {"transform": (X + 40, 1, 0, Y, 0, -1)}
    files = [("a_red", 0, {}), ("a_nir", 1, {}), ("b_nir", 1, beside), ("b_red", 0, beside)]
    images = [make.raster(f"{name}.tif", values[at], **place) for name, at, place in files]
    result = run("maplandcover", IMAGE=images, **labels)
    assert (make.values(result["OUTPUT"]) == np.arange(80) // 20 % 2 + 1).all()
    scene, bright = run.folder / "scene.tif", make.halves("bright.tif", scale=1e4, **beside)
    for way in (labels, {"MODEL": result["OUTPUT_MODEL"]}):
        assert "another scale" in run.refusal("maplandcover", IMAGE=[scene, bright], **way)
    twice = [scene, make.halves("later.tif"), make.halves("east.tif", **beside)]
    assert "Give every place the same" in run.refusal("maplandcover", IMAGE=twice, **labels)
    wide = make.raster("dem.tif", np.ones((60, 60), "f4"), transform=(X, 2, 0, Y, 0, -2))
    result = run("maplandcover", IMAGE=[wide, make.raster("chm.tif", values[0])], **labels)
    assert band_names(result) == ["dem", "chm"] and make.values(result["OUTPUT"]).shape == (
        1,
        40,
        40,
    )
    photo = (values[[0, 1, 0]] * 255).astype(np.uint8)
    photo[:, :, 36:] = photo[:, 9, 9] = 0
    mapped = make.values(
        run("maplandcover", IMAGE=[make.raster("photo.tif", photo)], **labels)["OUTPUT"]
    )
    assert (np.isnan(mapped) == (np.arange(40) >= 36)).all()


def test_ground_beside_a_slanting_survey_is_not_mapped(run):
    x, y = np.indices((160, 160)).reshape(2, -1) + 0.5
    flown = x + y < 160
    cloud = make.cloud("a.las", X + x[flown], Y - y[flown], 0 * x[flown])
    rows = [
        (box(col, row, 4, 4), name) for col, name in ((9, "a"), (90, "b")) for row in (2, 25, 50)
    ]
    result = run(
        "maplandcover",
        IMAGE=[make.halves(size=160)],
        LIDAR=[cloud],
        **labelled(rows),
        METHOD=LINEAR,
    )
    mapped, reach = (
        np.isfinite(make.values(result["OUTPUT"])[0]),
        np.add.outer(*[np.arange(160)] * 2),
    )
    assert mapped[reach < 158].all() and not mapped[reach > 164].any()


def test_every_problem_is_told_at_once(run):
    Path("cut.laz").write_bytes(b"LASF")
    elsewhere = make.vector("elsewhere.gpkg", [(box(500, 500, 4, 4), "dry")])
    message = run.refusal(
        "maplandcover",
        IMAGE=[make.halves()],
        LIDAR=[run.folder / "cut.laz"],
        LABELS=elsewhere,
        CLASS_FIELD="class",
        BOUNDARY=elsewhere,
    )
    for part in (
        "4 problems",
        "cut.laz",
        'No label of "elsewhere"',
        "only one class",
        "lies inside",
    ):
        assert part in message
    message = run.refusal("maplandcover")
    assert "nothing to map" in message and "neither is set" in message
    other = make.halves("other.tif", names=("a", "b"), transform=(X + 40, 1, 0, Y, 0, -1))
    assert "need the same bands" in run.refusal(
        "maplandcover", IMAGE=[make.halves(), other], **labelled()
    )


def test_a_model_from_a_train_tool_and_a_damaged_recipe(run):
    scene, labels = make.halves(), labelled()
    stack = run(
        "stack", INPUT=[scene, run("spectralindices", INPUT=scene, ONE_INDEX=True)["OUTPUT"]]
    )
    model = run("trainsvm", INPUT=[stack["OUTPUT"]], **labels)["OUTPUT"]
    expected = make.values(run("classify", INPUT=stack["OUTPUT"], MODEL=model)["OUTPUT"])
    assert (
        make.values(run("maplandcover", IMAGE=[scene], MODEL=model)["OUTPUT"]) == expected
    ).all()
    proto = onnx.load(run("maplandcover", IMAGE=[scene], **labels, METHOD=LINEAR)["OUTPUT_MODEL"])
    assert "another scale" in run.refusal(
        "maplandcover", IMAGE=[make.halves("x.tif", scale=1e4)], MODEL=model
    )
    info = json.loads(proto.metadata_props[0].value)
    info["recipe"]["indices"]["ndvi"] = "__import__('os').getcwd()"
    proto.metadata_props[0].value = json.dumps(info)
    onnx.save(proto, "bad.onnx")
    assert "recipe is damaged" in run.refusal(
        "maplandcover", IMAGE=[scene], MODEL=run.folder / "bad.onnx"
    )


def test_a_unet_carries_its_recipe_too(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDFUSE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    scene = make.halves()
    first = run("maplandcover", IMAGE=[scene], **labelled(), METHOD=5, MAX_MINUTES=0.05)
    assert "U-Net on 3 bands" in page(first)
    again = run("maplandcover", IMAGE=[scene], MODEL=first["OUTPUT_MODEL"])
    np.testing.assert_array_equal(
        make.values(again["UNCERTAINTY"]), make.values(first["UNCERTAINTY"])
    )


def test_smoothing_is_the_geometric_mean_of_the_graphs_probabilities(run):
    scene = make.raster(
        "s.tif", np.random.default_rng(0).normal(np.arange(40) >= 20, 1, (2, 40, 40)).astype("f4")
    )
    model = run("trainmaximumlikelihood", INPUT=[scene], **labelled())["OUTPUT"]
    run("classify", INPUT=scene, MODEL=model, PROBABILITIES="plain.tif")
    proto = onnx.load(model)
    proto.metadata_props[0].value = json.dumps(make.model_info(model) | {"smoothing": 3})
    onnx.save(proto, model)
    run("classify", INPUT=scene, MODEL=model, PROBABILITIES="smooth.tif")
    expected = np.exp(ndimage.uniform_filter(np.log(make.values("plain.tif")), (1, 3, 3)))[
        :, 1:-1, 1:-1
    ]
    assert make.values("smooth.tif")[:, 1:-1, 1:-1] == pytest.approx(
        expected / expected.sum(0), abs=1e-5
    )


def test_a_training_layer_is_ready_to_draw_in_and_is_never_replaced(run):
    scene = make.halves()
    path = run(
        "traininglayer", CLASSES=" Shrub, oak;shrub ,Prairie sèche", GRID=scene, OUTPUT="t.gpkg"
    )["OUTPUT"]
    layer = QgsVectorLayer(path)
    choices = layer.editorWidgetSetup(layer.fields().lookupField("class")).config()["map"]
    assert (
        choices == [{name: name} for name in ("oak", "Prairie sèche", "Shrub")]
        and layer.crs().authid() == UTM
    )
    layer.startEditing()
    for shape, name in make.halves_labels("Shrub", "oak"):
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        feature["class"] = name
        layer.addFeature(feature)
    result = run("maplandcover", IMAGE=[scene], LABELS=layer, METHOD=LINEAR)
    colours = {c.label(): c.symbol().color().name() for c in layer.renderer().categories()}
    assert all(c.colour == colours[c.name] for c in make.source(result["OUTPUT"]).legend.classes)
    assert "may hold labels" in run.refusal("traininglayer", CLASSES="a, b", OUTPUT="t.gpkg")
    assert "from 2 to" in run.refusal("traininglayer", CLASSES="a, A")


def test_montpellier(run, data):
    folder = data / "ign-montpellier"
    result = run(
        "maplandcover",
        **{
            "IMAGE": [folder / "ortho_rgbn.tif"],
            "LIDAR": [folder / "lidar.laz"],
            "RESOLUTION": 0.5,
        },
        **{"LABELS": folder / "split/train.gpkg", "REFERENCE": folder / "split/test.gpkg"},
        CLASS_FIELD="class",
    )
    assert result["MACRO_F1"] >= 0.92
