import numpy as np
import pytest

from landfuse.tests import make
from landfuse.tests.make import X, Y


@pytest.mark.parametrize("typed", ["height, red", " Height ;RED,", "3,1", '"height"\n1-1'])
def test_bands_are_chosen_by_name_or_number(run, typed):
    layers = [make.pixel("a.tif", red=1, nir=2), make.pixel("b.tif", height=3)]
    result = make.bands(run("stack", INPUT=layers, BANDS=typed)["OUTPUT"])
    assert [(name, band[0, 0]) for name, band in result.items()] == [("height", 3), ("red", 1)]


def test_an_unknown_band_is_refused(run):
    message = run.refusal("stack", INPUT=[make.halves()], BANDS="red, swir")
    assert 'no band "swir"' in message and "red and nir" in message


def test_a_boundary_crops_and_masks(run):
    scene = make.halves()
    boundary = make.vector("park.gpkg", [(make.box(5, 10, 4, 2), 1), (make.box(5, 12, 2, 3), 1)])
    result = run("stack", INPUT=[scene], BOUNDARY=boundary)["OUTPUT"]
    expected = make.values(scene)[:, 10:15, 5:9]
    expected[:, 2:, 2:] = np.nan
    np.testing.assert_array_equal(make.values(result), expected)
    assert make.opened(result).GetGeoTransform() == (X + 5, 1, 0, Y - 10, 0, -1)


def test_a_boundary_elsewhere_is_refused(run):
    boundary = make.vector("park.gpkg", [(make.box(500, 10, 4, 2), 1)])
    assert "does not overlap" in run.refusal("stack", INPUT=[make.halves()], BOUNDARY=boundary)


def test_coarser_cells_are_means(run):
    scene = make.halves()
    result = make.values(run("stack", INPUT=[scene], RESOLUTION=4)["OUTPUT"])
    means = make.values(scene).reshape(2, 10, 4, 10, 4).mean(axis=(2, 4))
    np.testing.assert_allclose(result, means, rtol=1e-6)


def test_wavelengths_and_dates_travel(run):
    tags = {1: "0.665", 2: "842"}
    image = make.pixel(
        "a.tif",
        edit=lambda b: b.SetMetadata({"wavelength": tags[b.GetBand()], "date": "2024-05-01"}),
        first=0.1,
        second=0.3,
    )
    result = run("spectralindices", INPUT=run("stack", INPUT=[image])["OUTPUT"], INDICES=[0])[
        "OUTPUT"
    ]
    assert make.values(result) == pytest.approx(0.5)
    assert make.opened(result).GetRasterBand(1).GetMetadataItem("date") == "2024-05-01"


def test_a_cell_size_far_too_small_is_refused(run):
    assert "far too small" in run.refusal("stack", INPUT=[make.halves()], RESOLUTION=1e-5)
