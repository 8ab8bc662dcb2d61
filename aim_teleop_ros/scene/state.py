"""The state of everything in a scene that can move, apart from the robot."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from aim_teleop_ros.geometry import Pose


@dataclass(frozen=True)
class SceneState(Mapping[str, Pose]):
    """The parts' poses, and the positions of their joints. It reads as a mapping of the poses."""

    poses: Mapping[str, Pose] = field(default_factory=dict)  # `world_from_part`, by part name
    joints: Mapping[str, float] = field(default_factory=dict)  # rad or m, by part name

    def __getitem__(self, name: str) -> Pose:
        return self.poses[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.poses)

    def __len__(self) -> int:
        return len(self.poses)

    def __or__(self, newer: Mapping[str, Pose]) -> "SceneState":
        """Return a copy with the `newer` poses. The joints' positions stay as they are."""
        return SceneState({**self.poses, **newer}, self.joints)
