"""Drawing and applying the grasp offsets and the disturbances of a multiplied episode."""

import math
from collections.abc import Container, Sequence
from random import Random

from aim_teleop_ros.episodes.multiplying.segments import Kind, Segment
from aim_teleop_ros.episodes.multiplying.varying import chance_for
from aim_teleop_ros.episodes.notes import Disturbance, GraspOffset
from aim_teleop_ros.episodes.simulated import Heard
from aim_teleop_ros.geometry import IDENTITY, Pose, quaternion, vector
from aim_teleop_ros.lockstep import CYCLE, LockStep
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.variation import Variation
from aim_teleop_ros.senders.scripting.context import Steps
from aim_teleop_ros.sim.mujoco.world import World

_DISTURBED = 0.5  # the share of travels in which an arm is disturbed
_DELAY, _PUSH, _RECOVERY = 0.14, 0.35, 0.15  # s before a disturbance, of it, and after it


class Perturber:
    """Perturbs one try, except in the `plain` segments. `grasps` and `disturbances` list what it applied."""

    def __init__(self, run: LockStep, seed: int, plain: Container[int]) -> None:
        self._run, self._seed, self._plain = run, seed, plain
        self._pending: dict[str, tuple[float, tuple[float, ...]]] = {}  # start times and errors
        self.grasps, self.disturbances = list[GraspOffset](), list[Disturbance]()

    def grasp(self, segment: Segment, index: int) -> Pose:
        """Return the offset of the grasp in `segment`, which has that `index`."""
        if segment.leader in self._plain or not segment.grips:
            return IDENTITY
        world, chance = self._run.world, chance_for(self._seed, "grasp", index)
        offset = _grasp_offset(segment, world.robot, world.scene.variation, chance)
        self.grasps.append(offset)
        return Pose(offset.xyz, quaternion.about(vector.Z, offset.turn))

    def disturbed(self, segment: Segment, index: int, travel: Steps) -> Steps:
        """Run the `travel` to `segment` with any disturbance, and wait until the arm has recovered."""
        run, arm, chance = self._run, segment.arm, chance_for(self._seed, "disturbance", index)
        if segment.leader not in self._plain and (errors := _joint_errors(run.world, arm, chance)):
            self._pending[arm] = run.now + _DELAY, errors
        yield from travel
        yield from run.context.until(lambda: arm not in self._pending)

    def disturb(self, heard: Sequence[Heard]) -> None:
        """Add each disturbance that is under way to the commands. It rises smoothly, and falls again.

        Call this in every cycle. `heard` is the episode so far, by whose clock a disturbance is noted.
        """
        run = self._run
        for arm, (began, errors) in list(self._pending.items()):
            if (gone := run.now - began) < 0.0:
                continue
            if gone < CYCLE:
                at = (heard[-1][1] - heard[0][1]) / 1e9
                self.disturbances.append(Disturbance(arm, round(at, 2), errors))
            share = math.sin(math.pi * min(1.0, gone / _PUSH)) ** 2
            for name, error in zip(run.world.robot.arms[arm].joints, errors, strict=True):
                run.command_error[name] = share * error
            if gone > _PUSH + _RECOVERY:
                del self._pending[arm]


def _grasp_offset(segment: Segment, robot: Robot, ranges: Variation, chance: Random) -> GraspOffset:
    """Return a random offset that keeps the part between the fingers."""
    fingers, most = _fingers(robot, segment.arm), ranges.grasp
    across = vector.cross(vector.Z, fingers) if not segment.is_centred else vector.ZERO
    x, y, _ = vector.scale(across, chance.uniform(-most, most))
    depth = chance.uniform(-most, most) / 3.0
    # A part that is guided by a joint, or by the other hand, cannot turn to suit the fingers.
    turn = chance.uniform(-1.0, 1.0) * ranges.grasp_turn * (segment.kind is Kind.PICK)
    xyz = round(x, 5), round(y, 5), round(depth, 5)
    return GraspOffset(segment.arm, segment.part, xyz, round(turn, 4))


def _fingers(robot: Robot, arm_id: str) -> vector.Vector:
    fingers = fingers_of(robot, arm_id)
    return fingers.closing if fingers else vector.ZERO


def _joint_errors(world: World, arm_id: str, chance: Random) -> tuple[float, ...]:
    """Return random errors of an arm's joints that move its tool by up to `disturbance`, or none."""
    robot, most, joints = world.robot, world.scene.variation.disturbance, world.positions()
    if not most or chance.random() > _DISTURBED:
        return ()
    arm, step = robot.arms[arm_id], 1e-3
    way = [chance.gauss() for _ in arm.joints]
    moved = {name: joints[name] + step * each for name, each in zip(arm.joints, way, strict=True)}
    before, after = (robot.urdf.pose_of(arm.tool, each) for each in (joints, joints | moved))
    size = math.hypot(before.distance_to(after), 0.1 * before.angle_to(after)) / step
    scale = most * chance.uniform(0.5, 1.0) / size
    return tuple(round(scale * each, 5) for each in way)
