"""Sending a head pose to opentrack's "UDP over network" input."""

import math
import socket
import struct
import warnings
from urllib.parse import urlsplit

import numpy as np

from nosepose.errors import InputError
from nosepose.inference.poses import Poses
from nosepose.tracking.identity.player import Player

HOST, PORT = "127.0.0.1", 4242
_PIVOT = np.array([0, 0, 110])  # mm from the tip, in head axes, so that a turn is not also a move


def datagram(rotation: np.ndarray, to_camera: np.ndarray, tip: np.ndarray) -> bytes:
    """Six doubles: x, y, z in cm, then yaw, pitch and roll in degrees.

    Axes and signs are those of opentrack's own webcam tracker: x to image right, y up, z away.
    Its angles have our signs but another order: the head turns, then nods, then rolls.
    `to_camera` takes head axes to those of `tip`, whatever the neutral pose.
    """
    x, y, z = (tip + to_camera @ _PIVOT) / 10
    yaw = math.atan2(rotation[0, 2], rotation[2, 2])
    pitch = math.atan2(rotation[1, 2], math.hypot(rotation[0, 2], rotation[2, 2]))
    roll = math.atan2(rotation[1, 0], rotation[1, 1])
    return struct.pack("<6d", x, -y, z, *np.degrees([yaw, pitch, roll]))


class Sender:
    def __init__(self, address: str = HOST, tracked: bool = True) -> None:
        """`address` is HOST, HOST:PORT or PORT."""
        try:
            parts = urlsplit(f"//:{address}" if address.isdecimal() else f"//{address}")
            if parts.port == 0 or parts.path:
                raise ValueError("not an address")
            family, kind, _, _, found = socket.getaddrinfo(
                parts.hostname or HOST, parts.port or PORT, type=socket.SOCK_DGRAM
            )[0]
            self._address: tuple = found
        except (ValueError, OSError) as error:
            raise InputError(f"cannot send to {address!r}; give HOST:PORT ({error})") from None
        self._socket = socket.socket(family, kind)
        self._player = Player(tracked)

    def send(self, poses: Poses, time: float) -> None:
        """The player's pose, if the player is among these."""
        head = self._player.among(poses, time)
        if not len(head):
            return
        to_camera = head.camera.lines_of_sight(head.boxes) @ head.apparent_rotations
        message = datagram(head.rotations[0], to_camera[0], head.positions[0])
        try:
            self._socket.sendto(message, self._address)
        except ConnectionError:  # opentrack may be started later
            pass
        except OSError as error:  # the network may come back; Python shows each warning once
            warnings.warn(f"poses are not reaching {self._address[0]}: {error}", stacklevel=1)

    def close(self) -> None:
        self._socket.close()
