"""Model files that a released version saved, of the scene `make.halves`. They are never remade."""

from pathlib import Path

import pytest

from landfuse.tests import make

MODELS = sorted(Path(__file__).with_name("released").glob("*.onnx"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_it_still_maps_its_scene(run, model):
    result = run("classify", INPUT=make.halves(seed=1), MODEL=model, PROBABILITIES="p.tif")
    classes = make.values(result["OUTPUT"])[0]
    assert (classes[:, :20] == 1).all() and (classes[:, 20:] == 2).all()
    assert make.names("p.tif") == ["dry", "green"]


def test_what_an_earlier_model_lacks_is_named(run):
    message = run.refusal("classify", INPUT=make.halves(), MODEL=MODELS[0], NOVELTY="n.tif")
    assert "no examples of its training" in message
