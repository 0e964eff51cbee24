"""Files damaged at random: each gives a result or a clear refusal, and never a crash or a hang."""

import json
import shutil
import struct

import laspy
import numpy as np
import onnx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from qgis.core import QgsProcessingException

from landfuse.tests import jobs, make

WILD_BYTES = st.sampled_from(
    [b"\0", b"\xff", b"\x7f", b"\xff\xff\xff\x7f", bytes(8), b"\xff" * 8, struct.pack("<d", 1e300)]
) | st.binary(min_size=1, max_size=4)
WILD_VALUES = st.sampled_from(
    [
        None,
        -1,
        0,
        3,
        1e300,
        2**70,
        0.5,
        True,
        "",
        "x",
        [],
        {},
        [[]],
        [None],
        [1, 2],
        {"a": 1},
        float("nan"),
    ]
)


def outcome(run, tool, **parameters):
    """Return the output's path, or None after a refusal in plain words."""
    try:
        return run(tool, **parameters)["OUTPUT"]
    except QgsProcessingException as error:
        assert "Traceback" not in str(error) and "out of memory" not in str(error)
        return None


def damaged(source, target, at, wild):
    content = bytearray(source.read_bytes())
    at %= len(content)
    content[at : at + len(wild)] = wild
    target.write_bytes(content)
    return target


@pytest.mark.parametrize("ending", ["las", "laz"])
@pytest.mark.parametrize("tool", ["lidartoraster", "classifyground"])
@settings(max_examples=30)
@given(at=st.integers(0, 380) | st.integers(-40, 20_000), wild=WILD_BYTES)
@example(at=100, wild=b"\xff\xff\xff\x7f")  # the number of records
@example(at=1092, wild=b"\xff\xff\xff\x7f")  # the points in a chunk
@example(at=1128, wild=b"\xff\xff\xff\x7f")  # the first point, on which the others build
def test_bytes_of_a_cloud(run, scene, ending, tool, at, wild):
    clean = run.folder / f"clean.{ending}"
    if not clean.exists():
        laspy.read(scene / "cloud.laz").write(clean)
    cloud = damaged(clean, run.folder / f"bad.{ending}", at, wild)
    if tool == "classifyground":
        if output := outcome(run, tool, INPUT=cloud):
            assert len(laspy.read(output).points) <= 6400
    elif output := outcome(run, tool, INPUT=[cloud], GRID=scene / "image.tif"):
        assert make.values(output).shape[1:] == (40, 40) and not (make.values(output)[0] < 0).any()


@pytest.mark.parametrize("name", ["cloud.laz", "waves.las", "waves.wdp"])
@settings(max_examples=15)
@given(share=st.floats(0, 0.999))
def test_a_file_cut_anywhere_is_refused_or_still_right(run, scene, clean_result, name, share):
    copy, job = (
        shutil.copytree(scene, run.folder / "copy", dirs_exist_ok=True),
        "lidartoraster" if "cloud" in name else "waveformtoraster",
    )
    content = (scene / name).read_bytes()
    (copy / name).write_bytes(content[: int(share * len(content))])
    if output := outcome(run, job, **jobs.parameters(job, copy)):
        jobs.assert_same(jobs.content(output), clean_result(job))


@settings(max_examples=80)
@given(at=st.integers(375, 460) | st.integers(460, 800), wild=WILD_BYTES, by_time=st.booleans())
def test_the_description_of_waveform_packets(run, scene, at, wild, by_time):
    shutil.copyfile(scene / "waves.wdp", run.folder / "bad.wdp")
    cloud = damaged(scene / "waves.las", run.folder / "bad.las", at, wild)
    if output := outcome(
        run, "waveformtoraster", INPUT=[cloud], GRID=scene / "image.tif", BINS=8, ALIGN=int(by_time)
    ):
        assert make.values(output).shape == (8, 40, 40)


def paths_in(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:2])
        if isinstance(value, list)
        else ()
    )
    return [path] * bool(path) + [
        p for key, child in children for p in paths_in(child, (*path, key))
    ]


@settings(max_examples=80)
@given(data=st.data(), wild=WILD_VALUES)
def test_a_models_description(run, scene, data, wild):
    model = run.folder / "model.onnx"
    if not model.exists():
        run(
            "maplandcover",
            **jobs.parameters("maplandcover", scene),
            OUTPUT_MODEL=model,
            OUTPUT="clean.tif",
        )
    info, proto = make.model_info(model), onnx.load(model)
    *route, last = path = data.draw(st.sampled_from(paths_in(info)))
    holder = info
    for key in route:
        holder = holder[key]
    holder[last] = wild
    proto.metadata_props[0].value = json.dumps(info)
    onnx.save(proto, bad := run.folder / "bad.onnx")
    output = outcome(
        run, "maplandcover", IMAGE=[scene / "image.tif"], LIDAR=[scene / "cloud.laz"], MODEL=bad
    )
    if output and path[0] in ("validation", "settings", "footprints", "familiar", "method"):
        np.testing.assert_array_equal(make.values(output), make.values("clean.tif"))


@settings(max_examples=60)
@given(at=st.integers(0, 10**5), wild=WILD_BYTES)
def test_bytes_of_a_model(run, scene, at, wild):
    model = damaged(scene / "model.onnx", run.folder / "bad.onnx", at, wild)
    if output := outcome(run, "classify", INPUT=scene / "image.tif", MODEL=model):
        assert make.values(output).shape == (1, 40, 40)


WORDS = [
    *"()+-*/^,<>=\"'.;[]\\ \n",
    "red",
    "nir",
    "b1",
    "2",
    "1e999",
    "9**9**9",
    "sqrt",
    "max(",
    "if",
    "x=",
    "lambda:",
    "\0",
    "é",
]


@settings(max_examples=150)
@given(
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=9),
    times=st.sampled_from([1, 1, 1, 400]),
)
def test_an_expression(run, scene, words, times):
    text = "".join(word * (times if word in "(-" else 1) for word in words)
    if output := outcome(run, "spectralindices", INPUT=scene / "image.tif", EXPRESSION=text):
        assert not np.isinf(make.values(output)).any()
