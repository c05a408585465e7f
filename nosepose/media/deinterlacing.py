"""Deinterlacing the pictures that are flagged as interlaced, each as soon as it comes."""

from contextlib import suppress
from fractions import Fraction

import av
from av.filter import Graph

_SMALLEST = 16  # pixels a side; the filter refuses planes of a few lines


class Deinterlacer:
    """FFmpeg's bwdif: what moves is taken from the first field, and what is still from both."""

    def __init__(self) -> None:
        self._layout: tuple[int, int, str] | None = None

    def __call__(self, picture: av.VideoFrame) -> av.VideoFrame:
        if not picture.interlaced_frame or min(picture.width, picture.height) < _SMALLEST:
            return picture
        if self._layout != (layout := (picture.width, picture.height, picture.format.name)):
            self._layout, self._graph = layout, _graph(picture)
        # The filter waits for the next picture, which would be lag: it gets this one again.
        self._graph.push(picture)
        with suppress(BlockingIOError):  # the last picture's second copy, if there was one
            self._graph.vpull()
        self._graph.push(picture)
        return self._graph.vpull()


def _graph(picture: av.VideoFrame) -> Graph:
    graph = Graph()
    source = graph.add_buffer(
        width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1)
    )
    bwdif = graph.add("bwdif", mode="send_frame", enable="mod(n,2)")  # second copies just pass
    graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
    return graph
