"""A whole tick among 200 and 1,000 obstacles, beside the same with none.

Boxes, cylinders, spheres and hulls are strewn through the arms' workspace, as near as 3 cm to the
arms at home. Both hands circle into them. The converters take each tick turn about.
"""

import math
import time

import numpy as np

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link import ArmTarget, Targets
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.clearance import Clearance
from benchmarks.figures import Figure


def strewn(robot, count):
    chance, shapes = np.random.default_rng(0), []
    rock = tuple(map(tuple, 0.012 * chance.normal(size=(60, 3))))
    kinds = (
        ("box", (0.05, 0.03, 0.02)),
        ("cylinder", (0.01, 0.06)),
        ("sphere", (0.02,)),
        ("hull", ()),
    )
    while len(shapes) < count:
        p = tuple(chance.uniform((0.2, -0.7, 0.9), (1.0, 0.7, 1.7)))
        pose = Pose(p, quaternion.normalized(chance.normal(size=4)))
        shape = Shape(*kinds[len(shapes) % 4], pose, points=rock)
        pairs = Clearance(robot, obstacles=[shape]).pairs
        if (pairs["distance"][pairs["solid"] > 0] > 0.03).all():
            shapes.append(shape)
    return shapes


def hands(robot, step):
    """20 cm across, at 20 cm/s."""
    by = (0.0, 0.1 * math.sin(0.02 * step), 0.1 * (math.cos(0.02 * step) - 1))
    arms = tuple(ArmTarget(arm, shifted(robot.home_pose(arm), by)) for arm in robot.arms)
    return Targets(0.01 * step, "bench", seq=step, frame="world", clutch=True, arms=arms)


def run():
    robot = load_robot("r1")
    shapes = strewn(robot, 1000)
    converters = {
        count: Converter(robot=robot, obstacles=shapes[:count]) for count in (0, 200, 1000)
    }
    times, joints = {count: [] for count in converters}, dict.fromkeys(converters, robot.home)
    touching = dict.fromkeys(converters, 0)
    for step in range(3000):
        targets = hands(robot, step)
        for count, converter in converters.items():
            began = time.perf_counter()
            converter.update_joints(joints[count])
            arms = converter.convert_targets(targets, targets.received)
            times[count].append(1e6 * (time.perf_counter() - began))
            joints[count] = joints[count] | converter.by_joint(arms)
            touching[count] += any("collision" in arm.clamped for arm in arms.values())
    for count, values in times.items():
        yield Figure(f"{count} obstacles: median", np.median(values), "us")
        yield Figure(f"{count} obstacles: p99", np.percentile(values, 99), "us")
        if count:
            yield Figure(f"{count} obstacles: ticks against one", touching[count] / 30, "%")
            ratio = np.median(values) / np.median(times[0])
            yield Figure(
                f"{count} obstacles / none", ratio, "x", at_most=3 if count == 200 else None
            )
