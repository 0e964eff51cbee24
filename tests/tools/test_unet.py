"""Train U-Net through the real training process, and Classify with what it saves."""

import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
from osgeo import gdal
from scipy import ndimage

from landfuse.core import engine
from landfuse.tests import make
from landfuse.tests.make import X, Y, box

COMPACT, PLAIN = 2, 3
SMALL = {"NETWORK": COMPACT, "CHIP": 32, "EPOCHS": 3, "EPOCH_STEPS": 40}
BRIEF = SMALL | {"EPOCHS": 1, "EPOCH_STEPS": 3}


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LANDFUSE_HOME", str(folder))
    # With more, how many are used depends on the other tests, and with that the last digits.
    monkeypatch.setenv("LANDFUSE_THREADS", "1")
    return folder


def textured(name="scene", seed=0, shape=(150, 190), pixel=1, codes=(1, 2, 3)):
    """Stripes across, stripes down, and a bright class with no height: a pixel alone tells only one."""
    rng = np.random.default_rng(seed)
    cover = ndimage.gaussian_filter(rng.normal(size=(3, *shape)), (0, 12, 12)).argmax(axis=0)
    row, col = np.indices(shape)
    red = np.choose(cover, [row // 2 % 2, col // 2 % 2, 2]) * 0.2 + rng.normal(0.1, 0.02, shape)
    values = np.array([red, np.where(cover == 2, np.nan, rng.random(shape))], np.float32)
    transform = (X, pixel, 0, Y, 0, -pixel)
    scene = make.raster(f"{name}.tif", values, ["red", "height"], transform)
    truth = np.array(codes, np.uint8)[cover]
    return {
        "INPUT": [scene],
        "LABEL_RASTERS": [make.raster(f"{name}_labels.tif", truth, (), transform)],
    }, truth


def workers():
    return [child for child in psutil.Process().children() if "unet" in " ".join(child.cmdline())]


def probabilities(run, scene, model, **more):
    result = run("classify", INPUT=scene, MODEL=model, PROBABILITIES="TEMPORARY_OUTPUT", **more)
    return make.values(result["PROBABILITIES"])


def test_it_learns_texture_and_reports_on_it(run):
    inputs, _ = textured()
    result = run("trainunet", **inputs, **SMALL | {"EPOCH_STEPS": 120, "AUGMENT": [1]})
    assert result["OVERALL_ACCURACY"] > 0.85
    assert sum("left." in line and "loss" in line and "IoU" in line for line in run.log.infos) == 3
    unseen, truth = textured("unseen", seed=1)
    mapped = run("classify", INPUT=unseen["INPUT"][0], MODEL=result["OUTPUT"])["OUTPUT"]
    assert (make.values(mapped)[0] == truth).mean() > 0.85
    assert "Classifying on the CPU." in run.log.infos
    page = Path(result["REPORT"]).read_text(encoding="utf-8")
    assert page.count("<polyline") == 2 and 'alt="Prediction"' in page
    assert "torch" not in sys.modules
    keys = {
        entry.key: json.loads(entry.value) for entry in onnx.load(result["OUTPUT"]).metadata_props
    }
    assert (keys["model_type"], keys["resolution"], keys["class_names"]["2"]) == (
        "Segmentor",
        100,
        "3",
    )


@pytest.mark.parametrize(
    "network",
    [{}, {"NETWORK": 0}, {"NETWORK": PLAIN, "DEPTH": 3, "BATCH_NORM": False}],
    ids=["compact", "resnet", "plain"],
)
def test_tiles_give_what_one_pass_of_plain_onnx_runtime_gives(run, monkeypatch, network):
    """Training itself has refused to save unless ONNX Runtime agreed with torch."""
    model = run("trainunet", **textured()[0], **BRIEF | {"EPOCH_STEPS": 15} | network)["OUTPUT"]
    onnx.checker.check_model(model, full_check=True)
    (scene,) = textured("large", 1, (400, 448))[0]["INPUT"]
    image = make.values(scene).astype(np.float32)[None]
    whole = onnxruntime.InferenceSession(model).run(None, {"bands": image})[0][0]
    monkeypatch.setattr(engine, "TILE", 35)
    np.testing.assert_allclose(probabilities(run, scene, model), whole, atol=2e-5)
    (odd,) = textured("odd", 2, (45, 70))[0]["INPUT"]
    tiled = probabilities(run, odd, model, FLIPS=True)
    monkeypatch.setattr(engine, "TILE", 512)
    np.testing.assert_allclose(tiled, probabilities(run, odd, model, FLIPS=True), atol=2e-5)
    mirrored = make.raster("mirrored.tif", image[0, :, :, ::-1], ["red", "height"])
    both = [probabilities(run, one, model, FLIPS=True) for one in (scene, mirrored)]
    np.testing.assert_allclose(both[0], both[1][..., ::-1], atol=2e-5)


def test_one_class_against_the_rest_with_a_threshold(run):
    inputs, truth = textured()
    model = run("trainunet", **inputs, **SMALL, TARGET_CLASS="3")["OUTPUT"]
    assert [(c["code"], c["name"]) for c in make.model_info(model)["classes"]] == [
        (0, "Not 3"),
        (3, "3"),
    ]
    heat = probabilities(run, inputs["INPUT"][0], model)[1]
    for threshold in (0.2, 0.8):
        mapped = run("classify", INPUT=inputs["INPUT"][0], MODEL=model, THRESHOLD=threshold)[
            "OUTPUT"
        ]
        clear = np.abs(heat - threshold) > 1e-5
        np.testing.assert_array_equal(
            (make.values(mapped)[0] == 3)[clear], (heat > threshold)[clear]
        )
    report = run("accuracyreport", INPUT=mapped, REFERENCE_RASTER=inputs["LABEL_RASTERS"][0])
    assert report["OVERALL_ACCURACY"] == pytest.approx(
        ((heat > 0.8) == (truth == 3)).mean(), abs=1e-3
    )
    assert report["OVERALL_ACCURACY"] > 0.9


def test_rescaling_leaves_the_map_on_the_rasters_grid_and_another_pixel_size_is_resampled(run):
    inputs, _ = textured()
    model = run("trainunet", **inputs, **BRIEF, RESCALE=2.5)["OUTPUT"]
    assert make.model_info(model)["pixel_size"] == [2.5, 2.5]
    (fine,) = textured("fine", pixel=0.5)[0]["INPUT"]
    assert probabilities(run, fine, model).shape == (3, 150, 190)
    assert "resampled to that from 0.5 m" in "".join(run.log.infos)


def test_the_papers_settings_can_be_reached(run):
    first = {
        "OPTIMISER": 2,
        "LEARNING_RATE": 0.05,
        "WEIGHT_DECAY": 1e-4,
        "SCHEDULE": 1,
        "BATCH": 16,
    }
    first |= {
        "DROPOUT": 0.5,
        "AUGMENT": [1, 3, 4],
        "MAX_ROTATION": 10,
        "MAX_SCALE": 0.2,
        "CHIP": 128,
    }
    second = {"OPTIMISER": 1, "LEARNING_RATE": 1e-5, "SCHEDULE": 2, "PATIENCE": 10, "DROPOUT": 0.05}
    second |= {"AUGMENT": [1, 3, 5, 7, 8, 9], "TARGET_CLASS": "1"}
    inputs, _ = textured()
    found = [
        make.model_info(
            run("trainunet", **inputs, **BRIEF | {"NETWORK": PLAIN, "LOSS": 1} | paper)["OUTPUT"]
        )["settings"]
        for paper in (first, second)
    ]
    assert [(s["optimiser"], s["schedule"], s["learning_rate"], s["augment"]) for s in found] == [
        ("sgd", "step", 0.05, "flip, rotate, scale"),
        ("adam", "plateau", 1e-5, "flip, rotate, brightness, shear, skew, elastic"),
    ]


def test_an_earlier_model_is_trained_further_with_other_classes(run):
    inputs, truth = textured()
    earlier = run("trainunet", **inputs, **SMALL | {"EPOCH_STEPS": 120, "AUGMENT": [1]})["OUTPUT"]
    # Class 1 has a new code, and so is new. Classes 2 and 3 move to other places in the output.
    renamed, truth = textured("renamed", codes=(9, 2, 3))
    untouched = {"CHIP": 32, "EPOCHS": 1, "EPOCH_STEPS": 1, "LEARNING_RATE": 1e-9}
    later = run("trainunet", **renamed, **untouched, START_MODEL=earlier)["OUTPUT"]
    settings = [make.model_info(model)["settings"] for model in (earlier, later)]
    assert [(s["network"], s["optimiser"]) for s in settings] == [
        ("compact", "muon"),
        ("compact", "adamw"),
    ]
    mapped = make.values(run("classify", INPUT=inputs["INPUT"][0], MODEL=later)["OUTPUT"])[0]
    assert (mapped == truth)[truth != 9].mean() > 0.8
    forest = run("trainrandomforest", **inputs, TREES=2)["OUTPUT"]
    assert "not a U-Net" in run.refusal("trainunet", **inputs, START_MODEL=forest)


def on_epoch(log, number, action):
    say = log.pushInfo
    log.pushInfo = lambda text: (say(text), text.startswith(f"Epoch {number}:") and action())[0]
    return log


def test_cancel_leaves_nothing_and_a_rerun_resumes_to_the_same_model(run, log, home):
    job = textured()[0] | SMALL | {"DROPOUT": 0.1, "OUTPUT": "model.onnx"}
    assert "Cancelled" in run.refusal("trainunet", log=on_epoch(log, 1, log.cancel), **job)
    assert not workers()
    (checkpoint,) = home.glob("checkpoints/*.npz")
    with np.load(checkpoint, allow_pickle=False) as stored:
        assert all(stored[name].dtype != object for name in stored.files)
    resumed = onnx.load(run("trainunet", **job)["OUTPUT"]).graph
    assert any(line.startswith("Resuming") for line in run.log.infos) and not checkpoint.exists()
    assert resumed == onnx.load(run("trainunet", **job)["OUTPUT"]).graph
    assert not any(line.startswith("Resuming") for line in run.log.infos)


def test_a_killed_process_is_reported_and_the_earlier_model_stays(run, log):
    Path("model.onnx").write_text("earlier")
    killing = on_epoch(log, 1, lambda: workers()[0].kill())
    message = run.refusal(
        "trainunet", log=killing, **textured()[0], **SMALL | {"EPOCHS": 99}, OUTPUT="model.onnx"
    )
    assert "it was killed" in message and "resume" in message
    assert Path("model.onnx").read_text() == "earlier" and not workers()


def test_a_loss_that_is_no_number_is_reported(run):
    wild = {
        "NETWORK": PLAIN,
        "BATCH_NORM": False,
        "OPTIMISER": 2,
        "SCHEDULE": 3,
        "LEARNING_RATE": 1e6,
    }
    assert "Lower the learning rate" in run.refusal("trainunet", **textured()[0], **SMALL | wild)
    assert not workers()


def test_missing_torch_is_reported(run, monkeypatch):
    inputs, _ = textured()
    assert "it has no torch, timm" in run.refusal("trainunet", **inputs, PYTHON=sys.executable)
    assert "cannot be started" in run.refusal("trainunet", **inputs, PYTHON=inputs["INPUT"][0])
    assert not workers()


def test_an_absent_gpu_is_refused(run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    inputs, _ = textured()
    assert "finds no such GPU" in run.refusal("trainunet", **inputs, **BRIEF, DEVICE=2)
    model = run("trainunet", **inputs, **BRIEF)["OUTPUT"]
    assert "cannot use one" in run.refusal(
        "classify", INPUT=inputs["INPUT"][0], MODEL=model, DEVICE=2
    )
    # QGIS keeps a failed run's exception. A file left open by it crashes QGIS on leaving.
    gc.collect()
    datasets = [item for item in gc.get_objects() if type(item) is gdal.Dataset]
    held = [item.GetDescription() for item in datasets if item.this is not None]  # None once closed
    assert not [name for name in held if Path(name).name == "scene.tif"]


def test_the_process_ends_when_qgis_dies(run, home):
    inputs, _ = textured()
    words = [
        f"INPUT={inputs['INPUT'][0]}",
        f"LABEL_RASTERS={inputs['LABEL_RASTERS'][0]}",
        "OUTPUT=m.onnx",
    ]
    words += [
        f"{name}={value}" for name, value in (SMALL | {"EPOCHS": 999, "PATIENCE": 999}).items()
    ]
    command = ["qgis_process", "run", "landfuse:trainunet", "--", *words]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(home)}
    ) as parent:
        while not list(home.glob("checkpoints/*.npz")):
            assert parent.poll() is None
            time.sleep(0.1)
        family = psutil.Process(parent.pid).children(recursive=True)
        (worker,) = [child for child in family if "run_module" in " ".join(child.cmdline())]
        worker.parent().kill()
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert sum(worker.cpu_times()[:2]) < 60
        time.sleep(0.1)
    assert not Path("m.onnx").exists()


def test_encoder_weights_come_from_a_folder_or_else_it_says_so(run, monkeypatch, home):
    job = textured()[0] | BRIEF | {"NETWORK": 0}
    assert "model.safetensors" in run.refusal("trainunet", **job, WEIGHTS=home)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(home))
    assert make.model_info(run("trainunet", **job)["OUTPUT"])["settings"]["network"] == "compact"
    assert "from scratch" in run.warnings
    save = (
        "import sys, timm, safetensors.torch as s; weights = timm.create_model('resnet18').state_dict();"
        "weights['layer2.0.conv1.weight'].fill_(0.125); s.save_file(weights, sys.argv[1])"
    )
    subprocess.run(
        [os.environ["LANDFUSE_TORCH_PYTHON"], "-I", "-c", save, home / "model.safetensors"],
        check=True,
    )
    graph = onnx.load(run("trainunet", **job, WEIGHTS=home, LEARNING_RATE=1e-9)["OUTPUT"]).graph
    (tensor,) = [t for t in graph.initializer if t.name == "encoder.layer2.0.conv1.weight"]
    assert onnx.numpy_helper.to_array(tensor) == pytest.approx(0.125)


