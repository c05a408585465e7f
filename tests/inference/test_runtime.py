import numpy as np
import psutil
import pytest

from nosepose import NosePose
from nosepose.datasets.rendering import renderer
from tests.support import memory_cap

HEAD = renderer.render((10, 5, 0), 1)


def test_running_out_of_memory_is_no_fault_of_the_model_and_gives_the_memory_back():
    model, process = NosePose(), psutil.Process()
    before, large = model(HEAD), np.zeros((8000, 8000, 3), np.uint8)
    held = process.memory_info().vms
    with memory_cap(500_000_000):
        with pytest.raises(MemoryError, match="too little memory"):
            model(large)
        assert process.memory_info().vms - held < 200_000_000
        assert len(before) == 1 and np.array_equal(model(HEAD).angles, before.angles)
