import av
import numpy as np
import pytest

from nosepose.media.video import Video
from tests.clips import texture

COUNT = 12


def moment(time):
    """A pattern that slides above still, fine stripes and a patch of colour."""
    rgb = np.dstack([np.roll(texture(0, 128, 96, 16), 6 * time, axis=1)] * 3)
    rgb[64:] = np.resize([60, 60, 60, 180, 180, 180], 32)[:, None, None]
    rgb[64:, 96:] = 200, 40, 60
    return rgb


def write_woven(path, order):
    """Two moments a frame, in full-range BT.709. The encoder takes `order` from the frames."""
    graph, first = av.filter.Graph(), int(order == "bff")
    source = graph.add("buffer", "video_size=128x96:pix_fmt=rgb24:time_base=1/25")
    colours = graph.add("scale", "out_color_matrix=bt709:out_range=full")
    steps = colours, graph.add("format", "yuv444p"), graph.add("setfield", order)
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    options = {"crf": "4", "g": "4"} | ({} if order == "prog" else {"flags": "+ildct"})
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 128, 96, "yuv444p"
        codec.colorspace, codec.color_range = 1, 2
        for index in range(COUNT):
            rgb = moment(2 * index + 1)
            rgb[first::2] = moment(2 * index)[first::2]
            picture = av.VideoFrame.from_ndarray(rgb, "rgb24")
            picture.pts = index
            graph.push(picture)
            container.mux(stream.encode(graph.pull()))
        container.mux(stream.encode())
    return path


def off(frame, *part):
    return np.abs(frame.rgb - moment(2 * frame.index).astype(int))[part].mean()


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_video_shows_its_first_fields_and_keeps_still_detail(tmp_path, order):
    video = Video(write_woven(tmp_path / "a.mkv", order))
    read = list(video)
    assert [frame.time for frame in read] == pytest.approx(np.arange(COUNT) / 25)
    for frame in [*read, *video.backwards(COUNT - 1)]:
        assert off(frame, slice(56)) < 2.5
    for frame in read[1:]:
        assert off(frame, slice(72, 90), slice(88)) < 2.5
        assert off(frame, slice(72, 90), slice(104, None)) < 2.5
    unflagged = Video(write_woven(tmp_path / "b.mkv", "prog"))
    assert min(off(frame, slice(56)) for frame in unflagged) > 5
