"""One QP for arms that share joints. Poses are judged by the URDF's own forward kinematics."""

import numpy as np
import pytest

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.solver import Goal, Solver
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.robot import load_robot

DT = 0.01
ROBOT = load_robot("r1")
TORSO = ROBOT.support_joints
ALL = TORSO + ROBOT.arm_joints


def run(solver, goals, seconds):
    """Return the joints after each step."""
    rows = []
    for _ in range(round(seconds / DT)):
        solver.step(goals, DT)
        rows.append([solver.kinematics.q[solver.kinematics.index[name]] for name in ALL])
    return np.array(rows)


def tool(arm, row):
    return ROBOT.urdf.pose_of(ROBOT.arms[arm].tool, ROBOT.home | dict(zip(ALL, row, strict=True)))


def toward(by):
    return {"L": Goal(shifted(ROBOT.home_pose("L"), by), "free", 0.3, 1.0)}


def test_shared_joints_reach_a_pose_that_the_arm_alone_cannot_and_the_idle_tool_stays():
    goals = toward((0.36, 0.0, 0.0))
    alone, shared = (run(Solver(ROBOT, shared=each), goals, 6) for each in ((), TORSO))
    assert tool("L", alone[-1]).distance_to(goals["L"].pose) > 0.03
    assert tool("L", shared[-1]).distance_to(goals["L"].pose) < 0.002
    assert max(tool("R", row).distance_to(ROBOT.home_pose("R")) for row in shared) < 0.002


def test_shared_joints_return_home_once_the_arms_no_longer_need_them():
    solver, home = Solver(ROBOT, shared=TORSO), [ROBOT.home[name] for name in TORSO]
    assert np.abs(run(solver, toward((0.3, 0, 0)), 6)[-1, : len(TORSO)] - home).max() > 0.05
    assert np.abs(run(solver, toward((0, 0, 0)), 8)[-1, : len(TORSO)] - home).max() < 0.005


@pytest.mark.parametrize("seed", range(4))
def test_a_group_keeps_every_limit_and_brakes_to_rest_when_its_goals_end(seed):
    chance, solver = np.random.default_rng(seed), Solver(ROBOT, shared=TORSO)
    rows = [run(solver, {}, 0.02)]
    for _ in range(12):
        goals = {
            arm: Goal(
                shifted(ROBOT.home_pose(arm), *map(tuple, chance.normal(0, 0.3, (2, 3)))),
                "free",
                1.0,
                3.0,
            )
            for arm in ROBOT.arms
            if chance.random() < 0.7
        }
        for _ in range(50):
            rows.append(run(solver, goals, DT))
            solver.clearance.update(solver.kinematics)
            assert solver.clearance.least > 0.009
    q = np.concatenate([*rows, run(solver, {}, 0.5)])
    joints, limits = [ROBOT.urdf.joints[name] for name in ALL], ROBOT.profile.limits
    assert (q >= [j.lower - 1e-9 for j in joints]).all() and (
        q <= [j.upper + 1e-9 for j in joints]
    ).all()
    speeds = np.diff(q, axis=0) / DT
    assert (np.abs(speeds) <= [min(j.speed, limits.joint_speed) + 1e-9 for j in joints]).all()
    assert np.abs(np.diff(speeds, axis=0)).max() / DT <= limits.joint_acceleration + 1e-6
    assert np.ptp(q[:, : len(TORSO)], axis=0).max() > 0.05 and not speeds[-1].any()


def test_shared_joints_stay_still_while_an_arm_follows_joint_positions():
    wanted = [ROBOT.home[name] + 0.1 for name in ROBOT.arms["R"].joints]
    rows = run(
        Solver(ROBOT, shared=TORSO), toward((0.3, 0, 0)) | {"R": JointGoal(wanted, 1.0, 3.0)}, 3
    )
    assert np.ptp(rows[:, : len(TORSO)], axis=0).max() < 1e-5
    assert rows[-1, -len(wanted) :] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("shared", [TORSO[:1], TORSO[::-1], ("left_arm_joint1",), ("nonsense",)])
def test_only_the_last_joints_before_the_arms_can_be_shared(shared):
    with pytest.raises(TeleopError, match=TORSO[-1]):
        Solver(ROBOT, shared=shared)
