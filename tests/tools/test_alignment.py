"""Map land cover moves an image that clearly lies off its labels, and no other."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from landfuse.core.bands import Band
from landfuse.core.grid import Grid, Window
from landfuse.core.raster import ArrayRaster
from landfuse.core.shifted import Shifted
from landfuse.tests import make

LINEAR = 4


def patches(seed=0):
    field = np.random.default_rng(seed).normal(size=(2, 120, 120))
    return ndimage.gaussian_filter(field, (0, 3, 3)).argmax(axis=0) + 1


def photograph(name, truth, down=0.0, right=0.0):
    moved = ndimage.shift(truth.astype(float), (down, right), order=1, mode="nearest")
    noise = np.random.default_rng(1).normal(0, 0.15, (2, *truth.shape))
    return make.raster(f"{name}.tif", (moved + noise).astype("f4"), [f"{name}1", f"{name}2"])


def trained(run, images, labels, **more):
    labelled = [make.raster("labels.tif", labels.astype(np.uint8))]
    result = run(
        "maplandcover", IMAGE=images, LABEL_RASTERS=labelled, UNLABELLED=0, METHOD=LINEAR, **more
    )
    return result, make.model_info(result["OUTPUT_MODEL"])["recipe"]["shifts"]


def agreement(result, truth):
    return (make.values(result["OUTPUT"])[0] == truth).mean()


def test_each_image_is_moved_by_its_own_offset(run):
    truth = patches()
    images = [photograph("a", truth, 2, -1), photograph("b", truth), photograph("c", truth, 0, 0.5)]
    _, shifts = trained(run, images, truth)
    np.testing.assert_allclose(shifts[::2], [(2, -1), (0, 0), (0, 0.5)], atol=0.25)
    assert shifts[2] == [0, 0]


def test_the_model_moves_that_image_again_but_not_next_years(run):
    truth, later = patches(), patches(1)
    image = photograph("a", truth, 1, -2)
    first, _ = trained(run, [image], truth)
    assert agreement(first, truth) > 0.98
    assert "1 up and 2 right" in Path(first["REPORT"]).read_text(encoding="utf-8")
    again = run("maplandcover", IMAGE=[image], MODEL=first["OUTPUT_MODEL"])
    for output in ("OUTPUT", "UNCERTAINTY"):
        np.testing.assert_array_equal(make.values(again[output]), make.values(first[output]))
    unmoved, shifts = trained(run, [image], truth, ALIGN=False)
    assert not shifts and agreement(unmoved, truth) < 0.9
    other = run("maplandcover", IMAGE=[photograph("a", later)], MODEL=first["OUTPUT_MODEL"])
    assert agreement(other, later) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_keep_off_the_edges_move_nothing(run, seed):
    truth = patches(seed)
    inside = ndimage.minimum_filter(truth, 7) == ndimage.maximum_filter(truth, 7)
    assert not trained(run, [photograph("a", truth)], truth * inside)[1]


def test_many_classes_do_not_take_gigabytes(run):
    truth = np.kron(np.arange(144).reshape(12, 12) + 1, np.ones((20, 20), int))
    image = photograph("a", truth)
    tracemalloc.start()
    try:
        trained(run, [image], truth)
        assert tracemalloc.get_traced_memory()[1] < 1.5e9
    finally:
        tracemalloc.stop()


steps = st.integers(-10, 10).map(lambda quarters: quarters / 4)


@given(steps, steps, st.integers(0, 8), st.integers(0, 8))
def test_shifting_is_bilinear_and_keeps_the_same_pixels_filled(down, right, row, col):
    values = np.random.default_rng(0).random((2, 16, 16)).astype("f4")
    values[1] = np.round(values[1])
    values[1, row, col] = np.nan
    bands = [Band("red"), Band("soil", categorical=True)]
    source = ArrayRaster("", Grid(16, 16, (0, 1, 0, 0, 0, -1)), bands, values)
    shifted = Shifted(source, [(down, right)] * 2)
    whole = shifted.read(source.grid.window)
    expected = ndimage.shift(values[0], (-down, -right), order=1)
    np.testing.assert_allclose(whole[0, 3:-3, 3:-3], expected[3:-3, 3:-3], atol=1e-6)
    assert (np.isnan(whole) == np.isnan(values)).all() and not np.nansum(whole[1] % 1)
    part = shifted.read(Window(row, col, 5, 7))
    np.testing.assert_array_equal(part, whole[:, row : row + 5, col : col + 7])
