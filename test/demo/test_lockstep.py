"""The tour, judged on MuJoCo's robot."""

import pytest

from aim_teleop_ros.demo.ground_truth import JointGroundTruth
from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from support.makers import profile_of


def tour_of(run):
    return Tour(run.context, JointGroundTruth(run.world.robot, run.world.positions))


@pytest.mark.parametrize("robot", ["r1", "so101", "g1", "panda", "ur5"])
def test_the_tour_passes_on_every_robot(robot, tmp_path):
    run = LockStep(Parameters(robot=profile_of(robot, tmp_path)))
    tour = tour_of(run)
    run.run(tour.steps())
    assert max(distance for distance, _ in tour.final_errors) < 0.001


@pytest.mark.parametrize(
    ("sabotage", "words"),
    [
        (lambda fields: fields | {"clutch": 1}, "should have held still"),
        (lambda fields: fields | {"precision": 0}, "faster than 0.05"),
        (
            lambda fields: {key: value for key, value in fields.items() if key != "seq"},
            "should have held still",
        ),
        (
            lambda fields: fields | {"arms": [arm | {"mode": "free"} for arm in fields["arms"]]},
            "timed out waiting",
        ),
    ],
    ids=["clutch", "precision", "ordering", "modes"],
)
def test_the_tour_fails_if_a_rule_is_not_kept(sabotage, words):
    run = LockStep()
    with pytest.raises(ScriptFailure, match=words):
        run.run(tour_of(run).steps(), sabotage)


def test_with_gravity_not_cancelled_the_tool_hangs_low_and_the_tour_still_passes():
    run = LockStep(sags=True, compensated=False)
    run.run(run.context.hold(2.0))
    arm = run.converter.status().arms["L"]
    assert 0.004 < arm.commanded.p[2] - arm.measured.p[2] < 0.010  # 6.6 mm in Isaac Lab
    run.run(tour_of(run).steps())


def test_a_stop_ends_the_tour_so_that_it_cannot_engage_again_by_itself():
    run = LockStep()
    began = run.now
    with pytest.raises(ScriptFailure, match="emergency stop"):
        run.run(
            Tour(run.context).steps(),
            lambda fields: fields | {"estop": int(1 < run.now - began < 1.1)},
        )
    assert run.now - began < 1.5
