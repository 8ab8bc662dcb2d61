"""Against SciPy's rotations."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.geometry import Pose, angles, quaternion, vector
from support.makers import matrix

NUMBER = st.floats(-3, 3)
VECTOR = st.tuples(NUMBER, NUMBER, NUMBER)
TURN = VECTOR.map(lambda v: tuple(Rotation.from_rotvec(v).as_quat(scalar_first=True).tolist()))
POSE = st.builds(Pose, VECTOR, TURN)


def scipy(wxyz):
    return Rotation.from_quat(wxyz, scalar_first=True)


def same(wxyz, rotation):
    return (scipy(wxyz) * rotation.inv()).magnitude() < 1e-7


@given(POSE, POSE)
def test_composition_and_inverse_are_those_of_matrices(a, b):
    assert matrix(*(a @ b.inverse())) == pytest.approx(
        matrix(*a) @ np.linalg.inv(matrix(*b)), abs=1e-9
    )


@given(TURN)
def test_rotation_vectors_and_matrices_round_trip_the_short_way(q):
    v = quaternion.to_rotation_vector(q)
    assert vector.norm(v) == pytest.approx(scipy(q).magnitude(), abs=1e-9)
    assert same(quaternion.from_rotation_vector(v), scipy(q))
    assert np.array(quaternion.to_matrix(q)) == pytest.approx(scipy(q).as_matrix(), abs=1e-9)
    assert same(quaternion.from_matrix(scipy(q).as_matrix()), scipy(q))


@given(TURN, TURN, st.floats(0, 1))
def test_slerp_covers_its_share_of_the_shorter_arc_whatever_the_sign(a, b, share):
    whole = (scipy(a).inv() * scipy(b)).magnitude()
    part = quaternion.slerp(a, tuple(-x for x in b), share)
    assert quaternion.angle(a, part) == pytest.approx(share * whole, abs=1e-7)
    assert quaternion.angle(part, b) == pytest.approx((1 - share) * whole, abs=1e-7)


@given(TURN, st.booleans())
def test_between_takes_one_direction_to_another_even_its_opposite(q, opposite):
    a = quaternion.rotate(q, vector.X)
    b = vector.scale(a, -1.0) if opposite else vector.Z
    assert scipy(quaternion.between(a, b)).apply(a) == pytest.approx(b, abs=1e-5)


@given(NUMBER, st.floats(-1, 1))
def test_twist_ignores_a_tilt(spin, tilt):
    turned = Rotation.from_euler("ZX", [spin, tilt]).as_quat(scalar_first=True)
    assert quaternion.twist(tuple(turned), vector.Z) == pytest.approx(spin, abs=1e-9)


@given(NUMBER, st.floats(-1.5, 1.5) | st.sampled_from([math.pi / 2, -math.pi / 2]), NUMBER)
def test_angles_are_intrinsic_zyx_and_aim_negates_them(roll, pitch, yaw):
    for convention, sign in (("ros", 1), ("aim", -1)):
        q = angles.from_rpy(roll, pitch, yaw, convention)
        assert same(q, Rotation.from_euler("ZYX", [sign * yaw, sign * pitch, sign * roll]))
        assert same(angles.from_rpy(*angles.to_rpy(q, convention), convention), scipy(q))
