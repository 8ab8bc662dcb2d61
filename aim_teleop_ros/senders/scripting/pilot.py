"""What scripts are written with.

A script is a generator that yields, once in each cycle, the fields of a packet, or None to stay
silent. It knows no socket and no clock, so it runs alike over UDP and in lock step with a simulator.
"""

import math
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import TypeVar

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.link import wire
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.targets import ArmTarget

T = TypeVar("T")
Steps = Iterator[wire.Message | None]
StepsTo = Generator[wire.Message | None, None, T]  # steps that end with a result

PATIENCE = 20.0  # s that a script waits for anything, with room for a slow simulator


class ScriptFailure(TeleopError):
    """The robot did not do what a script needs or expects."""


class Pilot:
    """The hands of a script. Poses are in the world, whatever frame goes on the wire.

    It starts from the robot's own poses, with the clutch released. Whoever runs the script sets
    `now` before each cycle, and keeps the session's answers fresh.
    """

    def __init__(self, session: Session, now: float, say: Callable[[str], object] = print) -> None:
        self.session, self.now, self.say = session, now, say
        self.hands = {arm_id: self.commanded(arm_id) for arm_id in session.tools}
        self.grips: dict[str, float | None] = dict.fromkeys(self.hands)
        self.modes = dict.fromkeys(self.hands, "free")
        self.fields: wire.Message = {"clutch": 0, "anchor": "absolute"}

    @property
    def state(self) -> str:
        return str((self.session.answer or {}).get("state"))

    def commanded(self, arm_id: str) -> Pose:
        return self.session.frame_from_world.inverse() @ self.session.tools[arm_id]

    def packet(self, **fields: object) -> wire.Message:
        if self.state == "estopped":  # A script that went on could engage again once it is cleared.
            raise ScriptFailure("the emergency stop is latched; clear it, and start again")
        to_wire = self.session.frame_from_world
        arms = [
            wire.arm_entry(
                ArmTarget(arm_id, to_wire @ hand, "", self.grips[arm_id], self.modes[arm_id])
            )
            for arm_id, hand in self.hands.items()
        ]
        return {**self.fields, "arms": arms, **fields}

    def shares(self, seconds: float) -> Iterator[float]:
        """For each cycle, the share of `seconds` gone by. Time stands while the robot is stale."""
        gone, last = 0.0, self.now
        while gone < seconds:
            gone += 0.0 if self.state == "robot_stale" else min(0.1, self.now - last)
            last = self.now
            yield min(1.0, gone / seconds)

    def hold(self, seconds: float, **fields: object) -> Steps:
        for _ in self.shares(seconds):
            yield self.packet(**fields)

    def move(self, goals: Mapping[str, Pose], seconds: float) -> Steps:
        """Take hands to `goals` in a straight line, starting and ending gently."""
        starts = dict(self.hands)
        for share in self.shares(seconds):
            eased = (1.0 - math.cos(math.pi * share)) / 2.0
            for arm_id, goal in goals.items():
                start = starts[arm_id]
                turned = quaternion.slerp(start.wxyz, goal.wxyz, eased)
                self.hands[arm_id] = Pose(vector.lerp(start.p, goal.p, eased), turned)
            yield self.packet()

    def move_at(self, arm_id: str, goal: Pose, linear: float = 0.25, angular: float = 1.0) -> Steps:
        """The same for one hand, at mean speeds in m/s and rad/s."""
        hand = self.hands[arm_id]
        yield from self.move(
            {arm_id: goal}, max(hand.distance_to(goal) / linear, hand.angle_to(goal) / angular, 0.1)
        )

    def until(
        self, condition: Callable[[], object], seconds: float = PATIENCE, silent: bool = False
    ) -> StepsTo[bool]:
        """Hold until `condition`; the result is False if `seconds` pass first."""
        deadline = self.now + seconds
        while not condition():
            if self.now > deadline:
                return False
            yield None if silent else self.packet()
        return True

    def engage(self) -> Steps:
        """Release the clutch and engage it, which takes the arms from any released owner."""
        self.fields["clutch"] = 0
        yield from self.hold(0.15)
        self.fields["clutch"] = 1
        yield from self.hold(0.1)

    def find(self, frame: str) -> StepsTo[Pose]:
        """Where the receiver finds `frame` now, through tf."""
        asked = self.now
        while (pose := self.session.world_from(frame, since=asked)) is None:
            if self.now - asked > PATIENCE / 4:
                raise ScriptFailure(f"the receiver cannot find the frame {frame}; is it on tf?")
            self.session.ask(self.now, frame)
            yield self.packet()
        return pose
