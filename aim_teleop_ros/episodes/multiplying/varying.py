"""Drawing a multiplied episode's start pose, pace, masses, frictions and look."""

import functools
from dataclasses import replace
from random import Random

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.notes import Draw
from aim_teleop_ros.robot.clearance import CLEARANCE, Clearance
from aim_teleop_ros.robot.drafting.completion import with_complete_capsules
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.look import Look, draw_look
from aim_teleop_ros.scene.model import Body
from aim_teleop_ros.sim.mujoco.world import World

_START_TRIES = 20  # after which an episode starts at home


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
    return world, Draw(_start(cell, world, seed), pace, masses, frictions, look_for(cell, seed))


def look_for(cell: Cell, seed: int) -> Look:
    robot, scene = loaded(cell)
    cameras = [each.name for each in cameras_of(robot, scene)]
    return draw_look(scene, cameras, chance_for(seed, "look"))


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
