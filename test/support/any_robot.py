from aim_teleop_ros.link.answers import EeState
from aim_teleop_ros.link.engagement import Interruptions


class AnyRobot:
    """A `RobotView` that takes every name, for testing the link alone."""

    def frame(self, name):
        return name

    def ee_frame(self, arm_id, name):
        return name

    def interruptions(self):
        return Interruptions()

    def state_age(self, now):
        return 0.0

    def gap_to_tool(self, frame, arm):
        return 0.0, 0.0

    def describe(self, frame, is_owner=False):
        return EeState("idle", frame=frame or "")
