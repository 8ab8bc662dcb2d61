"""The whole gearbox by its own figures, in millimetres and degrees in the carrier."""

import math

import mujoco
import pytest

from aim_teleop_ros.geometry import Pose, quaternion, vector

PINS = [(0.0, -54.0), (-46.765, 27.0), (46.765, 27.0)]
SEATS = {
    **{f"gear_{n}": (*pin, 10.3) for n, pin in enumerate(PINS, start=1)},
    "sun": (0.0, 0.0, 9.0),
    "ring": (0.0, 0.0, 9.9),
    "reducer": (0.0, 0.0, 0.4),
}


def _in_carrier(parts, name):
    return next(iter(parts.values())).inverse() @ parts[name]


def millimetres(parts, name):
    return [1e3 * each for each in _in_carrier(parts, name).p]


def yaw(parts, name):
    return math.degrees(quaternion.twist(_in_carrier(parts, name).wxyz, vector.Z))


def posed(carrier, at, turned=0.0, tipped=0.0):
    turn = quaternion.multiply(
        quaternion.about(vector.X, math.radians(tipped)),
        quaternion.about(vector.Z, math.radians(turned)),
    )
    return carrier @ Pose(vector.scale(at, 1e-3), turn)


def place(world, name, at, turned=0.0, tipped=0.0):
    pose = posed(next(iter(world.parts().values())), at, turned, tipped)
    joint = world.data.joint(f"part:{name}")
    joint.qpos, joint.qvel = pose.p + pose.wxyz, 0.0
    mujoco.mj_forward(world.model, world.data)


def build(world, *names):
    for name in names:
        x, y, z = SEATS[name]
        place(world, name, (x, y, z + 0.3))


def assert_assembled(parts):
    """Any gear may be the sun. `parts` are in the scene's order."""
    _, *gears, ring, reducer = parts
    by_seat = [
        min(gears, key=lambda name: math.dist(millimetres(parts, name), seat))
        for seat in list(SEATS.values())[:4]
    ]
    for name, seat in zip([*by_seat, ring, reducer], SEATS.values(), strict=True):
        x, y, z = millimetres(parts, name)
        assert math.dist((x, y), seat[:2]) < 2.5, name
        assert z == pytest.approx(seat[2], abs=1.0), name
        assert parts[name].z_axis[2] > math.cos(math.radians(2)), name
    *planets, sun = (yaw(parts, name) for name in by_seat)
    for planet in planets:
        assert abs(math.remainder(sun + planet, 30)) < 4
        assert abs(math.remainder(planet - 3 * yaw(parts, ring), 30)) < 4
    assert abs(math.remainder(yaw(parts, reducer) - sun, 180)) < 3
