"""Cell metrics, relief and triangulated surfaces, against scipy and arithmetic."""

import numpy as np
import pytest
from scipy import interpolate, stats

from landfuse.core.lidar.metric_sets import SETS
from landfuse.tests import make
from landfuse.tests.make import X, Y


def chosen(*keys):
    return [list(SETS).index(key) for key in keys]


def wood(count=6000, size=20):
    """Level ground at 0, so that each point's z is its height."""
    rng = np.random.default_rng(0)
    east, south = (rng.integers(0, size * 500, (2, count)) * 2 + 1) / 1000
    ground = rng.random(count) < 0.3
    return {
        "x": X + east,
        "y": Y - south,
        "z": np.where(ground, 0, np.round(rng.gamma(2, 3, count), 3)).clip(0, 22),
        "classification": np.where(ground, 2, 1),
        "intensity": rng.integers(0, 4000, count),
        "return_number": rng.integers(1, 4, count),
        "number_of_returns": np.full(count, 3),
    }


def statistics(v):
    n, (counts, edges) = len(v), np.histogram(v, 64)
    mode = edges[counts.argmax() : counts.argmax() + 2].mean()
    l1, l2, l_skewness, l_kurtosis = stats.lmoment(v, [1, 2, 3, 4])
    return {
        "mean": v.mean(),
        "mode": mode,
        "sd": v.std(ddof=1),
        "variance": v.var(ddof=1),
        "cv": stats.variation(v, ddof=1),
        # scipy divides by n throughout, and FUSION by n - 1.
        "skewness": stats.skew(v) * ((n - 1) / n) ** 0.5,
        "kurtosis": stats.kurtosis(v, fisher=False) * (n - 1) / n,
        "aad": np.abs(v - v.mean()).mean(),
        **{"l1": l1, "l2": l2, "l_cv": l2 / l1, "l_skewness": l_skewness, "l_kurtosis": l_kurtosis},
        "mad_median": stats.median_abs_deviation(v),
        "mad_mode": np.median(np.abs(v - mode)),
        "relief_ratio": (v.mean() - v.min()) / np.ptp(v),
        "quadratic_mean": stats.pmean(v, 2),
        "cubic_mean": stats.pmean(v, 3),
        **{f"p{p:02d}": np.percentile(v, p) for p in (1, 10, 25, 50, 75, 95)},
    }


def expected(points, members, area):
    z, first = points["z"][members], points["return_number"][members] == 1
    found = {f"height_{name}": value for name, value in statistics(z).items()}
    found |= {
        f"intensity_{k}": v for k, v in statistics(points["intensity"][members] * 1.0).items()
    }
    for level in ("mean", "mode"):
        above = z > found[f"height_{level}"]
        found[f"first_above_{level}"], found[f"all_above_{level}"] = (
            above[first].mean(),
            above.mean(),
        )
        found[f"all_above_{level}_per_first"] = above.sum() / first.sum()
    shares = np.histogram(z, [0, 0.7, 3, 99])[0] / len(z)
    found |= dict(zip(("layer_0_0.7", "layer_0.7_3", "layer_3_up"), shares, strict=True))
    return found | {"density": len(z) / area, "cover": (z[first] > 2).mean()}


@pytest.mark.parametrize("radius", [None, 1.9])
def test_every_metric(run, radius):
    points, sets = wood(), list(range(chosen("density")[0], chosen("void")[0]))
    output = run(
        "lidartoraster",
        INPUT=[make.cloud("a.las", **points)],
        RESOLUTION=2,
        METRICS=sets,
        HEIGHT_LAYERS="0.7, 3",
        RADIUS=radius,
    )["OUTPUT"]
    found = make.bands(output)
    assert len(found) == 2 + 3 + 24 + 19 + 6
    for row, col in np.ndindex(10, 10):
        east, south = points["x"] - X - 2 * col - 1, Y - points["y"] - 2 * row - 1
        members = (
            np.hypot(east, south) < radius if radius else np.maximum(abs(east), abs(south)) < 1
        )
        oracle = expected(points, members, np.pi * radius**2 if radius else 4)
        ours = {name: band[row, col] for name, band in found.items()}
        assert ours == pytest.approx({name: oracle[name] for name in found}, rel=1e-4, abs=1e-4)


def test_statistics_are_filled_on_pixels_finer_than_the_points(run):
    output = run(
        "lidartoraster",
        INPUT=[make.cloud("a.las", **wood())],
        RESOLUTION=0.05,
        METRICS=chosen("density", "height statistics"),
    )
    found = make.bands(output["OUTPUT"])
    assert not np.isnan(found["height_sd"]).any()
    assert found["density"][40:-40, 40:-40].mean() == pytest.approx(6000 / 400, rel=0.03)


