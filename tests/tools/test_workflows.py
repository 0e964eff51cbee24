"""The shipped workflows that follow a published method. The nine-band one is in `test_unet.py`."""

import re
from pathlib import Path

import numpy as np

from landfuse.tests import make
from landfuse.tests.make import box
from landfuse.tests.tools.test_waveform import survey


def accuracy(result):
    page = Path(result["report"]).read_text(encoding="utf-8")
    return float(re.search(r"is right at <b>([\d.]+)%", page)[1])


def labelled(training, reference, field="class"):
    return {
        "LABELS": training,
        "CLASS_FIELD": field,
        "REFERENCE": reference,
        "REFERENCE_FIELD": field,
    }


def halves():
    reference = [(box(12, 0, 4, 40), "dry"), (box(34, 0, 4, 40), "green")]
    return labelled(make.vector("a.gpkg", make.halves_labels()), make.vector("b.gpkg", reference))


def test_lidar_metrics_and_attribute_profiles(run, park):
    result = run(
        "Map from LiDAR metrics and attribute profiles",
        **{"IMAGE": park.image, "LIDAR": [park.lidar], "RESOLUTION": 2, "TREES": 50},
        **labelled(park.training, park.reference, "cover"),
    )
    assert accuracy(result) > 65
    assert "With all 135 bands" in Path(result["importance"]).read_text(encoding="utf-8")
    assert len(make.model_info(result["model"])["bands"]) < 135


def test_one_class_from_a_photograph(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDFUSE_HOME", str(tmp_path / "home"))
    result = run(
        "Map one class from a colour photograph with a U-Net",
        **{"IMAGE": make.halves(), "TARGET_CLASS": "green", "MAX_MINUTES": 0.05, **halves()},
    )
    settings = make.model_info(result["model"])["settings"]
    assert [settings[key] for key in ("network", "optimiser", "schedule")] == [
        "plain",
        "adam",
        "plateau",
    ]
    assert make.names(result["probabilities"]) == ["Not green", "green"]


def test_objects_from_a_series(run):
    rng, months = np.random.default_rng(0), range(1, 13)
    image = make.halves(names=("red", "nir"))
    waves = [
        0.5 + 0.2 * np.sin(m * np.pi / 6) * (np.arange(10) >= 5) + rng.normal(0, 0.01, (10, 10))
        for m in months
    ]
    series = make.raster(
        "ndvi.tif",
        np.array(waves, "f4"),
        [f"2024-{m:02d}-01" for m in months],
        (make.X, 4, 0, make.Y, 0, -4),
    )
    result = run(
        "Map objects from a time series and a fine image",
        IMAGE=image,
        SERIES=[series],
        SPACING=5,
        **halves(),
    )
    assert accuracy(result) > 95 and len(make.model_info(result["model"])["bands"]) == 20
    assert make.names(result["seasons"]) == ["red", "green", "blue"]


def test_hyperspectral_and_waveforms(run):
    """The image is only noise, so all that the map gets right comes from the waveforms."""
    image = make.raster("cube.tif", np.random.default_rng(0).normal(1, 0.1, (3, 6, 6)).astype("f4"))
    training, reference = (
        make.vector(
            f"{name}.gpkg",
            [
                (box(col, row, 3, 1), kind)
                for row in rows
                for col, kind in ((0, "open"), (3, "crown"))
            ],
        )
        for name, rows in (("a", (0, 1, 2, 5)), ("b", (3, 4)))
    )
    result = run(
        "Map from hyperspectral imagery and waveforms",
        **{
            "IMAGE": image,
            "LIDAR": [survey(run.folder / "a.las")],
            **labelled(training, reference),
        },
    )
    assert accuracy(result) == 100 and "McNemar" in Path(result["comparison"]).read_text(
        encoding="utf-8"
    )
