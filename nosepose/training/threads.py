"""Sharing the cores between torch, BLAS and OpenCV."""

import cv2
import threadpoolctl
import torch


def limit_threads(count: int | None) -> None:
    cv2.setNumThreads(1)  # its images here are tiny, and its pool would fight torch's
    if count:
        torch.set_num_threads(count)
        threadpoolctl.threadpool_limits(count)
