"""Outputs are whole or absent, and earlier files are safe."""

import shutil
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProperty

from landfuse.tests import make


def test_an_output_never_replaces_a_file_behind_a_virtual_raster(run):
    with gdal.ExceptionMgr():
        gdal.BuildVRT("mosaic.vrt", [str(make.halves())]).Close()
    assert "one of the inputs" in run.refusal(
        "stack", INPUT=[run.folder / "mosaic.vrt"], OUTPUT="scene.tif"
    )


def test_two_outputs_cannot_share_a_path(run, park):
    assert "two outputs" in run.refusal(
        "lidartoraster", INPUT=[park.lidar], OUTPUT="a.tif", TERRAIN="a.tif"
    )


def test_a_stale_sidecar_does_not_describe_the_new_file(run):
    band = '<PAMRasterBand band="1"><Description>stale</Description></PAMRasterBand>'
    Path("out.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert make.names(run("stack", INPUT=[make.halves()], OUTPUT="out.tif")["OUTPUT"]) == [
        "red",
        "nir",
    ]


def test_odd_paths_and_no_console(run, park, monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    monkeypatch.setattr("sys.stderr", None)
    folder = run.folder / "Parc d’été 公园"
    folder.mkdir()
    image, lidar, training, _ = (shutil.copy(path, folder / f"é 林 {path.name}") for path in park)
    bands = run("lidartoraster", INPUT=[lidar], RESOLUTION=2, OUTPUT=folder / "new ß" / "高.tif")[
        "OUTPUT"
    ]
    stack = run("stack", INPUT=[bands, image])["OUTPUT"]
    model = run(
        "trainsvm", INPUT=[stack], LABELS=training, CLASS_FIELD="cover", OUTPUT=folder / "模型.onnx"
    )
    assert make.values(run("classify", INPUT=stack, MODEL=model["OUTPUT"])["OUTPUT"]).shape == (
        1,
        90,
        120,
    )


def test_a_workflow_never_replaces_what_an_earlier_step_read(run, park):
    image = Path(shutil.copy(park.image, run.folder / "image.tif"))
    inputs = {
        "LIDAR": [park.lidar],
        "LABELS": park.training,
        "REFERENCE": park.reference,
        "RESOLUTION": 2,
    }
    with pytest.raises(QgsProcessingException):
        run(
            "Map from imagery and LiDAR",
            IMAGE=image,
            map=image,
            CLASS_FIELD="cover",
            REFERENCE_FIELD="cover",
            **inputs,
        )
    assert image.read_bytes() == park.image.read_bytes()


def test_a_file_name_gets_its_ending_and_a_null_expression_is_not_set(run):
    labels, null = (
        make.vector("labels.gpkg", make.halves_labels()),
        QgsProperty.fromExpression("NULL"),
    )
    result = run(
        "trainsvm",
        INPUT=[make.halves()],
        LABELS=labels,
        CLASS_FIELD="class",
        OUTPUT="model",
        REPORT=null,
        C=null,
    )
    assert Path(result["OUTPUT"]).name == "model.onnx" and "REPORT" not in result
