"""Parts' poses in the world, from tf messages that are still serialised."""

from collections.abc import Sequence

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.messages import from_transform_message, stamp_of
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.state import SceneState

_DEEPEST = 8  # frames between a part and the world


class PartsOnTf:
    """Tracks the parts called `names`, whose frames begin with `prefix`. Other tf messages cost little."""

    def __init__(self, names: Sequence[str], prefix: str = "") -> None:
        self._names, self._world = {prefix + name: name for name in names}, prefix + WORLD
        self._wanted = {frame: _as_serialised(frame) for frame in self._names}
        self._parents: dict[str, tuple[str, Pose]] = {}

    def hear(self, data: bytes, is_static: bool = False) -> float | None:
        """Read the tf message in `data`, and return its stamp if it moves a part."""
        # Until each part is heard, any frame may turn out to be its parent.
        keeps_all = is_static or not self._parents.keys() >= self._names.keys()
        if not (keeps_all or any(each in data for each in self._wanted.values())):
            return None
        stamp = None
        for each in known_types().deserialize_cdr(data, topics.TF).transforms:  # type: ignore[attr-defined]
            parent, child = each.header.frame_id, each.child_frame_id
            if keeps_all or child in self._wanted:
                self._parents[child] = parent, from_transform_message(each.transform)
            if child in self._wanted:
                stamp = stamp_of(each)
                if parent != self._world:
                    self._wanted[parent] = _as_serialised(parent)
        return stamp

    def poses(self) -> SceneState:
        """Return the world pose of each part that is known so far."""
        found = {}
        for frame, name in self._names.items():
            pose = Pose()
            for _ in range(_DEEPEST):
                if frame in self._parents:
                    frame, parent_from_frame = self._parents[frame]
                    pose = parent_from_frame @ pose
            if frame == self._world:
                found[name] = pose
        return SceneState(found)


def _as_serialised(frame: str) -> bytes:
    return f"{frame}\0".encode()
