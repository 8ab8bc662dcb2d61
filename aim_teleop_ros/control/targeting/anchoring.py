"""The offset between one sender's pose and one tool, which outlives timeouts and other owners."""

from dataclasses import dataclass

from aim_teleop_ros.geometry import Pose, quaternion, vector


@dataclass(slots=True)
class Anchor:
    """Maps a sender's pose onto the tool.

    The offset is a translation in the packet's frame and a rotation on the tool's side. So up stays up,
    and a turn about the vertical stays a turn about the vertical.
    """

    offset: Pose | None = None
    frame: str = ""  # that the translation is in
    due: bool = False  # a reset came, and waits for this arm to appear in a packet
    grip_locked: bool = False  # it has taken over from another sender, and not yet worked its grip
    first_grip: float | None = None

    def set(self, frame: str, sent: Pose, meant: Pose) -> None:
        """Set the offset so that the pose `sent` maps to `meant`. Both are in `frame`."""
        turn = quaternion.multiply(quaternion.inverse(sent.wxyz), meant.wxyz)
        self.offset, self.frame = Pose(vector.subtract(meant.p, sent.p), turn), frame

    def move_to(self, frame: str, new_from_old: Pose) -> None:
        """Keep the offset's direction in the world when the packets' frame changes."""
        if self.offset:
            self.offset = self.offset._replace(
                p=quaternion.rotate(new_from_old.wxyz, self.offset.p)
            )
        self.frame = frame

    def apply(self, sent: Pose) -> Pose:
        if self.offset is None:
            return sent
        return Pose(
            vector.add(sent.p, self.offset.p), quaternion.multiply(sent.wxyz, self.offset.wxyz)
        )

    def may_open(self, grip: float, deadband: float) -> bool:
        """Return whether `grip` may open the gripper. A new owner's grip must first change by `deadband`."""
        if self.grip_locked:
            if self.first_grip is None:
                self.first_grip = grip
            self.grip_locked = abs(grip - self.first_grip) <= deadband
        return not self.grip_locked
