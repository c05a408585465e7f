import numpy as np
import pytest

from nosepose.media.recording import live_recording, recording
from nosepose.media.video import Video


@pytest.mark.parametrize("record", [recording, live_recording])
def test_frames_of_another_aspect_ratio_are_not_stretched(tmp_path, record):
    shapes = [(64, 128), (128, 64), (32, 128), (32, 64), (1, 999)]
    with record(tmp_path / "a.mp4", 25) as write:
        for index, shape in enumerate(shapes):
            write(np.full((*shape, 3), 255, np.uint8), index / 25)
    white = [np.argwhere(frame.rgb[..., 0] > 128) for frame in Video(tmp_path / "a.mp4")]
    sizes = [(np.ptp(points, axis=0) + 1).tolist() for points in white]
    assert sizes == [[64, 128], [64, 32], [32, 128], [64, 128], [1, 128]]
    assert white[1].mean(0) == pytest.approx([31.5, 63.5])
