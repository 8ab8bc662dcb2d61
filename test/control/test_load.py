"""Which parts count as moving with a held one. The sizes that are expected are worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.control.planning.load import find_load
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.model import Outline

QUARTER_TURNS = st.tuples(*[st.integers(0, 3)] * 3)


def box(size, xyz=(0, 0, 0)):
    return Shape("box", size, Pose(xyz))


def cube(name, edge=0.04, joint=None):
    return Outline(name, (box((edge,) * 3),), joint is not None, 0.1, joint)


def load_of(*placed):
    """Return the names and the size of the load, if the first of the parts with their poses is held."""
    parts, poses = zip(*placed, strict=True)
    load = find_load(
        parts, [each if isinstance(each, Pose) else Pose(each) for each in poses], 0, Pose()
    )
    return {parts[index].name for index in load.parts}, sorted(load.size)


def tray(turn=(1, 0, 0, 0)):
    """Return a tray with a 1 cm floor and two 3 cm walls, drawn in a frame that has that `turn`."""
    walls = (box((0.2, 0.01, 0.03), (0, y, 0.015)) for y in (-0.095, 0.095))
    back = Pose(wxyz=turn).inverse()
    shapes = (box((0.2, 0.2, 0.01), (0, 0, 0.005)), *walls)
    solids = tuple(Shape("box", each.size, back @ each.link_from_shape) for each in shapes)
    return Outline("tray", solids, False, 0.5), Pose(wxyz=turn)


@given(QUARTER_TURNS, st.permutations(range(4)))
def test_a_stack_on_a_tray_is_carried_whichever_way_up_the_tray_was_drawn(quarters, order):
    turn = (1, 0, 0, 0)
    for axis, count in zip((vector.X, vector.Y, vector.Z), quarters, strict=True):
        turn = quaternion.multiply(turn, quaternion.about(axis, count * math.pi / 2))
    stack = [(cube(f"tier_{n}"), (0.03, 0, 0.03 + 0.04 * n)) for n in range(4)]
    beside = cube("beside"), (0.125, 0, 0.02)
    names, size = load_of(tray(turn), beside, *(stack[n] for n in order))
    assert names == {"tray", "tier_0", "tier_1", "tier_2", "tier_3"}
    assert size == pytest.approx([0.17, 0.2, 0.2])


def test_a_ball_that_has_rolled_and_a_bar_across_the_walls_are_carried():
    ball = Outline("ball", (Shape("sphere", (0.03,)),), False, 0.1)
    rolled = Pose((-0.05, 0, 0.04), quaternion.from_rotation_vector((0.6, 0.7, 0)))
    bar = Outline("bar", (box((0.02, 0.22, 0.02)),), False, 0.1)
    assert load_of(tray(), (ball, rolled), (bar, (0.05, 0, 0.04)))[0] == {"tray", "ball", "bar"}


def test_a_part_that_is_held_over_the_tray_or_lies_under_it_is_not_carried():
    over, under = (cube("over"), (0, 0, 0.06)), (cube("under"), (0, 0, -0.02))
    assert load_of(tray(), over, under) == ({"tray"}, pytest.approx([0.03, 0.2, 0.2]))


def test_a_ring_and_the_gear_within_it_do_not_carry_each_other():
    angles = np.linspace(0, math.tau, 8, endpoint=False)
    pieces = (box((0.02,) * 3, (0.06 * math.cos(a), 0.06 * math.sin(a), 0)) for a in angles)
    ring, gear = Outline("ring", tuple(pieces), False, 0.2), cube("gear", 0.03)
    for rise in (-0.004, 0.0, 0.008):
        assert load_of((ring, (0, 0, 0)), (gear, (0, 0, rise)))[0] == {"ring"}
        assert load_of((gear, (0, 0, 0)), (ring, (0, 0, rise)))[0] == {"gear"}


def test_a_lid_and_what_stands_on_it_go_with_a_box_that_is_on_the_tray():
    lid = cube("lid", joint=PartJoint("revolute", vector.X, parent="box"))
    door = cube("door", joint=PartJoint("revolute", vector.X))
    placed = (cube("box"), (0, 0, 0.03)), (lid, (0, 0.04, 0.07)), (cube("die"), (0, 0.04, 0.11))
    assert load_of(tray(), *placed, (door, (0.06, 0, 0.03)))[0] == {"tray", "box", "lid", "die"}