def test_held_out_polygons_are_never_trained_on(run):
    """Each polygon has its own colour and a random class, which a network can only learn by heart."""
    rng = np.random.default_rng(0)
    values = np.kron(rng.random((4, 12, 12)), np.ones((16, 16))).astype(np.float32)
    codes = rng.permutation(np.arange(144) % 2).reshape(12, 12)
    rows = [(box(16 * c + 1, 16 * r + 1, 14, 14), int(v)) for (r, c), v in np.ndenumerate(codes)]
    scene, labels = make.raster("scene.tif", values), make.vector("labels.gpkg", rows)
    settings = SMALL | {"EPOCHS": 1, "EPOCH_STEPS": 700, "AUGMENT": [0]}
    result = run("trainunet", INPUT=[scene], LABELS=labels, CLASS_FIELD="class", **settings)
    mapped = run("classify", INPUT=scene, MODEL=result["OUTPUT"])["OUTPUT"]
    assert (
        run("accuracyreport", INPUT=mapped, REFERENCE=labels, CLASS_FIELD="class")[
            "OVERALL_ACCURACY"
        ]
        > 0.8
    )
    assert result["OVERALL_ACCURACY"] < 0.7


def test_the_nine_band_workflow_on_the_sample_park(run, park):
    result = run(
        "Map from imagery and LiDAR with a U-Net",
        **{
            "IMAGE": park.image,
            "LIDAR": [park.lidar],
            "LABELS": park.training,
            "CLASS_FIELD": "cover",
        },
        **{"REFERENCE": park.reference, "REFERENCE_FIELD": "cover", "MAX_MINUTES": 0.6},
    )
    info = make.model_info(result["model"])
    assert (info["method"], len(info["bands"])) == ("U-Net", 9)
    assert make.values(result["map"]).shape == (1, 720, 960)
    # How far it gets in the time depends on the machine. Any training at all beats the baseline.
    scores = run(
        "accuracyreport", INPUT=result["map"], REFERENCE=park.reference, CLASS_FIELD="cover"
    )
    assert scores["KAPPA"] > 0.3


