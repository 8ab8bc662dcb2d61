"""The whole gearbox as PhysX is given it, where every collider meets every other."""

import functools
import itertools
import json
import math

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.isaac.plan import teleop_plan

# Over the carrier's underside, in mm, from the measurements of the challenge's parts.
PINS = [(0, -54), (-46.765, 27), (46.765, 27)]
SEATS = [(0, 0, 0), *((*pin, 10.5) for pin in PINS), (0, 0, 9), (0, 0, 10.1), (0, 0, 0.7)]
CARRIER, PLANET, SUN, RING, REDUCER = 0, 1, 4, 5, 6


def corners(shape):
    """In mm, in its body."""
    if shape["kind"] == "cylinder":
        (radius, length), turn = shape["size"], np.linspace(0, math.tau, 64, endpoint=False)
        ends = (-length / 2, length / 2)
        points = [(radius * math.cos(a), radius * math.sin(a), z) for a in turn for z in ends]
    elif shape["kind"] == "box":
        points = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * shape["size"]
    else:
        points = shape["points"]
        assert len(points) <= 64  # PhysX would simplify a hull with more.
    return 1e3 * (Rotation.from_quat(shape["wxyz"], scalar_first=True).apply(points) + shape["p"])


@functools.cache
def parts(scene):
    robot = load_robot("r1")
    plan = json.loads(json.dumps(teleop_plan(robot, load_scene(scene, robot))))
    bodies = (plan["bodies"][name]["shapes"] for name in plan["parts"])
    return [[corners(shape) for shape in shapes if shape["collides"]] for shapes in bodies]


def seated(scene, part, degrees=0.0):
    turn = Rotation.from_euler("z", degrees, degrees=True)
    return [turn.apply(piece) + SEATS[part] for piece in parts(scene)[part]]


def overlap(first, second):
    """The diameter of the largest ball that is inside a piece of each, in mm."""
    deepest = 0.0
    for a, b in itertools.product(first, second):
        if (a.min(0) < b.max(0) - 0.01).all() and (b.min(0) < a.max(0) - 0.01).all():
            faces = [ConvexHull(each).equations for each in (a, b)]
            if all(
                (y @ f[:, :3].T + f[:, 3]).min(0).max() < 0
                for f, y in zip(faces, (b, a), strict=True)
            ):
                rows = np.concatenate(faces)
                bounded = np.column_stack([rows[:, :3], np.ones(len(rows))])
                ball = linprog([0, 0, 0, -1], bounded, -rows[:, 3], bounds=(None, None))
                deepest = max(deepest, -2.0 * ball.fun)
    return deepest


def is_solid(pieces, points):
    planes = [ConvexHull(piece).equations for piece in pieces]
    return np.any([(points @ p[:, :3].T + p[:, 3]).max(1) < 1e-6 for p in planes], axis=0)


def circle(radius, z):
    turn = np.linspace(0, math.tau, 720, endpoint=False)
    return np.column_stack([radius * np.cos(turn), radius * np.sin(turn), np.full(720, z)])


@pytest.mark.parametrize("scene", ["gearbox_full", "roco"])
def test_no_two_parts_overlap_when_they_are_assembled(scene):
    for a, b in itertools.combinations(range(7), 2):
        assert overlap(seated(scene, a), seated(scene, b)) < 0.02, (a, b)


@pytest.mark.parametrize(
    ("part", "degrees", "mate"), [(SUN, 15, PLANET), (RING, 5, PLANET), (REDUCER, 30, SUN)]
)
def test_a_part_that_is_out_of_step_is_in_the_way(part, degrees, mate):
    assert overlap(seated("roco", part, degrees), seated("roco", mate)) > 2.0


def test_a_gear_is_solid_between_its_bore_and_its_roots_and_the_ring_is_a_closed_cup():
    gear, ring = parts("roco")[SUN], parts("roco")[RING]
    assert not is_solid(gear, circle(7.6, 12)).any()
    assert [is_solid(gear, circle(r, 12)).mean() for r in (13.5, 17, 20, 20.8)] == [1.0] * 4
    assert is_solid(gear, circle(27, 12)).mean() == pytest.approx(0.48, abs=0.02)
    assert not is_solid(ring, circle(76, 12)).any()
    assert is_solid(ring, circle(97.1, 12)).mean() > 0.9  # The teeth's backs meet at the rim.
    assert is_solid(ring, circle(60, 26)).all() and is_solid(ring, circle(30, 40)).all()
    assert not is_solid(ring, circle(22, 40)).any()
