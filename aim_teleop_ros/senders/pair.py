"""Two linked hands, which a sender moves as one rigid body."""

import math
from collections.abc import Mapping

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.senders.hand import Hand, top_speed

_SPEED = top_speed("linked_linear_speed", "linked_angular_speed")
_STACKED = 0.02  # m between the tools as seen from above, below which they define no heading


def midpoint(tools: Mapping[str, Pose]) -> Pose:
    """Return the point midway between the two `tools`, with the left tool's orientation."""
    return Pose(vector.lerp(tools["L"].p, tools["R"].p, 0.5), tools["L"].wxyz)


class Pair:
    """Holds one virtual `hand` that carries both of `hands`, starting from their present poses.

    The pair's frame is midway between the tools. It starts level, with its y axis toward the left tool
    as seen from above, and from then on it turns with the tools.
    """

    def __init__(self, hands: Mapping[str, Hand]) -> None:
        self._hands = hands
        poses = {arm: hand.pose for arm, hand in hands.items()}
        x, y, _ = vector.subtract(poses["L"].p, poses["R"].p)
        heading = math.atan2(-x, y) if math.hypot(x, y) > _STACKED else 0.0
        self.hand = Hand(Pose(midpoint(poses).p, quaternion.about(vector.Z, heading)), 0.0, _SPEED)
        self._attach(poses)

    def _attach(self, poses: Mapping[str, Pose]) -> None:
        pair_from_world = self.hand.tool.inverse()
        self._pair_from_tool = {arm: pair_from_world @ pose for arm, pose in poses.items()}

    def tools_at(self, pose: Pose) -> dict[str, Pose]:
        """Return each tool's pose in the world when the pair is at `pose`."""
        return {arm: pose @ offset for arm, offset in self._pair_from_tool.items()}

    def pose_with(self, arm: str, tool: Pose) -> Pose:
        """Return the pair's pose in the world when the tool of `arm` is at `tool`."""
        return tool @ self._pair_from_tool[arm].inverse()

    def observe(self) -> None:
        """Update from what the two hands know of their tools."""
        middle = midpoint({arm: hand.tool for arm, hand in self._hands.items()})
        self.hand.tool = Pose(middle.p, self.pose_with("L", middle).wxyz)
        self.hand.clamped = tuple(cause for hand in self._hands.values() for cause in hand.clamped)

    def start_from_tools(self) -> None:
        """Move the pair's pose to the tools, and take their relative pose afresh."""
        self.observe()
        self._attach({arm: hand.tool for arm, hand in self._hands.items()})
        self.hand.start_from_tool()

    def carry_hands(self) -> None:
        """Put both hands where the pair's pose has them."""
        for arm, pose in self.tools_at(self.hand.pose).items():
            self._hands[arm].pose = self._hands[arm].goal = pose