def test_further_training_sees_values_beyond_the_earlier_range(run):
    inputs, _ = textured()
    earlier = run("trainunet", **inputs, **BRIEF)["OUTPUT"]
    taller = make.values(inputs["INPUT"][0]).astype(np.float32) * np.float32([1, 20])[:, None, None]
    inputs["INPUT"] = [make.raster("taller.tif", taller, ["red", "height"])]
    later = run("trainunet", **inputs, **BRIEF, START_MODEL=earlier)["OUTPUT"]
    before, after = (make.model_info(model)["network"]["scaling"] for model in (earlier, later))
    assert after["mean"] == before["mean"] and before["high"][1] < 3 < 20 < after["high"][1]


def test_labels_that_vanish_on_rescaling_are_refused(run):
    labels = make.vector("labels.gpkg", [(make.point(4, 4), "a"), (make.point(5, 5), "b")])
    job = {"INPUT": [make.halves()], "LABELS": labels, "CLASS_FIELD": "class", "RESCALE": 4}
    assert "no pixel is left to learn a and b" in run.refusal("trainunet", **job, **BRIEF)


@pytest.mark.parametrize("names", [("red", "green", "blue"), ("red", "nir", "height")])
def test_only_on_a_photograph_the_first_stage_stays_as_imagenet_has_it(run, names):
    inputs, truth = textured()
    inputs["INPUT"] = [
        make.raster("three.tif", np.array([truth, truth % 2, truth // 2], "f4"), names)
    ]
    weights = []
    for steps in (2, 4):
        settings = {"NETWORK": 0, "DEVICE": 1, "EPOCHS": 1, "EPOCH_STEPS": steps}
        model = run("trainunet", **inputs, **settings)["OUTPUT"]
        weights.append({t.name: t.raw_data for t in onnx.load(model).graph.initializer})
    assert make.model_info(model)["settings"]["chip"] == 64
    same = {name for name in weights[0] if weights[0][name] == weights[1][name]}
    kept = {"encoder.layer1.0.conv1.weight", "encoder.layer2.0.bn1.running_mean"}
    assert same & kept == (kept if "blue" in names else set())
    assert "encoder.layer2.0.conv1.weight" not in same
