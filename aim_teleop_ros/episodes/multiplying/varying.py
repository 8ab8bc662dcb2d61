"""Drawing what differs between multiplied episodes, besides the layout, and applying it."""

import functools
import math
from dataclasses import replace
from random import Random

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.multiplying.segments import Kind, Segment
from aim_teleop_ros.episodes.notes import Draw, GraspOffset
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import CLEARANCE, Clearance
from aim_teleop_ros.robot.drafting.completion import with_complete_capsules
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.look import draw_look
from aim_teleop_ros.scene.model import Body
from aim_teleop_ros.scene.variation import Variation
from aim_teleop_ros.sim.mujoco.world import World

_START_TRIES = 20  # after which an episode starts at home
_DISTURBED = 0.5  # the share of travels in which an arm is disturbed


def chance_for(seed: int, *subject: object) -> Random:
    """Return a generator for one subject, so that no draw depends on how many others were made."""
    return Random(repr((seed, *subject)))


def varied_world(cell: Cell, seed: int) -> tuple[World, Draw]:
    """Return a world with the masses, frictions and start of `seed`, and those values."""
    (robot, scene), chance = loaded(cell), chance_for(seed)
    ranges, movable = scene.variation, [part.name for part in scene.parts if part.mass]

    def factor(share: float) -> float:
        return round(1.0 + chance.uniform(-share, share), 4)

    masses = {name: factor(ranges.mass) for name in movable}
    frictions = {part.name: factor(ranges.friction) for part in scene.parts}
    parts = (_scaled(p, masses.get(p.name, 1.0), frictions[p.name]) for p in scene.parts)
    world, pace = World(robot, replace(scene, parts=tuple(parts))), factor(ranges.pace)
    look = draw_look(
        scene, [each.name for each in cameras_of(robot, scene)], chance_for(seed, "look")
    )
    return world, Draw(_start(cell, world, seed), pace, masses, frictions, look)


def _scaled(part: Body, mass: float, friction: float) -> Body:
    joint = part.joint and replace(part.joint, friction=part.joint.friction * friction)
    return replace(part, mass=part.mass * mass, friction=part.friction * friction, joint=joint)


@functools.cache
def _clearance(cell: Cell) -> tuple[Clearance, Kinematics, float]:
    """Return the means to measure the robot's clearance, and the least that a start may have."""
    robot, scene = loaded(cell)
    clearance = Clearance(with_complete_capsules(robot), obstacles=scene.obstacle_shapes)
    return clearance, Kinematics(robot), min(clearance.least, 2.0 * CLEARANCE)


def _start(cell: Cell, world: World, seed: int) -> dict[str, float]:
    """Return random arm joints near home, at which the robot keeps its clearance and touches nothing."""
    robot, most, chance = world.robot, world.scene.variation.start, chance_for(seed, "start")
    clearance, kinematics, least = _clearance(cell)
    home = {name: robot.home[name] for name in robot.arm_joints}
    for _ in range(_START_TRIES):
        start = {}
        for name, q in home.items():
            joint = robot.urdf.joints[name]
            reach = most * (0.3 if joint.kind == "prismatic" else 1.0)  # m for a slide
            start[name] = round(
                chance.uniform(max(joint.lower, q - reach), min(joint.upper, q + reach)), 5
            )
        kinematics.set(robot.home | start)
        clearance.update(kinematics)
        world.reset(seed, start)
        if clearance.least >= least and not world.is_robot_touching():
            return start
    return home


def grasp_offset(segment: Segment, robot: Robot, ranges: Variation, chance: Random) -> GraspOffset:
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


def joint_errors(world: World, arm_id: str, chance: Random) -> tuple[float, ...]:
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
