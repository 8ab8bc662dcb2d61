"""Which parts a gripper holds. Their fixtures are no guide: the tool would chase itself."""

import math

from aim_teleop_ros.control.fixtures import CARRIED_GRIP, CARRIED_WITHIN
from aim_teleop_ros.control.frames import Frames
from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.link.wire import Refusal
from aim_teleop_ros.scene.fixtures import Fixture

WITHIN_REACH = 0.15  # m from the tool to the origin of a part, such as a ring, that it may hold
MOVED = 0.004  # m
ALONG = 0.8  # the cosine between the part's motion and the tool's
_PERIOD = 0.1  # s between looks, since each costs more than the rest of a tick


class Grasp:
    """A part stays held until the gripper opens, however far its pose lags behind the tool.

    It is held if its origin has been at the tool, or if it was near and has come along since.
    """

    def __init__(self, frames: Frames, fixtures: tuple[Fixture, ...]) -> None:
        self._frames = frames
        self._names = tuple(dict.fromkeys(fixture.frame for fixture in fixtures))
        self._near: dict[str, tuple[Vector, Vector]] = {}  # where each part was, and the tool
        self._looked = -math.inf
        self.held: set[str] = set()  # frames

    def update(self, tool: Pose, grip: float, now: float, urgent: bool) -> None:
        if grip >= CARRIED_GRIP:
            self.held.clear()
            self._near.clear()
            self._looked = -math.inf
        elif urgent or now - self._looked >= _PERIOD:
            self._looked = now
            self.held |= {n for n in self._names if n not in self.held and self._holds(n, tool)}

    def _holds(self, name: str, tool: Pose) -> bool:
        try:
            if not self._frames.attachment(name).stamp:
                return False
            part = self._frames.world_from(name)
        except Refusal:
            return False
        if part.distance_to(tool) < CARRIED_WITHIN:
            return True
        if name in self._near:
            part_was, tool_was = self._near[name]
            moved, led = vector.subtract(part.p, part_was), vector.subtract(tool.p, tool_was)
            if vector.norm(moved) > MOVED:
                del self._near[name]
                lengths = vector.norm(moved) * vector.norm(led)
                return vector.norm(led) > MOVED and vector.dot(moved, led) > ALONG * lengths
        elif part.distance_to(tool) < WITHIN_REACH:
            self._near[name] = (part.p, tool.p)
        return False
