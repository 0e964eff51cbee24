"""Every kind of awkward or broken input, given to every tool that takes that kind of input.

An awkward one must give what the clean one gives. A broken one must be refused, with its cause.
"""

import json
import shutil
from pathlib import Path

import laspy
import numpy as np
import onnx
import pytest
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsRasterLayer,
    QgsVectorLayer,
)

from landfuse.algorithms import TOOLS
from landfuse.tests import jobs, make
from landfuse.tests.make import UTM, X, Y, box

SAME = None
NAMES = ["red", "nir"]


def translated(**options):
    def change(clean, path):
        with gdal.ExceptionMgr():
            gdal.Translate(str(path), str(clean), **options).Close()

    return change


def cut_short(clean, path):
    path.write_bytes(clean.read_bytes()[: clean.stat().st_size * 2 // 3])


def not_a_file_of_its_kind(_, path):
    path.write_text("x,y,class\n1,2,forest\n" * 40)


def filled_with(value, nodata=None):
    return lambda _, path: make.raster(
        path, np.nan_to_num(jobs.image_values(), nan=value), NAMES, nodata=nodata
    )


def scaled_counts(_, path):
    def declare(band):
        band.SetScale(1 / 1024), band.SetOffset(-1000 / 1024)

    counts = np.nan_to_num(jobs.image_values() * 1024 + 1000).astype(np.uint16)
    make.raster(path, counts, NAMES, nodata=0, edit=declare)


def with_alpha(_, path):
    def tag(band):
        if band.GetBand() == 3:
            band.SetColorInterpretation(gdal.GCI_AlphaBand)

    values = jobs.image_values()
    shown = np.where(np.isnan(values[:1]), 0, 255).astype("f4")
    make.raster(path, np.vstack([np.nan_to_num(values), shown]), [*NAMES, ""], edit=tag)


def crs_only_on_the_layer(clean, path):
    translated(outputSRS="EPSG:32633")(clean, path)
    layer = QgsRasterLayer(str(path), path.stem)
    layer.setCrs(QgsCoordinateReferenceSystem(UTM))
    return layer


def web_map(*_):
    return QgsRasterLayer("type=xyz&url=file:///nowhere/{z}/{x}/{y}.png", "basemap", "wms")


def rows(change):
    return lambda _, path: make.vector(path, change(make.halves_labels()))


def vector_translated(**options):
    def change(clean, path):
        with gdal.ExceptionMgr():
            gdal.VectorTranslate(str(path), str(clean), **options).Close()

    return change


def unsaved_and_filtered(*_):
    layer = QgsVectorLayer(f"Polygon?crs={UTM}&field=class:string", "labels", "memory")
    features = []
    for shape, name in [(box(12, 0, 20, 9), "hidden"), *make.halves_labels()]:
        features.append(feature := QgsFeature(layer.fields()))
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        feature["class"] = name
    layer.dataProvider().addFeatures(features[:-1])
    layer.setSubsetString("class != 'hidden'")
    layer.startEditing()
    layer.addFeature(features[-1])
    return layer


def id_field(_, path):
    make.vector(path, [(make.point(at, at), at) for at in range(3, 39)])


def cloud(crs=UTM, more=(), **options):
    def change(_, path):
        x, y, z, fields = jobs.points()
        for east, up, kind in more:
            x, y, z = np.r_[x, X + east], np.r_[y, Y - 9.1], np.r_[z, up]
            fields = {
                "classification": np.r_[fields["classification"], kind],
                "intensity": np.r_[fields["intensity"], 9],
            }
        feet = 1 / 0.3048 if options else 1
        make.cloud(path, x, y, z * feet, crs, **options, **fields)

    return change


def wrong_bounds(clean, path):
    content = bytearray(clean.read_bytes())
    content[179:227] = bytes(48)
    path.write_bytes(content)


def with_extra_bytes(clean, path):
    points = laspy.read(clean)
    points.add_extra_dim(laspy.ExtraBytesParams("echo width", "f4"))
    points.write(path)


def newer_model(clean, path):
    proto = onnx.load(clean)
    proto.metadata_props[0].value = json.dumps(make.model_info(clean) | {"format_version": 99})
    onnx.save(proto, path)


RASTERS = ("image", "series", "map", "other")
PLACED = {"stack", "segmentstatistics", "lidartoraster", "waveformtoraster", "maplandcover"}
TRAINERS = {job for job in jobs.JOBS if "LABELS" in jobs.JOBS[job][1]}
BY_MODEL = {job for job in jobs.JOBS if "model" in jobs.uses(job)}
# Name: the kinds of file, how one is changed, what is expected, and the tools if not all.
CASES = {
    "cut short": (("image", "series", "cloud", "waves", "model"), cut_short, "cannot be"),
    "another format": (
        (*RASTERS, "labels", "cloud", "waves", "model"),
        not_a_file_of_its_kind,
        "cannot be|Could not load",
    ),
    "missing": (
        (*RASTERS, "labels", "cloud", "waves", "model"),
        lambda *_: None,
        "no file|cannot be opened|not found|Could not load",
    ),
    "a web map": (RASTERS, web_map, "web map"),
    "elsewhere": (
        ("image",),
        translated(outputBounds=[0, 40, 40, 0]),
        "overlap|No label",
        PLACED | TRAINERS,
    ),
    "tiled and packed": (RASTERS, translated(creationOptions=["TILED=YES", "COMPRESS=LZW"]), SAME),
    "a CRS only on the layer": (RASTERS, crs_only_on_the_layer, SAME),
    "undeclared infinity": (("image",), filled_with(np.inf), SAME),
    "no data of -9.2e18": (("image",), filled_with(-9.2e18, -9.2e18), SAME),
    "scale and offset": (("image",), scaled_counts, SAME),
    "an alpha band": (("image",), with_alpha, SAME),
    "an image as the map": (("map",), lambda _, path: make.halves(path), "2 bands|one band"),
    "bands in another order": (("image",), translated(bandList=[2, 1]), SAME, BY_MODEL),
    "a band missing": (("image",), translated(bandList=[1]), '"nir"', BY_MODEL),
    "another scale": (
        ("image",),
        lambda _, path: make.halves(path, scale=1e4),
        "another scale",
        BY_MODEL,
    ),
    "a newer format": (("model",), newer_model, "newer Landfuse"),
    "case and spaces": (("labels",), rows(lambda r: [(r[0][0], " DRY\u00a0"), *r[1:]]), SAME),
    "no class": (("labels",), rows(lambda r: [*r, (box(12, 0, 9, 9), None), (None, "dry")]), SAME),
    "another CRS": (("labels",), vector_translated(dstSRS="EPSG:4326"), SAME),
    "multi-parts with Z": (("labels",), vector_translated(geometryType="MULTIPOLYGON25D"), SAME),
    "unsaved and filtered": (("labels",), unsaved_and_filtered, SAME),
    "one class": (("labels",), rows(lambda r: r[:3]), "only one class", TRAINERS),
    "off the image": (
        ("labels",),
        rows(lambda r: [(box(90, 0, 4, 4), "dry"), (box(99, 0, 4, 4), "green")]),
        "No label",
    ),
    "an id field": (("labels",), id_field, "looks like an id"),
    "heights in feet": (("cloud",), cloud(keys={1024: 1, 3072: 32631, 4099: 9002}), SAME),
    "no CRS": (("cloud",), cloud(crs=None), SAME),
    "a false CRS": (("cloud",), cloud(crs="EPSG:2154"), SAME),
    "noise and strays": (
        ("cloud",),
        cloud(more=[(5.1, 130, 7), (9.1, 50, 1), (15.1, 400, 1)]),
        SAME,
    ),
    "wrong header bounds": (("cloud",), wrong_bounds, SAME),
    "extra bytes": (("cloud",), with_extra_bytes, SAME),
    "no waveform packets": (("waves",), shutil.copyfile, ".wdp"),
}
TRIALS = [
    pytest.param(job, kind, change, expected, id=f"{job}: {kind}, {name}")
    for job in jobs.JOBS
    for name, (kinds, change, expected, *only) in CASES.items()
    for kind in kinds
    if kind in jobs.uses(job) and (not only or job in only[0])
    # A U-Net reads its inputs as the other trainers do, and takes seconds to train.
    if expected or job != "trainunet"
]


def test_every_tool_that_reads_a_file_has_a_job():
    assert {tool.ID for tool in TOOLS} - set(jobs.JOBS) == {"checksetup", "samplepark"}


@pytest.mark.parametrize(("job", "kind", "change", "expected"), TRIALS)
def test_input(run, scene, clean_result, job, kind, change, expected):
    path = run.folder / "Parc d’été 公园" / jobs.FILES[kind]
    path.parent.mkdir()
    layer = change(scene / jobs.FILES[kind], path)
    given = layer if isinstance(layer, QgsRasterLayer | QgsVectorLayer) else path
    parameters = jobs.parameters(job, scene, **{kind: given})
    if expected is SAME:
        jobs.assert_same(
            jobs.content(run(job.split()[0], **parameters)["OUTPUT"]), clean_result(job)
        )
    else:
        message = run.refusal(job.split()[0], **parameters)
        assert any(part in message for part in expected.split("|")), message


@pytest.mark.parametrize("job", [job for job in jobs.JOBS if jobs.JOBS[job][0] == "html"])
def test_a_class_name_stays_text(run, scene, job):
    script = "<script>alert(1)</script>"
    class_map = make.class_map(
        "map.tif", make.values(scene / "map.tif")[0], {1: script, 2: "green"}
    )
    labels = make.vector("labels.gpkg", make.halves_labels(script))
    result = run(job, **jobs.parameters(job, scene, labels=labels, map=class_map))
    page = Path(result["OUTPUT"]).read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
