"""Turning a tracker's absolute poses into relative hand motion. A gap or a jump moves nothing."""

import math

from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.geometry.pose import turn_between
from aim_teleop_ros.senders.hand import Hand
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.requests import Track

FINE = 0.2  # the share of a device's motion that counts, in precision
LOST_AFTER = 0.25  # s between two poses
_JUMP, _JUMP_SPEED = (0.05, 0.5), (3.0, 15.0)  # m and rad; m/s and rad/s
_SLOW_TRACKER = 0.03  # s; a pose that was unchanged for longer is allowed no larger jump
_BRISK = (1.0, 5.0)  # m/s and rad/s, which a hand may keep up through a long cycle
_GRIP_NEAR, _GRIP_MEANT = 0.05, 0.15


class Tracker:
    """One unbroken run of poses for one hand. The first pose only sets the origin."""

    def __init__(self, first: Pose, now: float) -> None:
        self._pose, self._heard, self._changed = first, now, now
        self._first_grip: float | None = None
        self._has_gripper = False

    def goes_on_to(self, pose: Pose, now: float) -> bool:
        gap, stood = now - self._heard, min(now - self._changed, _SLOW_TRACKER)
        linear, angular = (
            max(least, top * stood, brisk * gap)
            for least, top, brisk in zip(_JUMP, _JUMP_SPEED, _BRISK, strict=True)
        )
        is_near = pose.distance_to(self._pose) <= linear and pose.angle_to(self._pose) <= angular
        return self.is_live(now) and is_near

    def is_live(self, now: float) -> bool:
        return now - self._heard <= LOST_AFTER

    def move_hand(self, hand: Hand, pose: Pose, scale: float, share: float, now: float) -> None:
        """Move `hand` by a `share` of the tracker's motion to `pose`. `scale` multiplies distances."""
        self._heard = now
        if pose != self._pose:
            by = vector.scale(vector.subtract(pose.p, self._pose.p), scale * share)
            hand.shift(by, vector.scale(turn_between(self._pose, pose), share))
            self._pose, self._changed = pose, now

    def move_fingers(self, hand: Hand, grip: float | None) -> None:
        if grip is not None and self._takes_gripper(grip, hand.grip):
            hand.set_grip(grip)

    def _takes_gripper(self, grip: float, gripper: float) -> bool:
        """Return whether the fingers control the gripper yet.

        Engaging with an open hand must not drop a part. The fingers therefore take over only once they
        match the gripper, or clearly move the way that it would go.
        """
        if self._first_grip is None:
            self._first_grip = grip
        meant = math.copysign(1.0, grip - gripper) * (grip - self._first_grip) > _GRIP_MEANT
        self._has_gripper |= meant or abs(grip - gripper) < _GRIP_NEAR
        return self._has_gripper


class Trackers:
    """Each arm's present `Tracker`. A linked pair follows the mean motion of those that are live."""

    def __init__(self, hands: Hands) -> None:
        self._hands = hands
        self._trackers: dict[str, Tracker] = {}

    def clear(self) -> None:
        self._trackers.clear()

    def forget(self, arm: str) -> bool:
        """End the run of poses for `arm`, and return whether there was one."""
        return self._trackers.pop(arm, None) is not None

    def follow(self, arm: str, pose: Pose, request: Track, fine: bool, now: float) -> None:
        tracker, hands = self._trackers.get(arm), self._hands
        if not (tracker and tracker.goes_on_to(pose, now)):
            tracker = self._trackers[arm] = Tracker(pose, now)
        share, hand = FINE if fine else 1.0, hands.steered(arm)
        if hands.pair:
            share /= sum(each.is_live(now) for each in self._trackers.values())
        before = hand.pose
        tracker.move_hand(hand, pose, request.scale, share, now)
        tracker.move_fingers(hands[arm], request.grip)
        if hand.pose is not before:
            hands.moved_at = now
