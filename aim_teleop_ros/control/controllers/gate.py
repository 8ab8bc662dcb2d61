"""Decides which joint commands may be passed on to ros2_control controllers, or to a follower's servos.

A controller acts on every message and keeps the last one for ever. So nothing is passed on before
an engage, a gripper is left alone until the grip changes, and a torso until it is driven.
"""

import math
from collections.abc import Mapping, Sequence

from aim_teleop_ros.link.terms import State
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Gripper

_FINGER_MOTION = 0.01  # of the stroke; less is taken for noise
_FINGER_WINDOW = 0.2  # s; fingers that need longer to move that far are squeezing a soft part


class _Fingers:
    """One gripper's command, which is not sent until the grip changes and halts on a stop."""

    def __init__(self, gripper: Gripper) -> None:
        self.joints = gripper.joints
        self._motion = _FINGER_MOTION * abs(gripper.open - gripper.closed)
        self.reset()

    def reset(self) -> None:
        self.has_changed = False
        self.before_engage: float | None = None  # the command
        self._halted_at: float | None = None
        self._seen = (math.nan, -math.inf)  # a measured position during a stop, and its time

    def position(self, command: float, measured: float, state: State, now: float) -> float:
        """Return the position to send, which is `command` unless a stop has halted the fingers."""
        if state == State.TRACKING:
            self._halted_at = None
            if self.before_engage is None:
                self.before_engage = measured
            self.has_changed |= abs(command - self.before_engage) > self._motion
        elif state == State.ESTOPPED and self._halted_at is None:
            # Fingers that are stalled on a part keep their command, which is what holds the part.
            earlier, when = self._seen
            if now - when > _FINGER_WINDOW:
                self._seen = (measured, now)
            elif abs(command - earlier) - abs(command - measured) > self._motion:
                self._halted_at = measured
        return command if self._halted_at is None else self._halted_at


class ControllerGate:
    """Filters the commands. In each tick, call `update` and then `positions_for` for each controller."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._fingers = [_Fingers(arm.gripper) for arm in robot.arms.values() if arm.gripper]
        self.close()

    def close(self) -> None:
        """Pass nothing on until the next engage. Something else may move the robot meanwhile."""
        self.is_open = False
        self._positions: dict[str, float] = {}  # by joint; empty in a tick with nothing to send
        self._measured: Mapping[str, float] = {}
        self._torso: list[str] = []  # its joints, while they are driven
        self._held: dict[str, float] = {}  # for joints that a controller has and we do not command
        for fingers in self._fingers:
            fingers.reset()

    def update(
        self, command: Mapping[str, float], measured: Mapping[str, float], state: State, now: float
    ) -> None:
        """Store one tick's `command` by joint, which is empty if the tick gave none."""
        self.is_open |= state == State.TRACKING
        self._positions, self._measured = dict(command) if self.is_open else {}, measured
        self._torso = [name for name in self._robot.torso_joints if name in self._positions]
        # A torso that shares an arm's controller stays at its last command once it is not driven.
        self._held.update((name, command[name]) for name in self._torso)
        for fingers in self._fingers if command else ():
            joint = fingers.joints[0]
            if self.is_open:
                position = fingers.position(command[joint], measured[joint], state, now)
                self._positions.update(dict.fromkeys(fingers.joints, position))
            else:
                fingers.before_engage = command[joint]

    def positions_for(self, joints: Sequence[str]) -> list[float] | None:
        """Return the positions of one controller's `joints`, or None if it is to be sent nothing."""
        if not self._positions:
            return None
        in_use = {joint for each in self._fingers if each.has_changed for joint in each.joints}
        in_use.update(self._robot.arm_joints, self._torso)
        if in_use.isdisjoint(map(self._leader_of, joints)):
            for joint in joints:  # Another node may move them before we next use this controller.
                self._held.pop(joint, None)
            return None
        return [self._position(joint) for joint in joints]

    def _leader_of(self, name: str) -> str:
        """Return the commanded joint that `name` mimics, or else `name` itself."""
        mimic = self._robot.urdf.joints[name].mimic
        return mimic.joint if mimic and mimic.joint in self._positions else name

    def _position(self, name: str) -> float:
        if self._leader_of(name) in self._positions:
            return self._robot.urdf.joints[name].position(self._positions)
        return self._held.setdefault(name, self._measured[name])
