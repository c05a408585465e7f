"""Damaged and hostile ONNX files. Each is one change to a tiny model that works."""

import json
import math

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from nosepose import InputError, NosePose
from nosepose.geometry.crops import CropRule
from nosepose.inference.description import METADATA_KEY, Description, SearchRule
from nosepose.inference.runtime import OnnxNetwork

CLASSIFIER = Description({}, crop=CropRule(32), axes=["yaw"], classes={"yaw": [-30, 0, 30]})
DETECTOR = Description({}, search=SearchRule())
WEIGHTS = np.tile(np.float32([0, 0, 1]), (32 * 32, 1))


def classifier(description=CLASSIFIER, **changes):
    nodes = [
        helper.make_node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["floats"], ["rows"]),
        helper.make_node("MatMul", ["rows", "weights"], ["yaw"]),
    ]
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["crops", 32, 32])],
        [helper.make_tensor_value_info("yaw", TensorProto.FLOAT, ["crops", 3])],
        [numpy_helper.from_array(WEIGHTS, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    fields = json.loads(description.to_json())
    for key, value in changes.items():
        fields[key] = (fields[key] or {}) | value if isinstance(value, dict) else value
    helper.set_model_props(model, {METADATA_KEY: json.dumps(fields)})
    return model


@pytest.fixture
def yaw_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "models/model.onnx"
    path.parent.mkdir()

    def yaw_from(model):
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        photo = np.full((64, 64, 3), 99, np.uint8)
        return NosePose(pose=path)(photo, boxes=[[20, 20, 40, 40]]).angles[0, 0]

    return yaw_from


def test_the_unchanged_model_works(yaw_from):
    assert yaw_from(classifier()) == 30


@pytest.mark.parametrize("as_constant", [False, True])
@pytest.mark.parametrize(
    "location",
    ["private", "../private", "../../private", "{folder}/private", "*/_ORT_MEM_ADDR_/*"],
)
def test_a_model_cannot_take_its_weights_from_elsewhere(yaw_from, tmp_path, location, as_constant):
    for folder in tmp_path, tmp_path / "models":
        WEIGHTS.tofile(folder / "private")
    model = classifier()
    (weights,) = model.graph.initializer
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location.format(folder=tmp_path))
    if "MEM_ADDR" in location:  # ONNX Runtime's own name for an address in this process
        weights.external_data.add(key="offset", value=str(WEIGHTS.ctypes.data))
        weights.external_data.add(key="length", value=str(WEIGHTS.nbytes))
    if as_constant:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["weights"], value=weights))
        model.graph.ClearField("initializer")
    with pytest.raises(InputError, match=r"model\.onnx: damaged, or not a self-contained"):
        yaw_from(model)


@pytest.mark.parametrize(
    ("operator", "domain"),
    [("PyOp", "ai.onnx.contrib"), ("PythonOp", "com.microsoft"), ("ATen", "org.pytorch.aten")],
)
def test_an_operator_that_would_call_other_code_is_refused(yaw_from, operator, domain):
    model = classifier()
    model.graph.node[1].CopyFrom(helper.make_node(operator, ["floats"], ["rows"], domain=domain))
    model.opset_import.append(helper.make_opsetid(domain, 1))
    with pytest.raises(InputError, match="standard operators"):
        yaw_from(model)


def test_a_models_own_runtime_options_are_ignored(yaw_from, tmp_path):
    model = classifier()
    options = json.dumps({"session_options": {"enable_profiling": 1}})
    model.metadata_props.add(key="ort_config", value=options)
    assert yaw_from(model) == 30
    assert [path.name for path in tmp_path.iterdir()] == ["models"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"crop": {"size": 10**6}}, "crop size"),
        ({"crop": {"size": 32.5}}, "crop size"),
        ({"crop": {"region": 0}}, "crop region"),
        ({"crop": {"lift": math.nan}}, "crop region"),
        ({"crop": {"region": "wide"}}, "not a NosePose model"),
        ({"crop": {"size": 48}}, r"failed on \(1, 48, 48\) pixels"),
        ({"crop": None}, "kind"),
        ({"search": {}}, "kind"),
        ({"axes": ["tilt"]}, "axes"),
        ({"classes": {"pitch": [0, 1]}}, "classes"),
        ({"classes": {"yaw": [0, math.inf, 1]}}, "classes"),
        ({"classes": {"yaw": [0, 1]}}, r"yaw has the shape \(1, 3\)"),
        ({"classes": []}, "not a NosePose model"),
        ({"calibrated": True}, "no output named uncertainty"),
        ({"convention": "radians"}, "convention"),
        ({"training_data": 7}, "training data"),
        ({"format_version": 10**6, "new_field": 1}, "later NosePose"),
        ({"format_version": "one"}, "not a NosePose model"),
    ],
)
def test_an_absurd_description_is_refused(yaw_from, changes, message):
    with pytest.raises(InputError, match=rf"model\.onnx: .*{message}"):
        yaw_from(classifier(**changes))


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"smallest_face": 96, "largest_face": 96}, "face sizes"),  # a pyramid without end
        ({"smallest_face": 0}, "face sizes"),
        ({"threshold": -1}, "thresholds"),
        ({}, "not the detector it describes"),
    ],
)
def test_an_absurd_detector_is_refused(tmp_path, search, message):
    (tmp_path / "d.onnx").write_bytes(classifier(DETECTOR, search=search).SerializeToString())
    with pytest.raises(InputError, match=message):
        OnnxNetwork(tmp_path / "d.onnx")


@pytest.mark.parametrize("text", ["", "[]", "null", "[" * 100_000], ids=len)
def test_metadata_that_is_no_description_is_refused(yaw_from, text):
    model = classifier()
    helper.set_model_props(model, {METADATA_KEY: text})
    with pytest.raises(InputError, match="not a NosePose model"):
        yaw_from(model)


def test_a_file_that_is_cut_short_is_refused(yaw_from):
    whole = classifier().SerializeToString()
    for length in 0, 1, len(whole) // 2, len(whole) - 1:
        with pytest.raises(InputError, match=r"model\.onnx: damaged"):
            yaw_from(whole[:length])


def test_a_damaged_byte_gives_a_result_or_a_message(tmp_path, capfd):
    whole, path, refused = classifier().SerializeToString(), tmp_path / "model.onnx", 0
    start = whole.index(WEIGHTS.tobytes())
    for index in [*range(start), *range(start + WEIGHTS.nbytes, len(whole))]:
        path.write_bytes(whole[:index] + bytes([whole[index] ^ 0x81]) + whole[index + 1 :])
        try:
            OnnxNetwork(path)(np.zeros((1, 32, 32), np.uint8))
        except InputError:
            refused += 1
    assert refused > 300
    assert not capfd.readouterr().out
