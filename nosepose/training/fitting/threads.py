"""Sharing the cores between torch, BLAS, OpenCV and our own pools."""

import cv2
import threadpoolctl
import torch

from nosepose.workers import limit_cores


def limit_threads(count: int | None) -> None:
    cv2.setNumThreads(1)  # its images here are tiny, and its pool would fight torch's
    limit_cores(count)
    if count:
        torch.set_num_threads(count)
        threadpoolctl.threadpool_limits(count)
