import csv

import laspy
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from landfuse.tests import make
from landfuse.tests.make import X, Y


@pytest.mark.parametrize("slope", [0, 0.9])
def test_only_classes_change_and_the_ground_is_found_under_trees_and_round_a_house(run, slope):
    rng = np.random.default_rng(0)
    east, south = rng.uniform(0, 90, (2, 40_000))
    house = (abs(east - 60) < 12) & (abs(south - 60) < 8)
    tree = (east < 35) & (rng.random(40_000) < 0.85)
    z = (
        slope * east
        + np.sin(south / 7)
        + rng.normal(0, 0.03, 40_000)
        + tree * rng.uniform(2, 15, 40_000)
    )
    z[house] = slope * 72 + 6
    z[0] -= 60
    kind = np.where(np.arange(40_000) % 1000 == 999, 17, rng.integers(0, 3, 40_000))
    cloud = make.cloud(
        "a.laz", X + east, Y - south, z, classification=kind, gps_time=np.arange(40_000)
    )
    before, after = laspy.read(cloud), laspy.read(run("classifyground", INPUT=cloud)["OUTPUT"])
    found = np.array(after.classification)
    assert found[0] == 7 and (found[kind == 17] == 17).all()
    assert ((found == 2) == ~(house | tree))[kind != 17].mean() > 0.99
    before.classification = found
    assert before.points.array.tobytes() == after.points.array.tobytes()
    assert after.header.vlrs[0].string == before.header.vlrs[0].string


def _ground_of(run, east, south, z):
    cloud = make.cloud("a.laz", X + east, Y - south, z, classification=np.zeros(len(z), int))
    return np.array(laspy.read(run("classifyground", INPUT=cloud)["OUTPUT"]).classification) == 2


@pytest.mark.parametrize("turn", [0, 0.5])
def test_wide_halls_are_not_ground_even_side_by_side_and_across_tiles(run, turn):
    rng = np.random.default_rng(0)
    east, south = rng.uniform(0, 1, (2, 300_000)) * [[760], [340]]
    along = (east - 500) * np.cos(turn) + (south - 170) * np.sin(turn)
    across = (south - 170) * np.cos(turn) - (east - 500) * np.sin(turn)
    hall = (abs(along) < 130) & (abs(across) < 60)
    roof = np.where(along < 0, 14, 20) - 0.05 * abs(across)
    z = np.where(hall, roof, 0.01 * east + np.sin(south / 30)) + rng.normal(0, 0.02, len(east))
    found = _ground_of(run, east, south, z)
    assert found[hall].mean() < 0.002 and found[~hall].mean() > 0.995


@pytest.mark.parametrize("shape", ["crag", "terrace", "quarry", "clearing"])
def test_wide_ground_with_steps_round_it_stays_ground(run, shape):
    rng = np.random.default_rng(0)
    east, south = rng.uniform(-150, 150, (2, 90_000))
    out = np.maximum(abs(east), abs(south))
    z = {
        "crag": (out < 70) * (20 + 0.5 * np.sin(east / 4) * np.sin(south / 5)),
        "terrace": 5.0 * (east > -60) + 5.0 * (east > 60),
        "quarry": -10.0 * (out < 50),
        "clearing": (out > 70) * rng.uniform(10, 20, len(out)) * (rng.random(len(out)) < 0.97),
    }[shape] + rng.normal(0, 0.02, len(out))
    found = _ground_of(run, east, south, z)
    assert found[out < 40].mean() > 0.95
    assert shape == "clearing" or found[out > 90].mean() > 0.95


def test_the_isprs_samples(run, data):
    kappas = {}
    for path in sorted((data / "isprs-ground-filter").glob("*.laz")):
        cloud = laspy.read(path)
        truth = np.array(cloud.classification) == 2
        cloud.classification[:] = 0
        cloud.write("blind.las")
        found = laspy.read(run("classifyground", INPUT=run.folder / "blind.las")["OUTPUT"])
        kappas[path.stem] = cohen_kappa_score(truth, np.array(found.classification) == 2)
    print(kappas)
    assert len(kappas) == 8 and np.mean(list(kappas.values())) >= 0.87


def test_every_public_file_is_mapped_where_it_lies_and_classified(run, data):
    with (data / "las-expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        path = data / row["file"]
        if row["points"] == "0":
            assert "no points" in run.refusal("lidartoraster", INPUT=[path])
            continue
        result = run("lidartoraster", INPUT=[path], SURFACE="TEMPORARY_OUTPUT")
        log, surface = "".join(run.log.infos), make.values(result["SURFACE"])[0]
        assert ("Finding the ground" in log) == (row["ground_kept"] == "0"), path.name
        assert ('"intensity" carries nothing' in run.warnings) == (
            row["intensity_varies"] == "no"
        ), path.name
        assert ("point_red" in make.names(result["OUTPUT"])) == (row["rgb_varies"] == "yes"), (
            path.name
        )
        left, across, _, top, _, down = make.opened(result["SURFACE"]).GetGeoTransform()
        if "stray" not in log:
            assert f"{int(row['kept']):,} points" in log, path.name
        if row["kept"] == row["points"] and "stray" not in log:
            assert left - 1e-6 <= float(row["xmin"]) < left + across, path.name
            assert top + 1e-6 >= float(row["ymax"]) > top + down, path.name
            highest = float(row["zmax"]) * float(row["z_unit_m"] or 1)
            assert np.nanmax(surface) == pytest.approx(highest, abs=0.01), path.name
        classified = laspy.read(run("classifyground", INPUT=path)["OUTPUT"])
        assert len(classified) == int(row["points"]), path.name


def test_a_photogrammetric_cloud_gets_heights_and_colours(run, data):
    found = make.bands(
        run("lidartoraster", INPUT=[data / "las-corpus/brighton_beach_model.laz"])["OUTPUT"]
    )
    # A lakeside lawn and road with some trees, spanning 12.9 m in all.
    assert np.nanmedian(found["height"]) < 0.3 and 4 < np.nanmax(found["height"]) < 12.9
    assert 50 < np.nanmean(found["point_green"]) < 200
