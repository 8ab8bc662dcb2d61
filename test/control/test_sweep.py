"""The planner's check of a path, against the limiter's own measure at many points along it."""

import functools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.space import Space
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import load_robot

KEPT = 0.01


@functools.cache
def thin_things():
    """A wire and a sheet, which a check with long strides would step over."""
    robot = load_robot("r1")
    wire = Shape("cylinder", (0.001, 2.0), Pose((0.45, 0.6, 1.2)))
    limiter = Limiter(robot, [wire, Shape("box", (0.5, 0.5, 0.001), Pose((0.3, 0.3, 1.8)))])
    frames = Frames(robot, limiter.kinematics, None)
    return limiter, Space(0, limiter, Surroundings(limiter.clearance, (), (), frames))


def finish(work):
    try:
        while True:
            next(work)
    except StopIteration as done:
        return done.value


def least(limiter, path, row):
    limiter.seed("L", [np.interp(row, range(len(path)), joint) for joint in path.T])
    limiter.clearance.update(limiter.kinematics)
    return limiter.clearance.least


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_a_path_is_clear_as_far_as_is_said_and_no_further(seed):
    (limiter, space), chance = thin_things(), np.random.default_rng(seed)
    path = np.array([[-0.4, 1.9, -1.2, 0.1, 1.0, 0.2], *chance.uniform(*space.limits, (2, 6))])
    rule = space.rule(np.where(space.watched, KEPT, -np.inf))
    clear, hit = finish(space.sweep(path, rule))
    assert min(least(limiter, path, row) for row in np.linspace(0, clear, 300)) > KEPT - 0.0003
    if hit:
        assert min(least(limiter, path, row) for row in np.linspace(clear, 2, 900)) < KEPT + 0.002
    else:
        assert clear == 2
