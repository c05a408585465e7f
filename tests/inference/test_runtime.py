import numpy as np
import psutil
import pytest

from nosepose import NosePose
from nosepose.datasets.rendering import renderer
from nosepose.inference import runtime
from tests.support import memory_cap

HEAD = renderer.render((10, 5, 0), 1)


def test_running_out_of_memory_is_no_fault_of_the_model_and_gives_the_memory_back():
    model, process = NosePose(view="nose"), psutil.Process()  # which uses no tiles
    before, large = model(HEAD), np.zeros((8000, 8000, 3), np.uint8)
    held = process.memory_info().vms
    with memory_cap(500_000_000):
        with pytest.raises(MemoryError, match="too little memory"):
            model(large)
        assert process.memory_info().vms - held < 200_000_000
        assert len(before) == 1 and np.array_equal(model(HEAD).angles, before.angles)


@pytest.mark.parametrize("name", ["pose.onnx", "detector.onnx"])
def test_cuda_is_given_float_layers_that_agree_with_the_cpus(monkeypatch, tmp_path, name):
    """The CPU stands in for a GPU, and runs the graph that a GPU would get."""
    onnx = pytest.importorskip("onnx")
    real = runtime.ort.InferenceSession

    def saving(model, options, *arguments, **settings):
        options.optimized_model_filepath = str(tmp_path / name)
        return real(model, options, *arguments, **settings)

    def nodes(graph):
        constants = {constant.name for constant in graph.initializer}
        for node in graph.node:
            yield node.op_type, bool(node.input) and node.input[0] in constants
            for branch in node.attribute:
                yield from nodes(branch.g)

    on_cpu = NosePose()(HEAD)
    monkeypatch.setitem(runtime._PROVIDERS, "cuda", "CPUExecutionProvider")
    assert NosePose(device="cuda")(HEAD).angles == pytest.approx(on_cpu.angles, abs=0.5)
    monkeypatch.setattr(runtime.ort, "InferenceSession", saving)
    runtime.OnnxNetwork(runtime.WEIGHTS / name, device="cuda")
    found = set(nodes(onnx.load(tmp_path / name).graph))
    assert ("Conv", False) in found and ("DequantizeLinear", True) not in found
    assert not [kind for kind, _ in found if kind.startswith(("QLinear", "QGemm"))]
