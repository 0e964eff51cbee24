"""Model files that a released version saved, of scenes in `make`. They are never remade."""

from pathlib import Path

import pytest

from landfuse.tests import make

RELEASED = Path(__file__).with_name("released")
MODELS = sorted(RELEASED.glob("*.onnx"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_it_still_maps_its_scene(run, model):
    result = run("classify", INPUT=make.halves(seed=1), MODEL=model, PROBABILITIES="p.tif")
    classes = make.values(result["OUTPUT"])[0]
    assert (classes[:, :20] == 1).all() and (classes[:, 20:] == 2).all()
    assert make.names("p.tif") == ["dry", "green"]


def test_what_an_earlier_model_lacks_is_named(run):
    message = run.refusal("classify", INPUT=make.halves(), MODEL=MODELS[0], NOVELTY="n.tif")
    assert "no examples of its training" in message


@pytest.mark.parametrize(
    ("name", "then"),
    [
        ("format_1_cube", [0.2195, 0.9700, 0.5524, 0.1209, 0.1313, 0.0257]),
        ("format_2_cube", [0.2143, 0.9667, 0.5552, 0.1234, 0.1355, 0.026]),
    ],
)
def test_a_recipe_still_gives_what_its_own_version_gave(run, name, then):
    result = run("maplandcover", IMAGE=[make.cube()], MODEL=RELEASED / f"recipes/{name}.onnx")
    assert make.values(result["UNCERTAINTY"])[0, 5, 17:23] == pytest.approx(then, abs=1e-3)
