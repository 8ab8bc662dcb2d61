"""Whatever a sender does, on any robot, no limit is passed, and the arm still works afterwards."""

import os

import numpy as np
import pytest

from support.harness import Harness, entry, moved
from support.makers import profile_of, rotation_vector, separation

SEEDS = range(int(os.environ.get("AIM_TELEOP_STREAM_SEEDS", "2")))


def stream(harness, chance, seconds, choices=("free",) * 4 + ("insert", "rotate")):
    """Yields after each tick."""
    arms = list(harness.robot.arms)
    homes = {arm: harness.tool(arm) for arm in arms}
    size = max(
        0.3,
        np.linalg.norm(homes["L"][:3, 3] - harness.reference.pose("torso", harness.command)[:3, 3]),
    )
    hands, modes, end = dict(homes), dict.fromkeys(arms, "free"), harness.now + seconds
    while harness.now < end:
        aims = {}
        for arm, other in zip(arms, reversed(arms), strict=True):
            kind = chance.choice(["near", "far", "down", "other", "middle", "jump"])
            by = chance.normal(size=3) * size * (1.5 if kind == "far" else 0.3)
            aims[arm] = moved(
                homes[other if kind == "other" else arm], by, chance.normal(size=3) * 0.8
            )
            if kind == "down":
                aims[arm][2, 3] -= size
            elif kind == "middle":
                aims[arm][:3, 3] = harness.tool(other)[:3, 3]
            elif kind == "jump":
                hands[arm] = aims[arm]
            modes[arm] = chance.choice(choices)
            if modes[arm] == "travel":
                hands[arm] = aims[arm] = homes[arm] if kind in ("far", "down") else aims[arm]
        fields = {"precision": int(chance.random() < 0.1), "clutch": int(chance.random() < 0.9)}
        fields["anchor"] = "on_engage" if chance.random() < 0.5 else "absolute"
        pace = chance.uniform(1, 6)
        for _ in range(chance.integers(20, 150)):
            dt = chance.choice(
                [0.0005, 0.004, 0.009, 0.017, 0.04, 0.08], p=[0.1, 0.2, 0.4, 0.25, 0.04, 0.01]
            )
            for arm in arms:
                turn = rotation_vector(aims[arm][:3, :3] @ hands[arm][:3, :3].T)
                by = aims[arm][:3, 3] - hands[arm][:3, 3]
                hands[arm] = moved(hands[arm], by * pace * dt, turn * pace * dt)
            harness.operator.send(
                *(entry(arm, hands[arm], mode=modes[arm]) for arm in arms), **fields
            )
            harness.tick(dt)
            yield


def nearby_reachable(harness, chance):
    """Joint positions near the present ones, with the straight way there clear."""
    joints = [harness.robot.urdf.joints[name] for name in harness.robot.arm_joints]
    while True:
        there = harness.command | {
            joint.name: np.clip(
                harness.command[joint.name] + chance.uniform(-0.1, 0.1), joint.lower, joint.upper
            )
            for joint in joints
        }
        halfway = {name: (harness.command[name] + value) / 2 for name, value in there.items()}
        if harness.least_clearance(there) > 0.012 and harness.least_clearance(halfway) > 0.010:
            return there


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("robot", ["r1", "so101", "g1", "panda", "ur5"])
def test_random_streams_keep_every_limit_and_end_on_target(robot, seed, tmp_path):
    harness, chance = Harness(robot=profile_of(robot, tmp_path)), np.random.default_rng(seed)
    solver, closest = harness.converter.ik.solver, []
    for _ in stream(harness, chance, 15.0):
        solver.clearance.update(solver.kinematics)
        closest.append((solver.clearance.least, len(closest), harness.command))
    assert min(closest)[0] >= 0.009
    # The solver's own figure picks the ticks that are worth an independent, slower look.
    for _, _, command in sorted(closest)[:3] + closest[::200]:
        assert harness.least_clearance(command) >= 0.009
    assert harness.joint_travel() > 0.5

    harness.operator.stream(0.5, clutch=0)
    there = nearby_reachable(harness, chance)
    goals = {arm: harness.tool(arm, command=there) for arm in harness.robot.arms}
    harness.operator.stream(
        4.0, *(entry(arm, goal) for arm, goal in goals.items()), anchor="absolute"
    )
    for arm, goal in goals.items():
        assert separation(harness.tool(arm), goal)[0] < 0.001
    harness.assert_within_joint_limits()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("robot", ["r1", "so101", "g1"])
def test_travel_among_other_modes_keeps_every_limit_and_then_gets_home(robot, seed, tmp_path):
    harness, chance = Harness(robot=profile_of(robot, tmp_path)), np.random.default_rng(seed)
    homes = [entry(arm, harness.tool(arm), mode="travel") for arm in harness.robot.arms]
    solver = harness.converter.ik.solver
    for _ in stream(harness, chance, 12.0, ("free", "travel")):
        solver.clearance.update(solver.kinematics)
        assert solver.clearance.least >= 0.009
    for _ in range(40):
        harness.operator.stream(0.5, *homes)
        if all(arm.travel == "arrived" for arm in harness.converter.status().arms.values()):
            break
    for name in harness.robot.arm_joints:
        assert harness.command[name] == pytest.approx(harness.robot.home[name], abs=1e-4)
    harness.assert_within_joint_limits()
