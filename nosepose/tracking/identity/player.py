"""Whose head steers a game: the one at the desk, and never a bystander or a picture."""

import math
from dataclasses import dataclass

import numpy as np

from nosepose.geometry.boxes import face_of, tips_apart
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.inference.poses import Poses

_DESK = 900  # mm from the camera
_WAIT = 2.0  # seconds for which a face further away must stay
_SHIFT, _TURN, _LIFE = 0.05, 5, 0.3  # face sizes or degrees from its first pose, for these seconds
_NEARER = 1.3  # times the face size
_SEAT = 1.0  # face sizes from where the player was
_SWAP = 3.0  # seconds that a bystander must spend in the empty seat
_BACK, _FORGET = 15.0, 60.0  # seconds away before an earlier player, or anyone near, may steer


@dataclass(eq=False)
class _Face:
    first_box: list[float]
    first_rotation: np.ndarray
    box: list[float]
    seen: float
    near: bool = False
    central: bool = False
    stayed: float = 0
    moved: float = 0
    sat: float = 0
    """Seconds: in view, away from its first pose, and in the empty seat."""
    bystander: bool = False
    played: bool = False
    replaced: "_Face | None" = None
    """The player in whose absence this one began to steer, from another place."""

    @property
    def size(self) -> float:
        return face_of(self.box)[2]

    @property
    def alive(self) -> bool:
        return self.moved >= _LIFE

    @property
    def may_play(self) -> bool:
        return self.near or (self.alive and self.stayed >= _WAIT)

    def in_place_of(self, other: "_Face") -> bool:
        alike = abs(math.log(self.size / other.size)) < math.log(_NEARER)
        return alike and tips_apart(self.box, other.box) < _SEAT


class Player:
    """A face within reach of the desk steers at once, and one beyond it once it has moved."""

    def __init__(self, tracked: bool = True) -> None:
        """Unless the poses are `tracked`, with an id for each person, faces are known by place."""
        self._tracked = tracked
        self._faces: dict[object, _Face] = {}
        self._player: _Face | None = None
        self._time = math.inf

    def among(self, poses: Poses, time: float) -> Poses:
        """The player's pose, or none."""
        step, self._time = max(time - self._time, 0), time
        faces = [self._noted(poses, row, time, step) for row in range(len(poses))]
        self._faces = {k: f for k, f in self._faces.items() if time - f.seen < _FORGET}
        for face in sorted(faces, key=lambda face: -face.size):
            player = self._player
            away = player is not None and player.seen < time
            face.sat = (face.sat + step) * bool(player and away and face.in_place_of(player))
            if face is not player and self._succeeds(face, away):
                missed = player and away and player.alive and player.near
                face.replaced = (
                    player if player and missed and not face.in_place_of(player) else None
                )
                self._player, face.played = face, True
        if self._player not in faces:
            return poses[[]]
        for face in faces:
            face.bystander = face is not self._player
        return poses[faces.index(self._player)]

    def _succeeds(self, face: _Face, away: bool) -> bool:
        player = self._player
        if player is None:
            return face.may_play
        if away and face.in_place_of(player):  # the player under a new id, or the next one
            return not face.bystander or (face.alive and face.sat >= _SWAP)
        gone = self._time - player.seen
        nearer = (face.near or not player.near) and face.size > _NEARER * player.size
        given_up = gone > (_SWAP if not face.bystander else _BACK if face.played else _FORGET)
        if face is player.replaced:
            return True
        if player.near and player.alive:
            sat_down = nearer and face.central and not player.central and face.stayed >= _WAIT
            return sat_down or (given_up and face.near and face.alive)
        # The one who steers may be a picture, or someone at the back who came first.
        if player.near:
            unmoved = player.stayed >= _WAIT and face.alive and face.size * _NEARER > player.size
            return face.may_play and (unmoved or ((nearer or given_up) and face.alive))
        return face.may_play and (nearer or given_up)

    def _noted(self, poses: Poses, row: int, time: float, step: float) -> _Face:
        box, rotation = poses.boxes[row].tolist(), poses.apparent_rotations[row]
        new = _Face(box, rotation, box, time)
        key: object = poses.ids[row]
        if not self._tracked:
            known = (k for k, f in self._faces.items() if f.seen < time and new.in_place_of(f))
            key = min(known, key=lambda k: tips_apart(self._faces[k].box, box), default=new)
        face = self._faces.setdefault(key, new)
        face.box, face.seen, face.stayed = box, time, face.stayed + step
        # Leaning back does not give up the seat.
        face.near = (face.near and face is self._player) or poses.positions[row, 2] < _DESK
        face.central = abs(face_of(box)[0] / poses.camera.width - 0.5) < 1 / 6
        if not face.alive and not poses.nose_visible[row] < 0.5:  # a cover would seem to move it
            face.moved += step * bool(
                tips_apart(box, face.first_box) > _SHIFT
                or geodesic_degrees(rotation, face.first_rotation) > _TURN
            )
        return face
