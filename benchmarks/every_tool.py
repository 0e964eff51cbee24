"""Every tool, as the dialog runs it, as a step of a workflow, and through a fresh `qgis_process`."""

import tempfile
from functools import partial
from typing import Any

from . import sizes
from .timing import Bench, as_workflow, command, peak_memory, process_words, seconds, table, tool


def jobs(given: sizes.Inputs) -> dict[str, dict[str, Any]]:
    raster, page, layer, model = (
        {"OUTPUT": given / f"out.{e}"} for e in ("tif", "html", "gpkg", "onnx")
    )
    labels = {"LABELS": given.labels, "CLASS_FIELD": "cover"}
    labelled, class_map = {"INPUT": [given.stack], **labels}, given / "map.tif"
    checked = {"INPUT": class_map, "REFERENCE": given.labels, "CLASS_FIELD": "cover"}
    return {
        "maplandcover": {"IMAGE": [given.image], "LIDAR": [given.cloud], **labels, **raster}
        | {"UNCERTAINTY": given / "doubt.tif", "REPORT": given / "out.html"},
        "lidartoraster": {"INPUT": [given.cloud], "GRID": given.image, **raster},
        "classifyground": {"INPUT": given.cloud, "OUTPUT": given / "out.laz"},
        "waveformtoraster": {"INPUT": [given / "waves.las"], "RESOLUTION": 1, **raster},
        "spectralindices": {"INPUT": given.image, "ONE_INDEX": True, **raster},
        "stack": {"INPUT": [given.image, given / "segments.tif"], **raster},
        "focalstatistics": {"INPUT": given.image, "BANDS": "nir", **raster},
        "texture": {"INPUT": given.image, **raster},
        "attributeprofiles": {"INPUT": given.image, "BANDS": "nir", **raster},
        "segment": {"INPUT": given.image, **raster},
        "segmentstatistics": {"INPUT": given.image, "SEGMENTS": given / "segments.tif", **raster},
        "reducedimensions": {"INPUT": given.stack, "COMPONENTS": 3, **raster},
        "harmonics": {"INPUT": [given / "series.vrt"], **raster},
        "trainrandomforest": labelled | model,
        "trainsvm": labelled | model,
        "trainmaximumlikelihood": labelled | model,
        "trainunet": labelled | model | {"EPOCHS": 1, "EPOCH_STEPS": 20, "NETWORK": 2},
        "classify": {"INPUT": given.stack, "MODEL": given / "model.onnx", **raster},
        "classify with a U-Net": {"INPUT": given.stack, "MODEL": model["OUTPUT"], **raster},
        "cleanmap": {"INPUT": class_map, **raster},
        "validationsample": {"INPUT": class_map, "OUTPUT": given / "sample.gpkg"},
        "accuracyreport": checked | page,
        "comparemaps": checked | page | {"OTHER": given / "other.tif"},
        "landcoverchange": {"BEFORE": given / "other.tif", "AFTER": class_map, **raster}
        | {"REPORT": given / "out.html"},
        "suggestlabels": labelled | layer | {"SUSPECTS": given / "suspects.gpkg"},
        "comparefeatures": labelled | page,
        "featureimportance": labelled | page,
    }


def small(bench: Bench) -> None:
    start = seconds(lambda: command("qgis_process", "help", "landfuse:stack"))
    table("Seconds on the sample park", "Dialog", "Workflow", "qgis_process")
    given = sizes.small(bench)
    for title, parameters in {"samplepark": {"OUTPUT": given / "park"}, **jobs(given)}.items():
        name = title.split()[0]
        inside, step = (seconds(partial(way, name, **parameters), 3) for way in (tool, as_workflow))
        fresh = seconds(partial(command, *process_words(name, parameters)), 3) - start
        print(f"| {title} | {inside:.1f} | {step:.1f} | {fresh:.1f} |", flush=True)


def large(bench: Bench) -> None:
    start = seconds(lambda: command("qgis_process", "help", "landfuse:stack"))
    table("Seconds on 48.6 Mpx or 65.7 M points", "Workflow", "qgis_process", "Peak GB")
    for title, parameters in jobs(sizes.large(bench)).items():
        name = title.split()[0]
        took, peak = peak_memory(*process_words(name, parameters))
        step = seconds(partial(as_workflow, name, **parameters), 0)
        print(f"| {title} | {step:.1f} | {took - start:.1f} | {peak / 1e9:.2f} |", flush=True)


def start_up(_: Bench) -> None:
    script = (
        "import time, qgis.core; app = qgis.core.QgsApplication([], False); app.initQgis()\n"
        "start = time.perf_counter(); import landfuse; landfuse.classFactory(None).initProcessing()\n"
        "print(time.perf_counter() - start, flush=True); import os; os._exit(0)"
    )
    with tempfile.TemporaryDirectory() as cache:  # of bytecode, which QGIS keeps too
        python = ["env", "PYTHONDONTWRITEBYTECODE=", f"PYTHONPYCACHEPREFIX={cache}", "python", "-c"]
        took = min(float(command(*python, script)) for _ in range(5))
    print(f"\nThe plugin adds {took:.3f} s to the start of QGIS.", flush=True)


def first_run(bench: Bench) -> None:
    """With no compiled kernel, then after the compiling that set-up does, then once more."""
    words = process_words("maplandcover", jobs(sizes.small(bench))["maplandcover"])
    warm_up = "from landfuse.models.warm_up import warm_up; warm_up()"
    times = []
    for prepare in (["true"], ["python", "-c", warm_up]):
        with tempfile.TemporaryDirectory() as cache:
            cold = ["env", f"NUMBA_CACHE_DIR={cache}"]
            command(*cold, *prepare)
            times.append(seconds(partial(command, *cold, *words), 0))
    table("Map land cover on the sample park", "Nothing compiled", "After set-up", "Later")
    times.append(seconds(partial(command, *words), 0))
    print(f"| Seconds, with the start of QGIS | {' | '.join(f'{took:.0f}' for took in times)} |")
