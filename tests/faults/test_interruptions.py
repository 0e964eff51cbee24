"""Whatever stops a tool, it leaves no partial output and spoils no earlier one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from qgis.PyQt.QtCore import Qt

from landfuse.core import engine
from landfuse.tests import jobs, make

# "Create training layer" never writes over a file.
OVERWRITING = [job for job in jobs.JOBS if job != "traininglayer"]
EVERY_TOOL = [*OVERWRITING, "samplepark", "checksetup"]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LANDFUSE_HOME", str(tmp_path_factory.mktemp("home")))


def over_an_earlier_output(job, scene, folder):
    """Return the tool's parameters, and the earlier file that it would replace."""
    folder.mkdir(exist_ok=True)
    if job in jobs.JOBS:
        earlier = folder / f"out.{jobs.JOBS[job][0]}"
        parameters = jobs.parameters(job, scene) | {"OUTPUT": str(earlier)}
    else:
        earlier = folder / ("synthetic_image.tif" if job == "samplepark" else "out.txt")
        parameters = {"OUTPUT": str(folder if job == "samplepark" else earlier)}
    earlier.write_text("earlier")
    return parameters, earlier


@pytest.mark.parametrize("job", EVERY_TOOL)
def test_cancel(run, scene, log, monkeypatch, job):
    monkeypatch.setattr(engine, "TILE", 8)
    parameters, earlier = over_an_earlier_output(job, scene, run.folder)
    log.progressChanged.connect(
        lambda done: done > 30 and log.cancel(), Qt.ConnectionType.DirectConnection
    )
    if job == "checksetup":  # it shows no progress until it ends
        threading.Timer(0.2, log.cancel).start()
    assert "Cancelled" in run.refusal(job.split()[0], log=log, **parameters)
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize("job", EVERY_TOOL)
def test_a_full_disk(run, scene, clean_result, job):
    resource = pytest.importorskip("resource")
    if job not in ("trainunet", "samplepark", "checksetup"):
        clean_result(job)  # so that its kernels are compiled and saved
    parameters, earlier = over_an_earlier_output(job, scene, run.folder)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        message = run.refusal(job.split()[0], **parameters)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "disk has room" in message and earlier.read_text() == "earlier"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_process_and_the_next_run(run, scene):
    prepared = {job: over_an_earlier_output(job, scene, run.folder / job) for job in EVERY_TOOL}
    work = json.dumps([(job.split()[0], parameters) for job, (parameters, _) in prepared.items()])
    command = [sys.executable, Path(__file__).with_name("killed.py"), work]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600)
    assert done.stdout.split() == [str(-signal.SIGKILL)] * len(EVERY_TOOL)
    for _, earlier in prepared.values():
        assert earlier.read_text() == "earlier"
        assert [path for path in earlier.parent.iterdir() if path.name[0] != "."] == [earlier]
    parameters, earlier = prepared["texture"]
    assert list(earlier.parent.glob(".landfuse*"))
    run("texture", **parameters)
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize("job", [job for job in OVERWRITING if jobs.JOBS[job][0] != "html"])
def test_an_output_that_is_an_input(run, scene, job):
    copy = shutil.copytree(scene, run.folder / "copy")
    path = copy / jobs.FILES[min(jobs.uses(job))]
    (link := run.folder / f"link.{jobs.JOBS[job][0]}").symlink_to(path)
    assert "one of the inputs" in run.refusal(
        job.split()[0], **jobs.parameters(job, copy), OUTPUT=link
    )


def test_sizes_that_cannot_be_meant_are_refused_before_starting(run, scene, monkeypatch):
    for job in ("stack", "lidartoraster", "waveformtoraster", "maplandcover"):
        message = run.refusal(job, **jobs.parameters(job, scene), RESOLUTION=0.001)
        assert "far too small" in message, job
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 1e7))
    large = make.raster(
        "a.tif", jobs.image_values(), ["red", "nir"], (make.X, 900, 0, make.Y, 0, -900)
    )
    for job in ("stack", "maplandcover"):
        parameters = jobs.parameters(job, scene, image=large) | {"RESOLUTION": 5}
        assert "0.0 GB free" in run.refusal(job, **parameters), job


def test_a_large_map_gets_overviews_of_its_own_classes(run, monkeypatch):
    monkeypatch.setattr(engine, "TILE", 384)
    codes = np.random.default_rng(0).integers(1, 4, (9, 130)).repeat(33, 0).repeat(33, 1)
    result = run("cleanmap", INPUT=make.class_map("a.tif", codes, {1: "a"}), RADIUS=0)
    with make.opened(result["OUTPUT"]) as dataset:
        band = dataset.GetRasterBand(1)
        assert band.GetOverviewCount() == 2
        for level, step in enumerate((4, 16)):
            np.testing.assert_array_equal(
                band.GetOverview(level).ReadAsArray(), codes[::step, ::step]
            )
