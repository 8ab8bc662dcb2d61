"""The poses of a bag's frames, according to its latest tf."""

from typing import Any

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.geometry.messages import from_transform_message

_MAX_FRAMES, _MAX_DEPTH = 10_000, 200


class Places:
    def __init__(self) -> None:
        self._transforms: dict[str, Any] = {}  # by child; converted only when they are asked for

    def add(self, tf: Any) -> None:
        if len(self._transforms) < _MAX_FRAMES:
            self._transforms.update({each.child_frame_id: each for each in tf.transforms})

    def copy(self) -> "Places":
        """Return the frames as they stand now, which later messages do not change."""
        places = Places()
        places._transforms = dict(self._transforms)
        return places

    def find(self, frame: str, within: str, prefix: str) -> Pose | None:
        """Return `within_from_frame`, or None. Either name may have or lack the stack's `prefix`."""
        if frame.removeprefix(prefix) == within.removeprefix(prefix):
            return IDENTITY
        (root, pose), (other, base) = (self._from_root(each, prefix) for each in (frame, within))
        return base.inverse() @ pose if root == other else None

    def _from_root(self, frame: str, prefix: str) -> tuple[str, Pose]:
        bare, pose = frame.removeprefix(prefix), IDENTITY
        frame = next((each for each in (prefix + bare, bare) if each in self._transforms), frame)
        for _ in range(_MAX_DEPTH):
            if (link := self._transforms.get(frame)) is None:
                break
            frame, pose = link.header.frame_id, from_transform_message(link.transform) @ pose
        return frame, pose
