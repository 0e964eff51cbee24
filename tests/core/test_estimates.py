"""Intervals, boundary F1 and McNemar's test, against simulation and other implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, spatial, stats
from skimage.segmentation import find_boundaries

from landfuse.core.assessment.boundaries import boundary_counts, boundary_f1
from landfuse.core.assessment.estimates import Sample, estimates
from landfuse.core.assessment.matrix import ErrorMatrix
from landfuse.core.assessment.mcnemar import blocks, mcnemar, mcnemar_by_blocks
from landfuse.core.assessment.sampling import Plan
from landfuse.core.labels.layers import code_positions

# Shares of the map, by mapped class and true class.
LANDSCAPES = {
    "fair": [[34, 3, 2, 1], [3, 22, 3, 1], [2, 3, 13, 1], [1, 1, 1, 9]],
    "good, with a small class": [
        [52, 2, 1, 1],
        [2, 22, 1, 0.5],
        [1, 1, 11, 0.5],
        [0.3, 0.3, 0.4, 4],
    ],
}


@pytest.mark.parametrize("name", LANDSCAPES)
def test_intervals_of_the_default_sample_cover_the_truth(name):
    truth, rng = np.array(LANDSCAPES[name]) / 100, np.random.default_rng(0)
    areas, covered = truth.sum(axis=1), []
    sizes = Plan().allocate(areas)
    mapped = np.repeat(np.arange(4), sizes)
    for _ in range(1500):
        true = np.hstack(
            [rng.choice(4, n, p=row / row.sum()) for n, row in zip(sizes, truth, strict=True)]
        )
        sample = Sample(np.arange(len(true)), mapped, true, np.ones(len(true)), mapped, areas)
        found = estimates(sample, 4, 1.0)
        errors = [c["estimated_area"] for c in found["classes"]] - truth.sum(axis=0)
        margins = [c["area_margin"] for c in found["classes"]]
        overall = abs(sample.matrix(4).overall - truth.trace()) <= found["overall_margin"]
        covered.append([*(np.abs(errors) <= margins), overall])
    coverage = np.mean(covered, axis=0)
    print(name, coverage.round(3))
    assert ((coverage >= 0.93) & (coverage <= 0.97)).all()


def test_a_sample_with_no_error_claims_no_certainty():
    classes = np.repeat([0, 1], 50)
    sample = Sample(np.arange(100), classes, classes, np.ones(100), classes, np.array([900, 100]))
    found = estimates(sample, 2, 1000)
    # One more error among the large class's 50 points would move 18 of the 1,000.
    assert found["classes"][1]["area_margin"] == pytest.approx(1.96 * 18, rel=1e-3)
    assert found["overall_margin"] == pytest.approx(1.96 * 0.018, rel=1e-3)


@given(st.lists(st.integers(0, 50), min_size=9, max_size=9).filter(any))
def test_the_two_disagreements_follow_pontius_class_by_class(counts):
    matrix = ErrorMatrix(np.reshape(counts, (3, 3)))
    shares = matrix.counts / sum(counts)
    omitted, committed = (shares.sum(axis=axis) - shares.diagonal() for axis in (0, 1))
    assert matrix.quantity == pytest.approx(np.abs(omitted - committed).sum() / 2)
    assert matrix.allocation == pytest.approx(np.minimum(omitted, committed).sum())


@given(st.lists(st.sampled_from([np.nan, -3, 0, 1, 7, 300, 1024, 70_000]), max_size=30))
def test_code_positions_are_those_of_sorting(values):
    values = np.array(values, np.float32)
    codes, position = code_positions(values, "map")
    assert codes.tolist() == np.unique(values[~np.isnan(values)]).tolist()
    assert np.array_equal(np.r_[codes, np.nan][position], values, equal_nan=True)


def smooth(rng, size, sigma):
    field = ndimage.gaussian_filter(rng.normal(size=(size, size)), sigma, mode="wrap")
    return field * 2 * sigma * np.sqrt(np.pi)  # its standard deviation is then 1


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 1.5, 2, 3.2]))
def test_boundary_f1_is_that_of_scikit_image_and_a_kd_tree(seed, tolerance):
    rng = np.random.default_rng(seed)
    field = smooth(rng, 40, 3)
    mapped, true = (np.digitize(field + k * smooth(rng, 40, 2), (-0.4, 0.5)) for k in (0.4, 0))
    expected = []
    for kind in range(3):
        ours, theirs = (
            np.argwhere(find_boundaries(side == kind, mode="inner")) for side in (mapped, true)
        )
        precision, recall = (
            (spatial.KDTree(b).query(a)[0] <= tolerance).mean()
            for a, b in ((ours, theirs), (theirs, ours))
        )
        expected.append(stats.hmean([precision, recall]))
    padded = (np.pad(side, 4, constant_values=-1) for side in (mapped, true))
    assert boundary_f1(boundary_counts(*padded, 3, tolerance, 4)) == pytest.approx(expected)


@given(st.integers(0, 300), st.integers(0, 300))
def test_mcnemar_on_single_pixels_is_scipys_corrected_chi_squared(b, c):
    statistic, p_value = mcnemar(np.repeat([1, -1, 0], [b, c, 7]))
    # The table (b, c; c, b) has twice McNemar's statistic.
    expected = stats.chi2_contingency([[b, c], [c, b]]).statistic / 2 if b + c else 0
    assert (statistic, p_value) == pytest.approx((expected, stats.chi2.sf(expected, 1)))


@pytest.mark.parametrize("sigma", [1, 3])
def test_mcnemar_by_blocks_keeps_its_false_alarms_and_its_power(sigma):
    rng, size = np.random.default_rng(sigma), 128
    place = np.argwhere(np.ones((size, size)))
    block, alarms = blocks(place, np.ones(len(place))), []
    for _ in range(1000):
        first, second = (smooth(rng, size, sigma).ravel() for _ in "ab")
        equal, better = ((first < limit) * 1 - (second < 1) for limit in (1, 2))
        tests = mcnemar_by_blocks(block, equal), mcnemar(equal), mcnemar_by_blocks(block, better)
        alarms.append([p_value < 0.05 for _, p_value in tests])
    by_block, by_pixel, power = np.mean(alarms, axis=0)
    print(sigma, by_block, by_pixel, power)
    assert 0.025 <= by_block <= 0.075 and by_pixel > 0.3 and power > 0.95