def test_what_is_undefined_is_no_data(run):
    cloud = make.cloud(
        "a.las", np.array([X + 0.5, X + 2.4, X + 2.6]), np.full(3, Y - 0.5), np.zeros(3)
    )
    found = make.bands(
        run(
            "lidartoraster",
            INPUT=[cloud],
            RESOLUTION=1,
            RADIUS=0,
            METRICS=chosen("height statistics"),
        )["OUTPUT"]
    )
    for name, values in {
        "mean": [0, np.nan, 0],
        "sd": [np.nan, np.nan, 0],
        "skewness": [np.nan] * 3,
    }.items():
        np.testing.assert_array_equal(found[f"height_{name}"][0], values)


@pytest.mark.parametrize("typed", ["0.5 2", "0,5; 2", " 0, 0.5 m, 2 m "])
def test_layer_heights_as_they_are_typed(run, typed):
    output = run(
        "lidartoraster",
        INPUT=[make.cloud("a.las", **wood())],
        METRICS=chosen("layers"),
        HEIGHT_LAYERS=typed,
    )
    assert make.names(output["OUTPUT"]) == ["layer_0_0.5", "layer_0.5_2", "layer_2_up"]


@pytest.mark.parametrize("typed", ["0,5, 8", "2, 1", "low", "nan"])
def test_unclear_layer_heights_are_refused(run, typed):
    assert "rising heights" in run.refusal(
        "lidartoraster", INPUT=[make.cloud("a.las", **wood())], HEIGHT_LAYERS=typed
    )


@pytest.mark.parametrize(
    "transform", [(X, 1, 0, Y, 0, -1), (X + 20, 0, -1, Y, -1, 0)], ids=["north up", "turned"]
)
def test_slope_and_aspect(run, transform):
    points = wood() | {"classification": 2}
    points["z"] = (
        50 + 0.3 * (points["x"] - X) + 0.4 * (points["y"] - Y)
    )  # it falls to the south-west
    grid = make.raster("grid.tif", np.zeros((20, 20), np.uint8), (), transform)
    found = make.bands(
        run(
            "lidartoraster",
            INPUT=[make.cloud("a.las", **points)],
            GRID=grid,
            METRICS=chosen("relief"),
        )["OUTPUT"]
    )
    np.testing.assert_allclose(found["slope"], np.degrees(np.arctan(0.5)), atol=0.1)
    np.testing.assert_allclose(found["aspect"], 180 + np.degrees(np.arctan(0.3 / 0.4)), atol=0.2)


def test_triangulated_terrain_and_surface_agree_with_scipy(run):
    rng = np.random.default_rng(0)
    east, south = (
        (np.indices((20, 20)) * 1.5 + rng.uniform(0.2, 0.8, (2, 20, 20))).reshape(2, -1).round(3)
    )
    z = rng.normal(100, 0.3, 400).round(3)
    grid = make.raster(
        "grid.tif", np.zeros((40, 40), np.uint8), (), (X + 4.75, 0.5, 0, Y - 4.75, 0, -0.5)
    )
    cloud = make.cloud("a.las", X + east, Y - south, z)
    run("lidartoraster", INPUT=[cloud], GRID=grid, METHOD=1, TERRAIN="t.tif", SURFACE="s.tif")
    row, col = np.indices((40, 40)) * 0.5 + 5
    oracle = interpolate.LinearNDInterpolator(np.c_[east, south], z)(col, row)
    np.testing.assert_allclose(make.values("s.tif")[0], oracle, atol=1e-3)
    # The terrain is the triangulation at nodes 0.5 m apart, which here lie at the cells' corners.
    nodes = interpolate.LinearNDInterpolator(np.c_[east, south], z)(
        *(np.indices((41, 41))[::-1] * 0.5 + 4.75)
    )
    between = (nodes[1:, 1:] + nodes[1:, :-1] + nodes[:-1, 1:] + nodes[:-1, :-1]) / 4
    np.testing.assert_allclose(make.values("t.tif")[0], between, atol=1e-3)


def test_the_pit_free_height_spans_pits_and_keeps_gaps(run):
    east, south = (
        np.indices((60, 60)) * 0.5 + np.random.default_rng(0).uniform(0.1, 0.4, (2, 60, 60))
    ).reshape(2, -1)
    crown = (np.hypot(east - 15, south - 15) < 10) & (np.hypot(east - 15, south - 15) > 3)
    pit = crown & (np.arange(3600) % 23 == 0)
    cloud = make.cloud(
        "a.las",
        X + east,
        Y - south,
        12.0 * (crown & ~pit),
        classification=np.where(crown & ~pit, 1, 2),
    )
    found = make.bands(
        run("lidartoraster", INPUT=[cloud], RESOLUTION=0.5, METRICS=chosen("height", "canopy"))[
            "OUTPUT"
        ]
    )
    distance = np.hypot(*(np.indices((60, 60)) * 0.5 + 0.25 - 15))
    inside = (distance > 4) & (distance < 9)
    assert found["height"][inside].min() == 0
    np.testing.assert_allclose(found["canopy"][inside], 12, atol=0.01)
    assert found["canopy"][(distance < 2) | (distance > 11)].max() < 0.01
