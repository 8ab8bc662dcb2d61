"""Home from among the gearbox's parts, in the simulator."""

import math

import numpy as np
import pytest

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.scene.task import judge

DOWN = quaternion.normalized((0.0, 0.879, -0.477, 0.0))
GEAR = "gear_2"


def hand_around(run, x, y, z, tilt=0.0):
    """Bring the open left gripper down to a gear whose underside is there."""
    context, goal = run.context, shifted(Pose((x, y, z + 0.014), DOWN), turn=(0.0, tilt, 0.0))
    run.run(context.engage())
    run.run(context.move({"L": shifted(goal, (0.0, 0.0, 0.08))}, 1.5))
    run.run(context.move({"L": goal}, 0.8))
    run.run(context.hold(0.4))


def go_home(run):
    """The gear's poses on the way."""
    path, home = [], run.world.robot.home_pose("L")

    def note(fields):
        path.append(run.world.parts()[GEAR])
        return fields

    run.run(run.context.travel("L", home), note)
    run.run(run.context.hold(0.3))
    assert run.context.measured("L").distance_to(home) < 0.002
    return path


@pytest.mark.parametrize("tilt", [0.0, -0.1])
def test_home_while_gripping_a_gear_on_its_pin_backs_out_along_the_axis_first(tilt):
    run = LockStep()
    x, y, top = run.world.parts()["carrier"].apply((-0.046765, 0.027, 0.03))
    run.world.data.joint(f"part:{GEAR}").qpos = (x, y, 0.9115, *quaternion.NO_TURN)
    hand_around(run, x, y, 0.9115, tilt)
    run.context.hands["L"].set_grip(0.5)
    run.run(run.context.hold(0.8))
    assert judge(run.world.scene, run.world.parts())[1].verdict.met

    path = np.array([pose.p for pose in go_home(run)])
    on_the_pin = path[path[:, 2] < top + 0.005]
    assert np.linalg.norm(on_the_pin[:, :2] - (x, y), axis=1).max() < 0.001
    assert math.dist(path[-1], run.context.measured("L").p) < 0.03


def test_home_with_the_open_gripper_around_a_gear_leaves_it_lying():
    run = LockStep()
    before = run.world.parts()
    hand_around(run, *before[GEAR].p)
    go_home(run)
    for name, pose in run.world.parts().items():
        assert vector.norm(vector.subtract(pose.p, before[name].p)) < 0.0005


def test_a_carried_gear_is_kept_clear_of_the_gear_that_it_passes():
    run = LockStep()
    before = run.world.parts()
    hand_around(run, *before[GEAR].p)
    run.context.hands["L"].set_grip(0.5)
    run.run(run.context.hold(0.8))
    low = shifted(run.context.commanded("L"), (0.0, 0.0, 0.004))
    run.run(run.context.travel("L", shifted(low, (0.0, 0.22, 0.0))))
    run.run(run.context.hold(0.3))
    after = run.world.parts()
    assert after[GEAR].distance_to(shifted(before[GEAR], (0.0, 0.22, 0.004))) < 0.003
    assert after["gear_3"].distance_to(before["gear_3"]) < 0.0005
